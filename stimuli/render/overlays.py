"""Which maps each clip carries, and at what scale: an agent's own, or a donor's for a sham."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from rightreason.stimuli.render.cast import Player, Stretch
from rightreason.stimuli.render.matching import matched
from rightreason.stimuli.render.scores import Method, Stored, score
from rightreason.stimuli.render.stages import Stages
from rightreason.stimuli.render.strength import (
    brightness,
    cue_share,
    percentile_scale,
    scale_for,
    screen_sample,
)
from rightreason.study.base import shuffled
from rightreason.study.errors import UserError
from rightreason.study.provenance import Overlay
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


class Slot(NamedTuple):
    """One clip's place in the study."""

    trial: str
    side: int
    view: str


class Layer(NamedTuple):
    stored: Stored
    overlay: Overlay


class Overlays(NamedTuple):
    layers: dict[Slot, Layer]
    cue_shares: dict[str, dict[str, dict[str, float]]]


def plan_overlays(
    study: Study,
    stages: Stages,
    trials: Mapping[str, Trial],
    shown: Mapping[str, tuple[Stretch, ...]],
    players: Mapping[str, Player],
    device: str,
) -> Overlays:
    views = study.views_by_trial()
    slots = [
        Slot(name, side, view)
        for name, stretches in shown.items()
        for view in views[trials[name].id]
        for side in range(len(stretches))
        if view != PLAIN
    ]
    shams = {slot.trial: trials[slot.trial] for slot in slots if study.view(slot.view).sham}
    donated = _donations(study, stages, shams, shown, players)
    methods = {
        name: Method.of(stages.folder, study.view(name), study.clips.draft)
        for name in dict.fromkeys(slot.view for slot in slots)
    }
    wanted = [
        ((donated if study.view(view).sham else shown)[trial][side], methods[view])
        for trial, side, view in slots
    ]
    stored = dict(zip(slots, score(stages, wanted, device), strict=True))

    groups: dict[str, dict[str, list[Slot]]] = defaultdict(lambda: defaultdict(list))
    for slot in slots:
        groups[slot.view][stored[slot].stretch.player.name].append(slot)
    layers: dict[Slot, Layer] = {}
    shares: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for view, agents in groups.items():
        for agent, group in agents.items():
            scores = [stored[slot] for slot in group]
            heads = _heads(study, view, scores[0])
            scales = {head: _scale(study, scores, head) for head in heads}
            if not study.view(view).sham and (pooled := _shares(scores, heads)):
                shares[agent][view] = pooled
            for slot in group:
                overlay = Overlay(
                    method=methods[view].name,
                    palette=study.clips.palette,
                    draft=methods[view].draft,
                    scales=scales,
                    cue_share=_shares([stored[slot]], heads),
                )
                layers[slot] = Layer(stored[slot], overlay)
    for view in groups:
        if study.view(view).sham:
            layers |= _as_sham(study, view, layers)
    return Overlays(layers, dict(shares))


def _heads(study: Study, view: str, stored: Stored) -> list[str]:
    given = next(stored.decisions())[0]
    heads: list[str] = [head for head in given if head in study.view(view).heads]
    if heads:
        return heads
    raise UserError(f"views.{view}.heads: the method gives only {', '.join(given)}. Ask for that.")


def _scale(study: Study, stored: list[Stored], head: str) -> float:
    if study.clips.brightness:
        return scale_for(screen_sample(stored, head), study.clips.brightness)
    return percentile_scale(stored, head, study.clips.percentile)


def _shares(stored: list[Stored], heads: list[str]) -> dict[str, float]:
    return {head: found for head in heads if (found := cue_share(stored, head)) is not None}


def _as_sham(study: Study, view: str, layers: Mapping[Slot, Layer]) -> dict[Slot, Layer]:
    """Bring every clip of a sham view to one brightness: the mean of the real overlays."""
    shams = {slot: layer for slot, layer in layers.items() if slot.view == view}
    example = next(iter(shams.values())).overlay
    real = [
        layer
        for slot, layer in layers.items()
        if layer.overlay.method == example.method
        and layer.overlay.scales.keys() >= example.scales.keys()
        and not study.view(slot.view).sham
    ]
    wanted = {
        head: study.clips.brightness
        or fmean(
            brightness(screen_sample([layer.stored], head), layer.overlay.scales[head])
            for layer in real or shams.values()
        )
        for head in example.scales
    }
    for slot, (stored, overlay) in shams.items():
        scales = {head: scale_for(screen_sample([stored], head), wanted[head]) for head in wanted}
        changes = {"scales": scales, "cue_share": {}, "donor": stored.stretch.origin}
        shams[slot] = Layer(stored, overlay.model_copy(update=changes))
    return shams


def _donations(
    study: Study,
    stages: Stages,
    trials: Mapping[str, Trial],
    shown: Mapping[str, tuple[Stretch, ...]],
    players: Mapping[str, Player],
) -> dict[str, tuple[Stretch, ...]]:
    """For each trial, different stretches of one donor's play, a stretch for each side."""
    cast = {name: [stretch.player for stretch in shown[name]] for name in trials}
    eligible = {name: possible_donors(trials[name], cast[name], players) for name in trials}
    # A donor's stretches in other trials are scored already, and unrelated to this one.
    spare: dict[str, list[Stretch]] = defaultdict(list)
    for name, stretches in shown.items():
        for stretch in stretches:
            if name not in trials or not trials[name].edits:
                spare[stretch.player.name].append(stretch)
    turns: Counter[tuple[str | None, str]] = Counter()
    donated: dict[tuple[str, int], Stretch] = {}
    fresh: dict[str, tuple[Player, ...]] = {}
    for name in shuffled(trials, study.seed, "donors"):
        pair = trials[name].pair or trials[name].agent
        donor = min(
            shuffled(eligible[name], study.seed, "donor", name),
            key=lambda each: (turns[pair, each.name], turns[None, each.name]),
        )
        turns.update([(pair, donor.name), (None, donor.name)])
        for side in range(len(cast[name])):
            if spare[donor.name]:
                donated[name, side] = spare[donor.name].pop()
            else:
                fresh[f"{name} donor {side}"] = (donor,)
    played = matched(study, stages, fresh)
    return {
        name: tuple(
            donated.get((name, side)) or played[f"{name} donor {side}"][0].stretch
            for side in range(len(cast[name]))
        )
        for name in trials
    }


def possible_donors(
    trial: Trial, cast: list[Player], players: Mapping[str, Player]
) -> list[Player]:
    if trial.donor:
        return [players[trial.donor]]
    taken = {player.agent.card.sha256 for player in cast}
    cards = ((player, player.agent.card) for player in players.values())
    return [p for p, c in cards if c.game == cast[0].agent.card.game and c.sha256 not in taken]
