"""The trials that show agents: measure the key, match the play, explain it, and film it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rightreason.stimuli.explanations.explanation import Layer, Workbench, explain_all
from rightreason.stimuli.explanations.filming import film_reel
from rightreason.stimuli.explanations.saliency.layer import SaliencyLayer
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.cast import Played, agents_of
from rightreason.stimuli.render.clips.clip_folder import ClipFolder
from rightreason.stimuli.render.clips.filming import film_halted, film_sequel
from rightreason.stimuli.render.clips.footage import Footage
from rightreason.stimuli.render.keys.pair_keys import (
    PairKey,
    measure_merits,
    measure_pairs,
    merit_keys,
    pair_key,
)
from rightreason.stimuli.render.trials.edit_trials import EditTrial, edit_trials
from rightreason.stimuli.render.trials.matching import Cast, chosen, matched
from rightreason.stimuli.render.trials.showing import Showings, Slot, plan_showings
from rightreason.stimuli.render.trials.stopped_trials import predictions, stopped_trials
from rightreason.stimuli.render.trials.stops import Stop
from rightreason.stimuli.tasks.cache import Task, TaskCache
from rightreason.study.manifest import Rendered, TrialKey
from rightreason.study.manifest.provenance import Measurement
from rightreason.study.spec.stimuli import MERITS
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

SEQUEL = ""
"""In place of a view's name."""


class AgentTrials:
    def __init__(
        self, study: Study, folder: Path, cache: TaskCache, players: Mapping[str, Player]
    ) -> None:
        self.study, self.folder, self.cache, self.players = study, folder, cache, players
        self.views, self.scored = study.views_by_trial(), study.scored_trials()
        self.pairs = {pair.name: pair for pair in study.pairs}
        self.trials = {
            name: trial
            for trial in study.trials
            if trial.id in self.views and not trial.stimuli
            for name in trial.ids
        }
        self.measurements: dict[str, Measurement] = {}
        self.edited: dict[str, EditTrial] = {}
        self.merits: dict[tuple[str, str], Measurement] = {}
        self.stopped: dict[str, Stop] = {}
        self.layers: dict[Slot, Layer] = {}

    def render(self, clips: ClipFolder, device: str) -> Played:
        study, folder, cache = self.study, self.folder, self.cache
        self.measurements = measure_pairs(study, folder, cache, self.players)
        self.merits = measure_merits(study, folder, cache, self.players)
        self.stopped = stopped_trials(study, cache, self.players)
        self.edited = edit_trials(study, folder, cache, self.players)
        casts = {name: self._players(trial) for name, trial in self.trials.items()}
        showings = plan_showings(study, cache, self.trials, casts, self._footage(), self.players)
        bench = Workbench(study.clips, folder, cache, device)
        self.layers = explain_all(bench, showings.requests(study))
        files = self._film(clips, showings) | self._film_sequels(clips, showings)
        keys = {name: self._key(name, trial, files) for name, trial in self.trials.items()}
        return Played(keys, self.measurements, self.cue_shares)

    def _players(self, trial: Trial) -> tuple[Player, ...]:
        return tuple(self.players[name] for name in agents_of(self.study, trial))

    def _cast(self, trial: Trial) -> Cast:
        players, pair = self._players(trial), self.pairs.get(trial.pair or "")
        if pair is None:
            return Cast(players, "may")
        # Matching would pick the better agent's worst games, and hide what is asked about.
        is_declared = trial.key or pair.key
        if trial.predict or (
            not is_declared and (pair.measure or self.study.measure).kind in MERITS
        ):
            return Cast(players, "never")
        is_bound = trial.id in self.scored and "play" not in self.study.clips.accept_leaks
        return Cast(players, "must" if is_bound else "may")

    def _footage(self) -> dict[str, tuple[Footage, ...]]:
        """Of the trials that some view shows without a summary."""
        trials = [
            (name, trial)
            for name, trial in self.trials.items()
            if not all(self.study.view(view).summary for view in self.views[trial.id])
        ]
        halted = {name: edited.footage for name, edited in self.edited.items()}
        halted |= {name: stop.game.footage(stop.step) for name, stop in self.stopped.items()}
        free = {name: self._cast(t) for name, t in trials if not (t.moments or name in halted)}
        footage = matched(self.study, self.cache, free)
        footage |= {name: (own,) for name, own in halted.items()}
        for name, trial in trials:
            if trial.moments:
                footage[name] = tuple(
                    chosen(self.study, self.cache, name, player, moment)
                    for player, moment in zip(self._players(trial), trial.moments, strict=True)
                )
        return {name: footage[name] for name, _ in trials}

    @property
    def cue_shares(self) -> dict[str, dict[str, dict[str, float]]]:
        shares: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        for slot, layer in self.layers.items():
            if isinstance(layer, SaliencyLayer) and layer.agents_cue_share:
                shares[layer.records[0].stretch.player.name][slot.view] = {**layer.agents_cue_share}
        return dict(shares)

    def _edit(self, trial: str) -> NamedEdit | None:
        return self.edited[trial].edit if trial in self.edited else None

    def _filming(self, slot: Slot, footage: Footage) -> Task:
        clip = footage.reel(self.study.clips), self.study.clips.zoom, self.layers.get(slot)
        if slot.trial in self.edited or slot.trial in self.stopped:
            return partial(film_halted, *clip, self._edit(slot.trial))
        return partial(film_reel, *clip)

    def _sequel(self, trial: str, footage: Footage) -> Task:
        zoom = self.study.clips.zoom
        if stop := self.stopped.get(trial):
            return partial(film_reel, stop.game.sequel(stop.step), zoom)
        return partial(film_sequel, footage.stretches[-1], zoom, self._edit(trial))

    def _film(self, clips: ClipFolder, showings: Showings) -> dict[Slot, str]:
        shown, layers = showings.shown, self.layers
        # Overlays take longer to encode. With them first, no worker is left alone at the end.
        tasks = {
            slot: self._filming(slot, shown[slot])
            for slot in sorted(shown, key=lambda slot: slot not in layers)
        }
        encoded = self.cache.results("Encoding clips", tasks)
        # A stimulus that stands alone can be compared with those of the other trials.
        groups = defaultdict(list)
        for slot, own in shown.items():
            among = (own.player.agent.card.game,) if self.trials[slot.trial].agent else slot.trial
            groups[among, slot.view].append(encoded[slot])
        clips.equalise(groups.values())
        overlays = {slot: layer.overlay for slot, layer in layers.items()}
        for slot, lent in showings.donated.items():
            overlays[slot] = overlays[slot].model_copy(update={"donor": lent.origin})
        return {
            slot: clips.add(encoded[slot], overlays.get(slot), origin=own.origin, play=own.play)
            for slot, own in shown.items()
        }

    def _film_sequels(self, clips: ClipFolder, showings: Showings) -> dict[Slot, str]:
        """Nothing follows a summary."""
        continued = self.study.feedback_trials()
        tasks = {
            slot._replace(view=SEQUEL): self._sequel(slot.trial, own)
            for slot, own in showings.shown.items()
            if self.trials[slot.trial].id in continued and not own.summary
        }
        encoded = self.cache.results("Filming what happened next", tasks)
        return {slot: clips.add(clip) for slot, clip in encoded.items()}

    def _captions(self, trial: str, side: int) -> dict[str, str]:
        views = self.views[self.trials[trial].id]
        layers = {view: self.layers.get(Slot(trial, side, view)) for view in views}
        return {view: layer.caption for view, layer in layers.items() if layer and layer.caption}

    def _key(self, name: str, trial: Trial, files: Mapping[Slot, str]) -> TrialKey:
        players, pair, edited = (
            self._players(trial),
            self.pairs.get(trial.pair or ""),
            self.edited.get(name),
        )
        if pair:
            is_asked = trial.id in self.scored or not trial.predict
            measured = self.measurements.get(pair.name) if is_asked else None
            roles, key, declared = pair_key(pair, trial, measured, players)
        else:
            roles, key, declared = PairKey(
                ["agent"], edited.key if edited else trial.key, bool(trial.key)
            )
        keys, records = merit_keys(pair, trial, roles, self.merits) if pair else ({}, {})
        if stop := self.stopped.get(name):
            keys, records = stop.keys, predictions(stop)
        stimuli = (
            Rendered(
                role=role,
                agent=player.name,
                clips={view: files[Slot(name, side, view)] for view in self.views[trial.id]},
                captions=self._captions(name, side),
                next_clip=files.get(Slot(name, side, SEQUEL)),
            )
            for side, (role, player) in enumerate(zip(roles, players, strict=True))
        )
        return TrialKey(
            pair=trial.pair or trial.agent,
            null=bool(pair and pair.null and not declared),
            key=key,
            keys=keys,
            predictions=records,
            declared=declared,
            stimuli=tuple(stimuli),
            outcome=edited.outcome if edited else None,
        )
