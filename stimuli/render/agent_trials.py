"""The trials that show agents: measure the key, match the play, explain it, and film it."""

from collections.abc import Mapping

from rightreason.stimuli.render.cast import Player, agents_of
from rightreason.stimuli.render.edit_trials import EditTrial, edit_trials
from rightreason.stimuli.render.filming import Filming
from rightreason.stimuli.render.matching import Pick, chosen, clip_frames, matched
from rightreason.stimuli.render.overlays import Slot, plan_overlays
from rightreason.stimuli.render.robustness import measure_pairs, stimulus_roles
from rightreason.stimuli.render.shelf import Shelf
from rightreason.stimuli.render.stages import Stages, call
from rightreason.study.manifest import Rendered, TrialKey
from rightreason.study.provenance import Measurement
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


class AgentTrials:
    def __init__(
        self, study: Study, stages: Stages, shelf: Shelf, players: Mapping[str, Player]
    ) -> None:
        self.study, self.stages, self.shelf, self.players = study, stages, shelf, players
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

    def render(self, device: str) -> dict[str, TrialKey]:
        study, stages = self.study, self.stages
        used = {trial.pair for trial in self.trials.values()}
        pairs = [pair for pair in study.pairs if pair.name in used]
        self.measurements = measure_pairs(study, stages, pairs, self.players)

        self.edited = edit_trials(study, stages, self.players)
        picks = self._pick()
        shown = {name: tuple(pick.stretch for pick in picks[name]) for name in self.trials}
        layers, self.cue_shares = plan_overlays(
            study, stages, self.trials, shown, self.players, device
        )

        frames, zoom = clip_frames(study.clips), study.clips.zoom
        endings = {name: edited.ending for name, edited in self.edited.items()}
        filmings = {
            slot: Filming(stretch, frames, zoom, layers.get(slot), endings.get(name))
            for name, trial in self.trials.items()
            for side, stretch in enumerate(shown[name])
            for slot in (Slot(name, side, view) for view in self.views[trial.id])
        }
        self._film(list(filmings.values()))
        files = {
            slot: self.shelf.describe(
                filming.identity,
                origin=filming.stretch.origin,
                play=picks[slot.trial][slot.side].play,
                overlay=filming.layer and filming.layer.overlay,
            )
            for slot, filming in filmings.items()
        }
        return {name: self._key(name, trial, files) for name, trial in self.trials.items()}

    def _cast(self, trial: Trial) -> tuple[Player, ...]:
        return tuple(self.players[name] for name in agents_of(self.study, trial))

    def _pick(self) -> dict[str, tuple[Pick, ...]]:
        free = {
            name: self._cast(trial)
            for name, trial in self.trials.items()
            if not (trial.moments or trial.edits)
        }
        picks = matched(self.study, self.stages, free)
        picks |= {name: (edited.pick,) for name, edited in self.edited.items()}
        for name, trial in self.trials.items():
            if trial.moments:
                picks[name] = tuple(
                    chosen(self.study, self.stages, name, player, moment)
                    for player, moment in zip(self._cast(trial), trial.moments, strict=True)
                )
        return picks

    def _film(self, filmings: list[Filming]) -> None:
        missing = [filming for filming in filmings if not self.shelf.has(filming.identity)]
        # Overlays take longer to encode. With them first, no worker is left alone at the end.
        missing.sort(key=lambda filming: filming.layer is None)
        done = len(filmings) - len(missing)
        for index, made in self.stages.run(call, missing):
            self.shelf.add(missing[index].identity, made)
            done += 1
            self.stages.progress("Encoding clips", done, len(filmings))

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
