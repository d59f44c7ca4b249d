"""Pausing, closing, reopening and unblinding a study, wherever it lives."""

from pathlib import Path
from typing import get_args

from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.db.home.record import Home, run_there
from rightreason.db.home.requests import change
from rightreason.study.errors import UserError, did_you_mean
from rightreason.study.load import load_study

_COMMANDS = {"open": "reopen", "paused": "pause", "closed": "close"}


def set_state(folder: Path, state: control.State, *, database: str | None = None) -> None:
    """Admit newcomers ("open") or turn them away. People under way can always finish.

    Args:
        folder: The study's folder.
        state: "open", "paused" or "closed".
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        Nothing.

    Example:
        >>> rightreason.set_state("my-study", "paused")
        >>> rightreason.status("my-study").state
        'paused'
    """
    if state not in get_args(control.State):
        raise UserError(f"'{state}' is no state. {did_you_mean(state, get_args(control.State))}")
    # So that a mistyped folder gets no database.
    load_study(folder)
    if home := Home.of(folder, database):
        change(folder, home, database, run_there(_COMMANDS[state]), "state", state=state)
        return
    with Database.open(folder, database) as opened:
        control.set_state(opened, state)


def unblind(folder: Path, *, database: str | None = None) -> None:
    """Show the outcomes on the researcher's pages from now on. The report lists this.

    Args:
        folder: The study's folder.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        Nothing.

    Example:
        >>> rightreason.unblind("my-study")
    """
    if home := Home.of(folder, database):
        change(folder, home, database, run_there("unblind"), "unblind")
        return
    with Database.open(folder, database, create=False) as opened:
        control.unblind(opened)
