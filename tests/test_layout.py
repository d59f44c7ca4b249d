"""The folders stay small enough to take in at a glance."""

from collections import Counter

from support.manual import ROOT

FOLDERS = ("analysis", "api", "app", "benchmarks", "db", "docs", "stimuli", "study", "tests")


def test_no_folder_holds_more_than_twenty_python_files():
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    counts = Counter(path.parent.relative_to(ROOT).as_posix() for path in files)
    assert counts.keys() >= {"db", "tests/db"}
    assert {folder: count for folder, count in counts.items() if count > 20} == {}
