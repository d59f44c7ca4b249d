"""Which maps each clip carries, and at what scale: an agent's own, or a donor's for a sham."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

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
from rightreason.stimuli.play.stretch import Player, Stretch
from rightreason.stimuli.render.donors import donations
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
    record: SaliencyRecord
    overlay: Overlay


class Overlays(NamedTuple):
    layers: dict[Slot, Layer]
    cue_shares: dict[str, dict[str, dict[str, float]]]


def plan_overlays(
    study: Study,
    folder: Path,
    cache: TaskCache,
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
    donated = donations(study, cache, shams, shown, players)
    methods = {
        name: ViewMethod.of(folder, study.view(name), study.clips.draft, device)
        for name in dict.fromkeys(slot.view for slot in slots)
    }
    sources = {view: donated if study.view(view).sham else shown for view in methods}
    wanted = {at: (sources[at.view][at.trial][at.side], methods[at.view]) for at in slots}
    records = score_stretches(cache, wanted)

    groups: dict[str, dict[str, list[Slot]]] = defaultdict(lambda: defaultdict(list))
    for slot in slots:
        groups[slot.view][records[slot].stretch.player.name].append(slot)
    layers: dict[Slot, Layer] = {}
    shares: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for view, agents in groups.items():
        for agent, group in agents.items():
            scores = [records[slot] for slot in group]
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
                    cue_share=_shares([records[slot]], heads),
                )
                layers[slot] = Layer(records[slot], overlay)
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
            brightness(screen_sample([layer.record], head), layer.overlay.scales[head])
            for layer in real or shams.values()
        )
        for head in example.scales
    }
    for slot, (record, overlay) in shams.items():
        scales = {head: scale_for(screen_sample([record], head), wanted[head]) for head in wanted}
        changes = {"scales": scales, "cue_share": {}, "donor": record.stretch.origin}
        shams[slot] = Layer(record, overlay.model_copy(update=changes))
    return shams
