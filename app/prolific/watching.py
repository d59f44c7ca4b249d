"""Keeping Prolific in step with the survey. Neither `close` nor `status` may fail for its sake."""

from pathlib import Path

from rightreason.app.prolific import link
from rightreason.app.prolific.api import DRAFT, WAYS_TO_STOP, Prolific
from rightreason.app.prolific.recruiting import Confirm, prolific_stop
from rightreason.study.errors import UserError
from rightreason.study.load import load_study


def stop_recruiting(folder: Path, confirm: Confirm) -> str | None:
    """Stop the study on Prolific, if it recruits there, and say how that went."""
    if load_study(folder).recruiter.kind != "prolific":
        return None
    try:
        return f"The study is {prolific_stop(folder, confirm).status.lower()} on Prolific."
    except UserError as error:
        return (
            f"Prolific was not stopped, and may go on sending people. {error} Stop it on its "
            f'site, or run: rightreason prolific stop "{folder}"'
        )


def recruitment_notes(folder: Path, standing: str, completed: int) -> list[str]:
    """What Prolific is doing, and what to do about it. `standing` is the survey's."""
    try:
        if not (study_id := link.linked_id(folder)):
            return []
        with Prolific(patient=False) as prolific:
            listing = prolific.listing(study_id)
    except UserError as error:
        return [f"Whether Prolific is recruiting is not known. {error}"]
    places, target = listing.total_available_places, load_study(folder).fielding.target
    notes = [f"The study is {listing.status.lower()} on Prolific. Places there: {places}."]

    def advise(text: str, command: str, more: str = "") -> None:
        notes.append(f'{text}: rightreason prolific {command} "{folder}"{more}')

    if standing != "open":
        if listing.status == "ACTIVE":
            command = "stop" if standing == "closed" else "pause"
            advise(f"Prolific is sending people to a survey that is {standing}. Run", command)
    elif listing.status == "PAUSED":
        advise(
            "Nobody is being sent. Prolific pauses a full study by itself when a submission is "
            "returned. To fill the free places",
            "publish",
        )
    elif listing.status == DRAFT:
        advise("To begin recruiting", "publish")
    elif listing.status not in WAYS_TO_STOP and target and completed < target:
        text = f"Nobody is being sent, and {completed} of {target} have completed. To add places"
        advise(text, "places", " TOTAL")
    return notes
