"""A study of the agents in `clock.py`."""

import shutil
from pathlib import Path

STUDY = """
title = "Clocks"
consent = {{ text = "Fine?", version = "1" }}
measure = {{ {measure}, episodes = 3 }}
clips = {{ seconds = 3, zoom = 1, summary = {{ count = 2, episodes = 3 }} }}
pairs = [{{ name = "pair", agents = {agents}{pair} }}]
trials = [{{ id = "trial", pair = "pair"{trial} }}]
blocks = [{blocks}]
questions = [{{ id = "which", kind = "pick", text = "Which?"{role}, options = [{same}] }}]
"""


def clock_study(
    folder, *agents, measure='kind = "score"', pair="", trial="", views=None, scored=True
):
    """Each of `views` is the inside of a TOML table, and gets a block."""
    folder, views = Path(folder), views or {}
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("clock.py"), folder / "clock.py")
    blocks = [
        f'{{ name = "{v}", view = "{v}", questions = ["which"] }}' for v in views or ["plain"]
    ]
    text = STUDY.format(
        measure=measure,
        agents=[f"clock.py:{name}" for name in agents],
        pair=pair and f", {pair}",
        trial=trial and f", {trial}",
        blocks=", ".join(blocks),
        role=', role = "judgement"' * scored,
        same='{ value = "same", label = "Alike" }',
    )
    text += "".join(f"views.{name} = {{ {view} }}\n" for name, view in views.items())
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder
