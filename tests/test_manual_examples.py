"""The manual's TOML examples pass `check`.

A comment on the line above a block says how it is run:

    <!-- check: controlled -->   merged into that template's study file
    <!-- check: whole -->        as a whole study file
    <!-- file: items.csv -->     a block in any language, saved beside that page's study files
"""

import re
import tomllib

import pytest
import tomlkit

from rightreason import check_study, import_answers, load_dataset
from rightreason.study.templates import init_study
from support.manual import ROOT, TaskPage
from support.studies import media_bytes, template_study

MARKED = re.compile(r"^<!-- (check|file): (\S+) -->\n+```\w*\n(.*?)^```", re.M | re.S)


def examples():
    for page in sorted(ROOT.glob("docs/**/*.md")):
        text = page.read_text(encoding="utf-8")
        marked = MARKED.findall(text)
        assert len(marked) == len(re.findall("<!-- *(?:check|file):", text)), page
        files = {name: block for mark, name, block in marked if mark == "file"}
        checked = [(name, block) for mark, name, block in marked if mark == "check"]
        for number, (template, block) in enumerate(checked, 1):
            yield pytest.param(template, block, files, id=f"{page.stem}-{number}")


def merged(old, new):
    """Tables of one kind merge. A listed table replaces its namesake, or else is added."""
    if isinstance(old, dict) and isinstance(new, dict):
        if "kind" in new and old.get("kind", new["kind"]) != new["kind"]:
            return new
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and new and all(isinstance(each, dict) for each in [*old, *new]):
        return list({each.get("id", each.get("name")): each for each in [*old, *new]}.values())
    return new


@pytest.mark.parametrize(("template", "block", "files"), list(examples()))
def test_an_example_passes_check(template, block, files, tmp_path):
    folder = tmp_path / "my-study"
    init_study(folder, "controlled" if template == "whole" else template)
    study_file = folder / "study.toml"
    start = {} if template == "whole" else tomllib.loads(study_file.read_text(encoding="utf-8"))
    study_file.write_text(tomlkit.dumps(merged(start, tomllib.loads(block))), encoding="utf-8")
    for name in re.findall(r'["(]([\w/-]+\.(?:mp4|png|jpg|pdf|md))[")]', block):
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"Some text." if path.suffix == ".md" else media_bytes(path.suffix, 1))
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    assert check_study(folder).problems == []


def test_the_import_map_reads_a_table(tmp_path):
    folder = template_study(tmp_path / "my-study", "controlled")
    (block,) = TaskPage("reference/importing").blocks("toml")
    (folder / "map.toml").write_text(block, encoding="utf-8")
    (folder / "answers.csv").write_text(
        "ResponseId,group,Finished,Q1,Q_RecaptchaScore\nR_1,1,True,Agent A,0.9\n"
        "R_2,2,True,Agent B,0.1\n"
    )
    import_answers(folder, [folder / "answers.csv"], folder / "map.toml")
    data = load_dataset(folder)
    assert data.trials["correct"].tolist() == [True, False]
    assert data.participants["included"].tolist() == [True, False]
