"""Which maps each clip carries, and at what scale: an agent's own, or a donor's for a sham."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.records import (
    SaliencyRecord,
    ViewMethod,
    score_stretches,
)
from rightreason.stimuli.explanations.saliency.strength import (
    brightness,
    cue_share,
    overlay_scale,
    scale_for,
    screen_sample,
)
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.donors import donations
from rightreason.stimuli.render.footage import Footage, origin_of
from rightreason.stimuli.tasks.cache import TaskCache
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
    records: tuple[SaliencyRecord, ...]
    overlay: Overlay

    @property
    def agent(self) -> Agent:
        """Whose maps they are."""
        return self.records[0].stretch.agent


class Overlays(NamedTuple):
    layers: dict[Slot, Layer]
    cue_shares: dict[str, dict[str, dict[str, float]]]


def plan_overlays(
    study: Study,
    folder: Path,
    cache: TaskCache,
    trials: Mapping[str, Trial],
    shown: Mapping[str, tuple[Footage, ...]],
    players: Mapping[str, Player],
    device: str,
) -> Overlays:
    views = study.views_by_trial()
    slots = [
        Slot(name, side, view)
        for name, sides in shown.items()
        for view in views[trials[name].id]
        for side in range(len(sides))
        if view != PLAIN
    ]
    shams = {slot.trial: trials[slot.trial] for slot in slots if study.view(slot.view).sham}
    donated = donations(study, cache, shams, shown, players)
    methods = {
        name: ViewMethod.of(folder, study.view(name), study.clips.draft, device)
        for name in dict.fromkeys(slot.view for slot in slots)
    }
    sources = {view: donated if study.view(view).sham else shown for view in methods}
    wanted = {
        (slot, number): (stretch, methods[slot.view])
        for slot in slots
        for number, stretch in enumerate(sources[slot.view][slot.trial][slot.side].stretches)
    }
    records: dict[Slot, list[SaliencyRecord]] = defaultdict(list)
    for (slot, _), record in score_stretches(cache, wanted).items():
        records[slot].append(record)

    groups: dict[str, dict[str, list[Slot]]] = defaultdict(lambda: defaultdict(list))
    for slot in slots:
        groups[slot.view][records[slot][0].stretch.player.name].append(slot)
    layers: dict[Slot, Layer] = {}
    shares: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for view, agents in groups.items():
        own = (record for slot in slots if slot.view == view for record in records[slot])
        signed = study.view(view).signed or any(record.is_signed for record in own)
        for agent, group in agents.items():
            scores = [record for slot in group for record in records[slot]]
            heads = _heads(study, view, scores[0])
            scales = {head: _scale(study, scores, head) for head in heads}
            if not study.view(view).sham and (pooled := _shares(scores, heads)):
                shares[agent][view] = pooled
            for slot in group:
                overlay = Overlay(
                    method=methods[view].name,
                    palette=study.clips.palette,
                    draft=methods[view].draft,
                    signed=signed,
                    scales=scales,
                    cue_share=_shares(records[slot], heads),
                )
                layers[slot] = Layer(tuple(records[slot]), overlay)
    for view in groups:
        if study.view(view).sham:
            layers |= _as_sham(study, view, layers)
    return Overlays(layers, dict(shares))


def _heads(study: Study, view: str, record: SaliencyRecord) -> list[str]:
    heads: list[str] = [head for head in record.heads if head in study.view(view).heads]
    if heads:
        return heads
    raise UserError(
        f"views.{view}.heads: the method gives only {', '.join(record.heads)}. Ask for that."
    )


def _scale(study: Study, records: list[SaliencyRecord], head: str) -> float:
    if study.clips.brightness:
        return scale_for(screen_sample(records, head), study.clips.brightness)
    return overlay_scale((m for each in records for m in each.maps(head)), study.clips.percentile)


def _shares(records: list[SaliencyRecord], heads: list[str]) -> dict[str, float]:
    return {h: round(part, 4) for h in heads if (part := cue_share(records, h)) is not None}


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
            brightness(screen_sample(layer.records, head), layer.overlay.scales[head])
            for layer in real or shams.values()
        )
        for head in example.scales
    }
    for slot, (records, overlay) in shams.items():
        scales = {head: scale_for(screen_sample(records, head), wanted[head]) for head in wanted}
        changes = {
            "scales": scales,
            "cue_share": {},
            "donor": origin_of(tuple(r.stretch for r in records)),
        }
        shams[slot] = Layer(records, overlay.model_copy(update=changes))
    return shams
