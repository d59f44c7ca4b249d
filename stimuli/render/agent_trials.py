"""The trials that show agents: measure the key, match the play, explain it, and film it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.cast import agents_of
from rightreason.stimuli.render.clip_folder import ClipFolder
from rightreason.stimuli.render.edit_trials import EditTrial, edit_trials
from rightreason.stimuli.render.filming import film_clip, film_sequel
from rightreason.stimuli.render.footage import Footage, clip_frames
from rightreason.stimuli.render.keys import PairKey, measure_pairs, pair_key
from rightreason.stimuli.render.matching import Cast, chosen, matched
from rightreason.stimuli.render.overlays import Layer, Slot, plan_overlays
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.manifest import Rendered, TrialKey
from rightreason.study.provenance import Measurement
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
        self.cue_shares: dict[str, dict[str, dict[str, float]]] = {}

    def render(self, clips: ClipFolder, device: str) -> dict[str, TrialKey]:
        study, folder, cache = self.study, self.folder, self.cache
        self.measurements = measure_pairs(study, folder, cache, self.players)
        self.edited = edit_trials(study, folder, cache, self.players)
        footage = self._footage()
        layers, self.cue_shares = plan_overlays(
            study, folder, cache, self.trials, footage, self.players, device
        )
        files = self._film(clips, footage, layers) | self._film_sequels(clips, footage)
        return {name: self._key(name, trial, files) for name, trial in self.trials.items()}

    def _players(self, trial: Trial) -> tuple[Player, ...]:
        return tuple(self.players[name] for name in agents_of(self.study, trial))

    def _cast(self, trial: Trial) -> Cast:
        players, pair = self._players(trial), self.pairs.get(trial.pair or "")
        if pair is None or trial.key or pair.key:
            return Cast(players, "may")
        # Matching would pick the better agent's worst games, and hide what is asked about.
        if (pair.measure or self.study.measure).kind == "score":
            return Cast(players, "never")
        shows_score = not players[0].agent.environment
        return Cast(players, "must" if shows_score and trial.id in self.scored else "may")

    def _footage(self) -> dict[str, tuple[Footage, ...]]:
        trials = self.trials.items()
        free = {name: self._cast(each) for name, each in trials if not (each.moments or each.edits)}
        footage = matched(self.study, self.cache, free)
        footage |= {name: (edited.footage,) for name, edited in self.edited.items()}
        for name, trial in trials:
            if trial.moments:
                footage[name] = tuple(
                    chosen(self.study, self.cache, name, player, moment)
                    for player, moment in zip(self._players(trial), trial.moments, strict=True)
                )
        return {name: footage[name] for name in self.trials}

    def _film(
        self,
        clips: ClipFolder,
        footage: Mapping[str, tuple[Footage, ...]],
        layers: Mapping[Slot, Layer],
    ) -> dict[Slot, str]:
        shown = {
            Slot(name, side, view): own
            for name, trial in self.trials.items()
            for side, own in enumerate(footage[name])
            for view in self.views[trial.id]
        }
        tasks = {}
        # Overlays take longer to encode. With them first, no worker is left alone at the end.
        for slot in sorted(shown, key=lambda slot: slot not in layers):
            size = (
                clip_frames(self.study.clips, shown[slot].player.agent.game),
                self.study.clips.zoom,
            )
            edit = self.edited[slot.trial].edit if slot.trial in self.edited else None
            tasks[slot] = partial(film_clip, shown[slot].stretches, *size, layers.get(slot), edit)
        encoded = self.cache.results("Encoding clips", tasks)
        # A stimulus that stands alone can be compared with those of the other trials.
        groups = defaultdict(list)
        for slot, own in shown.items():
            among = slot.trial if len(footage[slot.trial]) > 1 else (own.player.agent.card.game,)
            groups[among, slot.view].append(encoded[slot])
        clips.equalise(groups.values())
        overlays = {slot: layer.overlay for slot, layer in layers.items()}
        return {
            slot: clips.add(encoded[slot], overlays.get(slot), origin=own.origin, play=own.play)
            for slot, own in shown.items()
        }

    def _film_sequels(
        self, clips: ClipFolder, footage: Mapping[str, tuple[Footage, ...]]
    ) -> dict[Slot, str]:
        continued, zoom = self.study.feedback_trials(), self.study.clips.zoom
        edits = {name: edited.edit for name, edited in self.edited.items()}
        tasks = {
            Slot(name, side, SEQUEL): partial(film_sequel, own.stretches[-1], zoom, edits.get(name))
            for name, trial in self.trials.items()
            if trial.id in continued
            for side, own in enumerate(footage[name])
        }
        encoded = self.cache.results("Filming what happened next", tasks)
        return {slot: clips.add(clip) for slot, clip in encoded.items()}

    def _key(self, name: str, trial: Trial, files: Mapping[Slot, str]) -> TrialKey:
        players, pair, edited = (
            self._players(trial),
            self.pairs.get(trial.pair or ""),
            self.edited.get(name),
        )
        if pair:
            roles, key, declared = pair_key(pair, trial, self.measurements.get(pair.name), players)
        else:
            roles, key, declared = PairKey(
                ["agent"], edited.key if edited else trial.key, bool(trial.key)
            )
        stimuli = (
            Rendered(
                role=role,
                agent=player.name,
                clips={view: files[Slot(name, side, view)] for view in self.views[trial.id]},
                next_clip=files.get(Slot(name, side, SEQUEL)),
            )
            for side, (role, player) in enumerate(zip(roles, players, strict=True))
        )
        return TrialKey(
            pair=trial.pair or trial.agent,
            null=bool(pair and pair.null and not declared),
            key=key,
            declared=declared,
            stimuli=tuple(stimuli),
            outcome=edited.outcome if edited else None,
        )
