"""What a study's planned looks say while it runs: "go on" or "stop", and nothing more."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from rightreason.db.home.record import Home
from rightreason.db.home.requests import ask
from rightreason.db.reading.history import Edition
from rightreason.study.errors import UserError
from rightreason.study.spec.study import Study


def looks_due(study: Study, editions: Sequence[Edition]) -> int:
    """A look that has been taken stays due, though some of its people may have withdrawn."""
    analysed = [each for each in editions if each.analysed]
    completed = sum(each.completed for each in analysed)
    taken = {size for each in analysed for size in each.looked_at}
    return len(taken | {size for size in study.analysis.looks if size <= completed})


def verdict(folder: Path, simulated: bool, database: str | None) -> str | None:
    """Call it once a look is due. It is not itself a look at the outcomes."""
    home = None if simulated else Home.of(folder, database)
    if home and home.ssh:
        # The server's word, so that it is the one that its monitor shows.
        try:
            said: str | None = ask(folder, home, "look")
            return said
        except UserError as error:
            return f"A planned look is due, but cannot be taken. {error}"
    if not find_spec("scipy"):
        return (
            "A planned look is due, and this server was set up without statistics. Run "
            "`rightreason deploy` again, which adds them for a study with planned looks."
        )
    from rightreason.analysis.results.interim import interim_decision

    try:
        made = interim_decision(folder, simulated=simulated, database=database)
    except UserError as error:
        return f"A planned look is due, but cannot be taken. {error}"
    if made is None:
        return None
    return f"Planned look {made.look}, at {made.completed} completed: {made.decision}."
