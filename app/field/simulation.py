"""Simulated participants, who go through the real assignment and storage in places of their own."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from rightreason.analysis.planning.population import Population, SimulatedSample, among_choices
from rightreason.app.field import respondents
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import Fieldwork
from rightreason.db.fieldwork.visits import Visit
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import Manifest, load_manifest, verify_clips
from rightreason.study.plan.made_up import UNDECIDED, made_up_answers
from rightreason.study.plan.pages import Page
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.study import Study

MAX_PARTICIPANTS = 1_000_000
_Trials = tuple[tuple[str | None, str | None], ...]
"""Each with its pair."""


@dataclass(frozen=True, slots=True)
class Simulation:
    arrived: int
    completed: int
    where: str


def simulate(
    folder: Path,
    participants: int,
    *,
    seed: int = 0,
    effect: float = 0.0,
    dropout: float = 0.0,
    database: str | None = None,
    progress: Progress = silent,
) -> Simulation:
    """Add simulated arrivals to the study's database, apart from any real ones.

    Args:
        folder: The study's folder.
        participants: How many.
        seed: People, trials and agent pairs vary as `power` assumes, anew for each seed.
        effect: The gain in accuracy under true saliency, on average over the study's own trials.
        dropout: The chance of leaving at some page after randomisation. The place then expires.
        database: A database URL. By default `responses.db` in the folder.
        progress: Called with `(task, done, total)`.

    Returns:
        How many `arrived` and `completed`, and `where` they are stored.

    Example:
        >>> rightreason.simulate("class-study", 3).completed
        3
    """
    if not 1 <= participants <= MAX_PARTICIPANTS:
        raise UserError(f"--participants must be from 1 to {MAX_PARTICIPANTS:,}.")
    if not -1 <= effect <= 1:
        raise UserError("--effect is a share from -1 to 1: write 0.2 for a gain of 20 points.")
    if not 0 <= dropout <= 1:
        raise UserError("--dropout is a share from 0 to 1: write 0.3 for 30%.")
    study, manifest = load_study(folder), load_manifest(folder)
    verify_clips(folder, manifest, study)
    # Each person has a clock of their own, which must not expire the people of another run.
    patient = study.fielding.model_copy(update={"expiry_minutes": 24 * 60})
    study = study.model_copy(update={"fielding": patient})
    scored = study.scored_trials()
    varied = sum(trial.count for trial in study.trials if trial.id in scored or trial.keyed) > 1

    @cache
    def sample_at(
        trials: _Trials, usual: float, guess_scores: bool
    ) -> tuple[SimulatedSample, float | None]:
        base = min(max(usual, -effect), 1 - effect)
        (a, b), undecided = (base + effect, base), None
        if guess_scores:
            (a, b), undecided = among_choices((a, b), usual, UNDECIDED)
        population = Population(a, b) if varied else Population(a, b).uniform()
        return SimulatedSample(population, seed, trials), undecided

    peers = _peers(study, manifest)
    is_treated, now, completed = respondents.treatment(study), time.time(), 0

    with Database.open(folder, database, bulk=True) as opened:
        field = Fieldwork(opened, study, manifest, simulated=True, clock=lambda: now)
        for done in range(participants):
            now = time.time()
            arrival = field.arrive()
            assert isinstance(arrival, Visit), "simulated arrivals are never refused"
            visit: Visit | None = arrival
            token, random = arrival.token, Random(f"{seed} {arrival.participant}")
            leaves, share = random.random() < dropout, random.random()
            first = field.version.screening_pages
            try:
                while visit and (page := visit.page):
                    if leaves and visit.position >= first + int(share * (visit.total - first)):
                        break
                    treated = is_treated(visit.arm, page)
                    trials = peers.get((visit.arm, page.block, page.trial), ((None, None),))
                    sample, undecided = sample_at(trials, *respondents.usual_on(study, page))
                    accuracy = sample.accuracy(visit.participant, page.trial, page.pair, treated)
                    answers = made_up_answers(page, accuracy, random, undecided)
                    answers |= _fill_scales(study, page, sample, visit.participant)
                    telemetry = respondents.measure_page(page, random)
                    now += telemetry["seconds"]
                    time_up = telemetry["seconds"] == page.time_limit
                    answers = {} if time_up else answers
                    result = field.submit(token, visit.step, answers, telemetry, time_up=time_up)
                    if result.faults:
                        raise UserError(
                            f"No valid answer could be made up for: {', '.join(result.faults)}. "
                            "Check that the question's limits leave room for one."
                        )
                    visit = result.visit
                completed += bool(visit and visit.ending == "completed")
            finally:
                field.abandon(token)
            progress("Simulating", done + 1, participants)
        return Simulation(participants, completed, opened.where)


def _peers(study: Study, manifest: Manifest) -> dict[tuple[str | None, ...], _Trials]:
    """By arm, block and trial: the trials with which it shares a condition, and so one mean."""
    scored, peers = study.scored_trials(), dict[tuple[str | None, ...], _Trials]()
    for arm, block in product(study.arm_names, study.blocks):
        groups = defaultdict(list)
        for trial in study.trials_in(block, arm):
            for name in trial.ids:
                entry, is_scored = manifest.trials[name], bool(trial.id in scored or trial.keyed)
                groups[is_scored, entry.null, *sorted(trial.levels.items())].append(
                    (name, entry.pair)
                )
        for group in map(tuple, groups.values()):
            peers |= {(arm, block.name, name): group for name, _ in group}
    return peers


def _fill_scales(
    study: Study, page: Page, sample: SimulatedSample, person: object
) -> dict[str, Any]:
    """Answers to the grids that make scales, in which the items of one scale hang together."""
    answers = {}
    for asked in page.asked:
        scales = [each for each in study.scales if each.question == asked.question.id]
        given, last = {}, len(asked.options) - 1
        for row in asked.rows if scales else ():
            scale = next((s for s in scales if row.value in s.rows or not s.rows), None)
            name = scale.name if scale else row.value
            lean = sample.scale_item(person, name, f"{page.id} {asked.name}", row.value)
            lean *= -1 if scale and row.value in scale.reverse else 1
            # As in `power`, the SD is a quarter of the range.
            given[row.value] = asked.options[min(max(round(last * (2 + lean) / 4), 0), last)].value
        if given:
            answers[asked.name] = given
    return answers
