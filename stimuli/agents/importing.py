"""Other projects' checkpoints, read as tensors alone: no code in them is ever run."""

import io
import re
import zipfile
from pathlib import Path

import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent, save_agent
from rightreason.stimuli.agents.card import CARD_FILE, AgentCard
from rightreason.stimuli.agents.hub import download_checkpoint
from rightreason.stimuli.agents.layouts import LAYOUTS, Layout
from rightreason.stimuli.agents.networks import ConvNetwork, build_network
from rightreason.stimuli.games.catalogue import GAMES, AtariGame, find_game
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256

MAX_CHECKPOINT_BYTES = 256 * 2**20
SB3_WEIGHTS = "policy.pth"
CHECKPOINT_SUFFIXES = (".tar", ".zip", ".pt", ".pth", ".cleanrl_model")


def import_agent(source: str | Path, game: str, out: Path, *, name: str | None = None) -> Agent:
    """Write an agent folder from a checkpoint file, or from a Hugging Face repository id."""
    rules = find_game(game)
    if (out / CARD_FILE).exists():
        raise UserError(f"{out} already holds an agent. Choose another --out.")
    path = _locate(source)
    weights = _read_weights(path)
    layout = _recognise(weights, path)
    network = _fill_network(weights, layout, rules, path)
    card = AgentCard(
        name=name or out.resolve().name,
        game=rules.rom,
        role="expert",
        description=f"Imported from {path.name} ({layout.source}, SHA-256 {file_sha256(path)}).",
        architecture=layout.architecture,
        preprocessing=layout.preprocessing,
        greedy=layout.architecture == "four-frame-q",
    )
    return save_agent(Agent(card, network), out)


def _locate(source: str | Path) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the checkpoint file in it.")
    names_a_file = path.suffix in CHECKPOINT_SUFFIXES or path.parent.is_dir()
    if isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not names_a_file:
        return download_checkpoint(source, CHECKPOINT_SUFFIXES)
    raise UserError(f"There is no file at {path}. Check the path.")


def _read_weights(path: Path) -> dict[str, Tensor]:
    _refuse_past_limit(path.stat().st_size, path)
    content = path.read_bytes()
    # Flax writes MessagePack: a small map or array whose first entries name the parameters.
    if content[:1] and 0x81 <= content[0] <= 0x9F and re.search(rb"params|kernel", content[:8192]):
        raise UserError(f"{path} is a JAX (Flax) checkpoint. Only torch files can be imported.")
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _refuse_past_limit(sum(entry.file_size for entry in archive.infolist()), path)
                if SB3_WEIGHTS in archive.namelist():
                    content = archive.read(SB3_WEIGHTS)
        weights = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except UserError:
        raise
    except Exception as error:  # torch raises many kinds, depending on where the bytes go wrong
        raise UserError(
            f"{path} cannot be read as torch weights. It may be cut short, so copy it again; or it "
            "may hold Python objects, which are never loaded, so save only the state_dict()."
        ) from error
    if not isinstance(weights, dict) or not all(isinstance(w, Tensor) for w in weights.values()):
        raise UserError(f"{path} holds more than named tensors. Save only the state_dict().")
    return {str(name): weight for name, weight in weights.items()}


def _refuse_past_limit(size: int, path: Path) -> None:
    if size > MAX_CHECKPOINT_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_CHECKPOINT_BYTES >> 20} MiB.")


def _recognise(weights: dict[str, Tensor], path: Path) -> Layout:
    for layout in LAYOUTS:
        used = {name.rpartition(".")[0] for name in weights if not name.startswith(layout.spare)}
        if used == set(layout.layers.values()):
            return layout
    raise UserError(
        f"{path} has an unknown layout; its weights begin {', '.join(list(weights)[:3])}. Known: "
        f"{', '.join(layout.source for layout in LAYOUTS)}. From Python, Agent.from_policy takes "
        "any network."
    )


def _fill_network(
    weights: dict[str, Tensor], layout: Layout, game: AtariGame, path: Path
) -> ConvNetwork:
    for name, weight in weights.items():
        if name.startswith("vf_") and not torch.equal(weight, weights[name.removeprefix("vf_")]):
            raise UserError(f"{path} has separate actor and critic networks, which is unsupported.")
    network = build_network(layout.architecture, game.actions)
    for name, ours in network.named_parameters():
        layer, _, part = name.rpartition(".")
        their_name = f"{layout.layers[layer]}.{part}"
        theirs = weights.get(their_name, torch.empty(0))
        if layer == "actor" and theirs.dim() == 2 and len(theirs) != game.actions:
            fitting = [other.rom for other in GAMES.values() if other.actions == len(theirs)]
            raise UserError(
                f"{path} has {len(theirs)} actions, but {game.rom} has {game.actions}. Check --game"
                + (f": it could be {' or '.join(fitting)}." if fitting else ".")
            )
        if theirs.shape != ours.shape:
            raise UserError(
                f"{path} is laid out like {layout.source}, but {their_name} has the shape "
                f"{list(theirs.shape)} where {list(ours.shape)} is needed."
            )
        if not theirs.isfinite().all():
            raise UserError(f"{their_name} in {path} is not finite. Use an earlier checkpoint.")
        ours.data.copy_(theirs)
    return network
