"""Checking a study together with the agents, methods and files that it names."""

from pathlib import Path
from typing import NamedTuple

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.card import AgentCard, bundled_names
from rightreason.stimuli.explanations.saliency.catalogue import METHODS, method_name
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.own.formats import why_refused
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.cast import agent_source, agents_of, player_in
from rightreason.stimuli.render.donors import possible_donors
from rightreason.stimuli.video.overlay import find_palette
from rightreason.study.checks.advice import advice
from rightreason.study.checks.problem import Problem, Problems
from rightreason.study.errors import UserError, did_you_mean
from rightreason.study.files import file_sha256
from rightreason.study.load import missing_file, named_path, read_study
from rightreason.study.manifest import load_manifest
from rightreason.study.spec.stimuli import View
from rightreason.study.spec.study import Study


class Checked(NamedTuple):
    study: Study | None
    problems: list[Problem]
    """What must be mended."""
    advice: list[Problem]
    """What is allowed, but deserves a look."""
    players: dict[str, Player]


def check_study(folder: Path) -> Checked:
    """Every problem in the study in this folder. A researcher's own code is not run."""
    folder = Path(folder)
    study, problems = read_study(folder)
    if study is None:
        return Checked(None, problems, [], {})
    players: dict[str, Player] = {}
    problems += _load_agents(folder, study, players)
    problems += _casts(folder, study, players)
    problems += _own_files(folder, study)
    for name, view in study.views.items():
        problems += _view(folder, f"views.{name}", view)
    try:
        find_palette(study.clips.palette)
    except UserError as error:
        problems.append(Problem("clips.palette", str(error)))
    notes = [] if problems else [*advice(study), *_changed_sources(folder, players)]
    return Checked(study, list(dict.fromkeys(problems)), notes, players)


def _changed_sources(folder: Path, players: dict[str, Player]) -> Problems:
    """Files and agents that are no longer the ones in the rendered clips."""
    try:
        clips = load_manifest(folder).clips.values()
    except UserError:
        return
    rendered = {clip.source: clip.source_sha256 for clip in clips if clip.source}
    paths = {source: named_path(folder, source) for source in rendered}
    now = {source: file_sha256(path) for source, path in paths.items() if path.is_file()}
    rendered |= {clip.origin.agent: clip.origin.agent_sha256 for clip in clips if clip.origin}
    now |= {name: player.agent.card.sha256 or "" for name, player in players.items()}
    for name in rendered:
        if name in now and now[name] != rendered[name]:
            yield Problem(name, "has changed since its clips were made. Run `render` again.")


def _load_agents(folder: Path, study: Study, players: dict[str, Player]) -> Problems:
    named = [(f"pairs[{pair.name}].agents", name) for pair in study.pairs for name in pair.agents]
    named += [
        (f"trials[{trial.id}].{part}", name)
        for trial in study.trials
        for part in ("agent", "donor")
        if (name := getattr(trial, part))
    ]
    for key, name in named:
        try:
            if name not in players:
                players[name] = player_in(study, name, _load(folder, name))
        except (UserError, OSError) as error:
            yield Problem(key, str(error))


def _load(folder: Path, name: str) -> Agent:
    source = agent_source(folder, name)
    if isinstance(source, Path) and not source.exists():
        hint = did_you_mean(name, bundled_names())
        raise UserError(f"there is no bundled agent '{name}', and no folder {source}. {hint}")
    return load_agent(source)


def _casts(folder: Path, study: Study, players: dict[str, Player]) -> Problems:
    for pair in study.pairs:
        key, measure = f"pairs[{pair.name}].agents", pair.measure or study.measure
        cards = [players[name].agent.card for name in pair.agents if name in players]
        if len({card.game for card in cards}) > 1:
            games = " and ".join(card.game for card in cards)
            yield Problem(key, f"play different games, {games}. A pair needs one game.")
        for card in cards:
            if measure.kind == "cue" and card.cue is None:
                mend = "Choose another `kind` under [measure], such as observation-noise."
                yield Problem(key, f"{card.name} has no cue to scramble. {mend}")
            if measure.edit:
                where = f"pairs[{pair.name}].measure" if pair.measure else "measure"
                yield from _edit(folder, f"{where}.edit", measure.edit, card)
    views = study.views_by_trial()
    for trial in study.trials:
        names = agents_of(study, trial)
        if not names or not {*names, trial.donor or names[0]} <= players.keys():
            continue
        key, cast = f"trials[{trial.id}]", [players[name] for name in names]
        for edit in trial.edits:
            yield from _edit(folder, f"{key}.edits", edit, cast[0].agent.card)
        met = [study.view(name) for name in views.get(trial.id, ())]
        explained = cast if any(view.method and not view.sham for view in met) else []
        if any(view.sham for view in met):
            explained = explained + (donors := possible_donors(trial, cast, players))
            if not donors:
                message = "a sham view needs another agent of this game to lend its maps. Name one."
                yield Problem(f"{key}.donor", message)
            elif donors[0].agent.card.sha256 in [player.agent.card.sha256 for player in cast]:
                yield Problem(f"{key}.donor", "is in the trial. A sham needs another agent's maps.")
        for player in explained:
            if player.agent.network is None:
                yield Problem(key, f"{player.name} is a script, so it has no saliency to show.")


def _edit(folder: Path, key: str, name: str, card: AgentCard) -> Problems:
    try:
        find_edit(name, card, folder)
    except UserError as error:
        yield Problem(key, str(error))


def _view(folder: Path, key: str, view: View) -> Problems:
    if view.arrays and not named_path(folder, view.arrays).is_dir():
        message = f"there is no folder {named_path(folder, view.arrays)}. Make it, even if empty."
        yield Problem(f"{key}.arrays", message)
    if view.method and ":" in view.method:
        file = named_path(folder, view.method.rpartition(":")[0])
        if file.suffix.lower() != ".py":
            yield Problem(f"{key}.method", 'give your own method as "file.py:function".')
        elif not file.is_file():
            yield Problem(f"{key}.method", missing_file(file))
    elif view.method:
        try:
            heads = METHODS[method_name(view.method)].heads
            if not set(heads) & set(view.heads):
                yield Problem(f"{key}.heads", f"{view.method} explains only the {heads[0]}.")
        except UserError as error:
            yield Problem(f"{key}.method", str(error))


def _own_files(folder: Path, study: Study) -> Problems:
    for trial in study.trials:
        for number, stimulus in enumerate(trial.stimuli, 1):
            files = {"file": stimulus.file} | {f"views.{v}": f for v, f in stimulus.views.items()}
            for part, name in files.items():
                key, path = f"trials[{trial.id}].stimuli[{number}].{part}", named_path(folder, name)
                if not path.is_file():
                    yield Problem(key, missing_file(path))
                elif reason := why_refused(path):
                    yield Problem(key, f"{name} {reason}")
