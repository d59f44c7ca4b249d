"""Single-use links for a classroom."""

from pathlib import Path
from urllib.parse import urlencode

from rightreason.app.field.link_sheet import LinkSheet
from rightreason.db.backups.fetching import latest_answers
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.db.home.record import Home, run_there
from rightreason.db.home.requests import change
from rightreason.study.errors import UserError
from rightreason.study.load import load_study


def classroom_links(
    folder: Path, count: int, url: str, *, database: str | None = None
) -> tuple[Path, list[str]]:
    """Add `count` links to the survey at `url`. Returns the file of all links, and the new ones.

    Args:
        folder: The study's folder.
        count: How many links to add.
        url: The survey's address.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        The file of all links, and the new links.

    Example:
        >>> file, links = rightreason.classroom_links("class-study", 3, "https://study.example.org/")
        >>> len(links)
        3
    """
    recruiter = load_study(folder).recruiter
    if recruiter.kind != "classroom":
        raise UserError('Links need kind = "classroom" under [recruiter] in study.toml. Set it.')
    if not url.startswith(("http://", "https://")) or not url.partition("//")[2]:
        raise UserError("--url is the survey's address, such as https://study.example.org/.")

    def link(code: str) -> str:
        start = url.partition("#")[0]
        return f"{start}{'&' if '?' in start else '?'}{urlencode({str(recruiter.parameter): code})}"

    # Read first, so that a file that cannot be read costs no link.
    sheet = LinkSheet(Path(folder) / "links.csv")
    home = Home.of(folder, database)
    # The links that were made on a server by hand come home with its answers.
    if home and (home.ssh or count):
        there = run_there("links", "--count", str(count), "--url", url)
        codes, known = change(folder, home, database, there, "links", count=count)
    else:
        with latest_answers(folder, database):
            codes, known = add_links(folder, count, database)
    new = set(codes)
    for code in [*(code for code in known if code not in new), *codes]:
        sheet.update(code, link=link(code), used=known[code])
        if count or sheet.lacks(code, "new"):
            sheet.update(code, new=code in new)
    sheet.save()
    return sheet.path, [link(code) for code in codes]


def add_links(folder: Path, count: int, database: str | None) -> tuple[list[str], dict[str, bool]]:
    """The new codes, and whether each of all the codes has been used."""
    with Database.open(folder, database) as opened:
        codes = control.make_links(opened, count) if count else []
        return codes, control.all_links(opened)
