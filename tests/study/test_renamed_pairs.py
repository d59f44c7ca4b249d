"""The analysis counts pairs by their names, so two agents get only one."""

import rightreason


def test_check_refuses_a_second_name_for_a_pair_and_the_study_still_opens(tmp_path):
    rightreason.init_study(folder := tmp_path / "study", template="own-agent")
    with (folder / "study.toml").open("a", encoding="utf-8") as file:
        file.write(
            '\n[[pairs]]\nname = "again"\n'
            'agents = ["agents.py:watches_pole", "agents.py:watches_all"]\n'
        )
    assert len(rightreason.load_study(folder).pairs) == 2
    (problem,) = rightreason.check_study(folder).problems
    assert problem.key == "pairs[again]" and "as independent" in problem.message
