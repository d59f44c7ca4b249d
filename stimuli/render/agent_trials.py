"""The trials that show agents: measure the key, match the play, explain it, and film it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.cast import agents_of
from rightreason.stimuli.render.clip_folder import ClipFolder
from rightreason.stimuli.render.edit_trials import EditTrial, edit_trials
from rightreason.stimuli.render.filming import film_clip
from rightreason.stimuli.render.keys import measure_pairs, stimulus_roles
from rightreason.stimuli.render.matching import Footage, chosen, clip_frames, matched
from rightreason.stimuli.render.overlays import Slot, plan_overlays
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.manifest import Rendered, TrialKey
from rightreason.study.provenance import Measurement
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


class AgentTrials:
    def __init__(
        self, study: Study, folder: Path, cache: TaskCache, players: Mapping[str, Player]
    ) -> None:
        self.study, self.folder, self.cache, self.players = study, folder, cache, players
        self.views = study.views_by_trial()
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
        used = {trial.pair for trial in self.trials.values()}
        pairs = [pair for pair in study.pairs if pair.name in used]
        self.measurements = measure_pairs(study, folder, cache, pairs, self.players)

        self.edited = edit_trials(study, folder, cache, self.players)
        footage = self._footage()
        shown = {name: tuple(each.stretch for each in footage[name]) for name in self.trials}
        layers, self.cue_shares = plan_overlays(
            study, folder, cache, self.trials, shown, self.players, device
        )

        slots = [
            Slot(name, side, view)
            for name, trial in self.trials.items()
            for side in range(len(shown[name]))
            for view in self.views[trial.id]
        ]
        tasks = {}
        # Overlays take longer to encode. With them first, no worker is left alone at the end.
        for slot in sorted(slots, key=lambda slot: slot not in layers):
            stretch, edited = shown[slot.trial][slot.side], self.edited.get(slot.trial)
            size = clip_frames(study.clips, stretch.agent.game), study.clips.zoom
            ending = edited.edit if edited else None
            tasks[slot] = partial(film_clip, stretch, *size, layers.get(slot), ending)
        files = {
            slot: clips.add(
                encoded,
                origin=shown[slot.trial][slot.side].origin,
                play=footage[slot.trial][slot.side].play,
                overlay=layers[slot].overlay if slot in layers else None,
            )
            for slot, encoded in cache.results("Encoding clips", tasks).items()
        }
        return {name: self._key(name, trial, files) for name, trial in self.trials.items()}

    def _cast(self, trial: Trial) -> tuple[Player, ...]:
        return tuple(self.players[name] for name in agents_of(self.study, trial))

    def _footage(self) -> dict[str, tuple[Footage, ...]]:
        free = {
            name: self._cast(trial)
            for name, trial in self.trials.items()
            if not (trial.moments or trial.edits)
        }
        footage = matched(self.study, self.cache, free)
        footage |= {name: (edited.footage,) for name, edited in self.edited.items()}
        for name, trial in self.trials.items():
            if trial.moments:
                footage[name] = tuple(
                    chosen(self.study, self.cache, name, player, moment)
                    for player, moment in zip(self._cast(trial), trial.moments, strict=True)
                )
        return footage

    def _key(self, name: str, trial: Trial, files: Mapping[Slot, str]) -> TrialKey:
        cast, roles, key, null = self._cast(trial), ["agent"], trial.key, False
        if trial.pair:
            pair = next(pair for pair in self.study.pairs if pair.name == trial.pair)
            carded: list[str] = [player.agent.card.role for player in cast]
            roles, key = stimulus_roles(pair, self.measurements[pair.name], carded)
            null = pair.null
        edited = self.edited.get(name)
        stimuli = (
            Rendered(
                role=role,
                agent=player.name,
                clips={view: files[Slot(name, side, view)] for view in self.views[trial.id]},
            )
            for side, (role, player) in enumerate(zip(roles, cast, strict=True))
        )
        return TrialKey(
            pair=trial.pair or trial.agent,
            null=null,
            key=edited.key if edited else key,
            stimuli=tuple(stimuli),
            outcome=edited.outcome if edited else None,
        )
