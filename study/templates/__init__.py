"""Studies to start from. Each folder here is one template."""

import re
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from rightreason.study.errors import UserError, did_you_mean
from rightreason.study.files import write_text

DEFAULT_TEMPLATE = "replication"


def template_names() -> list[str]:
    folders = files(__name__).iterdir()
    return sorted(folder.name for folder in folders if (folder / "study.toml").is_file())


def template_description(name: str) -> str:
    """The first paragraph of the comment that opens the template's study.toml."""
    lines = (files(__name__) / name / "study.toml").read_text(encoding="utf-8").splitlines()
    return " ".join(line[2:] for line in takewhile(lambda line: line.startswith("# "), lines))


def template_line(name: str) -> str:
    """The first sentence of its description."""
    return re.split(r"(?<=[.?])(?<!et al\.) ", template_description(name))[0]


def init_study(folder: Path, template: str = DEFAULT_TEMPLATE) -> list[Path]:
    """Copy a template into a folder, and return the files written. Nothing is overwritten.

    Args:
        folder: A new or an empty folder.
        template: A template's name.

    Returns:
        The files written.

    Example:
        >>> rightreason.init_study("new-study", "own-agent")[-1].name
        'study.toml'
    """
    # Late, because --help lists the templates and must stay quick.
    from rightreason.study.codes import with_secret

    folder = Path(folder)
    if template not in template_names():
        hint = did_you_mean(template, template_names())
        raise UserError(f"There is no template '{template}'. {hint}")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or an empty folder.")
    # A template's own file wins over the common one.
    sources = {
        source.name: source
        for name in ("common", template)
        for source in (files(__name__) / name).iterdir()
        if source.is_file()
    }
    if taken := sorted(name for name in [*sources, "responses.db"] if (folder / name).exists()):
        raise UserError(
            f"{folder} already holds {', '.join(taken)}, and a study is never overwritten. "
            "Name another folder."
        )
    # study.toml comes last, so a folder that has it is complete.
    names = sorted(sources, key=lambda name: (name == "study.toml", name))
    for name in names:
        text = sources[name].read_text(encoding="utf-8")
        write_text(folder / name, with_secret(text) if name == "study.toml" else text)
    return [folder / name for name in names]
