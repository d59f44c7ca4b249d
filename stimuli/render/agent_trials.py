"""The trials that show agents: measure the key, match the play, explain it, and film it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rightreason.stimuli.explanations.explanation import Layer, Workbench, explain_all
from rightreason.stimuli.explanations.saliency.layer import SaliencyLayer
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.cast import agents_of
from rightreason.stimuli.render.clip_folder import ClipFolder
from rightreason.stimuli.render.edit_trials import EditTrial, edit_trials
from rightreason.stimuli.render.filming import film_clip, film_sequel
from rightreason.stimuli.render.footage import Footage
from rightreason.stimuli.render.keys import PairKey, measure_pairs, pair_key
from rightreason.stimuli.render.matching import Cast, chosen, matched
from rightreason.stimuli.render.showing import Showings, Slot, plan_showings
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
        self.layers: dict[Slot, Layer] = {}

    def render(self, clips: ClipFolder, device: str) -> dict[str, TrialKey]:
        study, folder, cache = self.study, self.folder, self.cache
        self.measurements = measure_pairs(study, folder, cache, self.players)
        self.edited = edit_trials(study, folder, cache, self.players)
        casts = {name: self._players(trial) for name, trial in self.trials.items()}
        showings = plan_showings(study, cache, self.trials, casts, self._footage(), self.players)
        bench = Workbench(study.clips, folder, cache, device)
        self.layers = explain_all(bench, showings.requests(study))
        files = self._film(clips, showings) | self._film_sequels(clips, showings)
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
        """Of the trials that some view shows without a summary."""
        trials = [
            (name, trial)
            for name, trial in self.trials.items()
            if not all(self.study.view(view).summary for view in self.views[trial.id])
        ]
        free = {name: self._cast(each) for name, each in trials if not (each.moments or each.edits)}
        footage = matched(self.study, self.cache, free)
        footage |= {name: (edited.footage,) for name, edited in self.edited.items()}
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

    def _film(self, clips: ClipFolder, showings: Showings) -> dict[Slot, str]:
        shown, settings, layers = showings.shown, self.study.clips, self.layers
        # Overlays take longer to encode. With them first, no worker is left alone at the end.
        tasks = {
            slot: partial(
                film_clip,
                shown[slot].reel(settings),
                settings.zoom,
                layers.get(slot),
                self._edit(slot.trial),
            )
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
        continued, zoom = self.study.feedback_trials(), self.study.clips.zoom
        tasks = {
            slot._replace(view=SEQUEL): partial(
                film_sequel, own.stretches[-1], zoom, self._edit(slot.trial), None
            )
            for slot, own in showings.shown.items()
            if self.trials[slot.trial].id in continued and not own.summary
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
