import copy
from dataclasses import replace
from functools import partial

import numpy as np

from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.identity import identity
from support.players import untrained


def test_an_agent_is_known_by_its_weights():
    agent = untrained("pong")
    twin = replace(agent, network=copy.deepcopy(agent.network))
    assert identity(agent) == identity(twin)
    twin.network.actor.bias.data += 1
    assert identity(agent) != identity(twin)


def test_other_peoples_code_is_never_taken_for_the_same():
    def own():
        return {}

    assert identity(own) != identity(own)


def test_only_missing_and_damaged_results_are_made_again(tmp_path):
    ran = []

    def run(function, tasks):
        for index, task in enumerate(tasks):
            ran.append(task.args[0])
            yield index, function(lambda task=task: {"square": task.args[0] ** 2})

    def squares(*numbers):
        tasks = dict(enumerate(partial(identity, number) for number in numbers))
        return [result["square"] for result in TaskCache(tmp_path, run).results("", tasks).values()]

    assert squares(2) == [4]
    (first,) = tmp_path.iterdir()
    assert np.array_equal(squares(3, 2, 3), [9, 4, 9]) and ran == [2, 3]
    first.write_bytes(first.read_bytes()[:-9])
    assert squares(2, 3) == [4, 9] and ran == [2, 3, 2]


def test_any_damage_to_a_result_is_mended(tmp_path):
    def run(function, tasks):
        return enumerate(function(lambda task=task: {"n": task.args[0]}) for task in tasks)

    tasks = {number: partial(identity, number) for number in (1, 2)}
    results = TaskCache(tmp_path, run).results("", tasks)
    path, whole = results[1].source, results[1].content
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
    for damaged in (b"", results[2].content, *flipped):
        path.write_bytes(damaged)
        assert TaskCache(tmp_path, run).results("", tasks)[1].load() == {"n": 1}
