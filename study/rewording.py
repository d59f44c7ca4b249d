"""Whether two versions of a study differ in their words alone, as after a typo is mended."""

from typing import Any

from rightreason.study.manifest import Manifest
from rightreason.study.spec.study import UNVERSIONED, Study

_APART = {*UNVERSIONED, "language", "consent", "debrief", "device", "words"}
_WORDS = {"title", "text", "help", "intro", "legend", "lesson", "description", "label", "feedback"}


def is_rewording(before: tuple[Study, Manifest], after: tuple[Study, Manifest]) -> bool:
    """The same clips, keys, arms, blocks, pages and questions, whatever their texts say."""
    old, new = (study.model_dump(mode="json", exclude=_APART) for study, _ in (before, after))
    was, now = ((manifest.trials, manifest.levels) for _, manifest in (before, after))
    return was == now and _alike(old, new, "")


def changed_keys(before: Study, after: Study) -> list[str]:
    """The keys and tables that differ, of those that make a version."""
    keys = (key for key in Study.model_fields if key not in UNVERSIONED)
    return [key for key in keys if getattr(before, key) != getattr(after, key)]


def _alike(old: Any, new: Any, key: str) -> bool:
    if old == new or (key in _WORDS and isinstance(old, str) and isinstance(new, str)):
        return True
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        # A text may come in a table by arm.
        return all(_alike(old[k], new[k], key if key in _WORDS else k) for k in old)
    if not (isinstance(old, list) and isinstance(new, list) and len(old) == len(new)):
        return False
    changed = [(was, now) for was, now in zip(old, new, strict=True) if was != now]
    if key in ("labels", "options"):
        # An entry that has moved gives its number, or its position, another meaning.
        return all(now not in old and _same_entry(was, now) for was, now in changed)
    return all(_alike(was, now, key) for was, now in changed)


def _same_entry(old: Any, new: Any) -> bool:
    """An option that is given as a bare string is its own value."""
    if isinstance(old, str):
        return True
    bare = all(each["value"] == each["label"] for each in (old, new))
    return _alike(old | {"value": new["value"]} if bare else old, new, "")
