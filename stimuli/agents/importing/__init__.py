"""Other projects' checkpoints, read as tensors and JSON alone: no code in them is ever run."""

import io
import json
import re
import zipfile
from pathlib import Path

import gymnasium
import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import CARD_FILE, AgentCard
from rightreason.stimuli.agents.importing.formats import FORMATS, CheckpointFormat
from rightreason.stimuli.agents.importing.hub import download_checkpoint
from rightreason.stimuli.agents.importing.loader_advice import loader_advice
from rightreason.stimuli.agents.importing.sb3_archive import Sb3Settings
from rightreason.stimuli.agents.networks import ConvNetwork, build_network
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.games.atari.catalogue import GAMES, AtariGame, find_game
from rightreason.stimuli.games.atari.pace import as_in_training, training_id
from rightreason.stimuli.games.preprocessing import Preprocessing
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256

MAX_CHECKPOINT_BYTES = 256 * 2**20
SB3_WEIGHTS, SB3_SETTINGS = "policy.pth", "data"
CHECKPOINT_SUFFIXES = (".tar", ".zip", ".pt", ".pth", ".cleanrl_model")
SIDES, MOST_STACKED = range(36, 257), 16

Weights = dict[str, Tensor]


class _NeedsCodeError(Exception):
    """The checkpoint may be sound, and only the researcher's own code can load it."""


def import_agent(
    source: str | Path,
    game: str,
    out: str | Path,
    *,
    name: str | None = None,
    frame_skip: int | None = None,
    sticky: float | None = None,
    greedy: bool = False,
) -> Agent:
    """Write an agent folder from another project's Atari checkpoint.

    Args:
        source: The file, or a Hugging Face repository id.
        game: A ROM id, or the Gymnasium id used in training, whose settings are then kept.
        out: The folder to write.
        name: The name on the card. By default the folder's.
        frame_skip: The frames that a decision lasts, counting the environment's own skip.
        sticky: The chance, each frame, that the previous action is held instead.
        greedy: Always take the best action. Otherwise logits are sampled, and a Q-network acts
            at random 1% of the time.

    Returns:
        The agent, as it loads from `out`.

    Example:
        >>> rightreason.import_agent("model.80.tar", "breakout", "imported").card.architecture
        'gru'
    """
    out = Path(out)
    if (out / CARD_FILE).exists():
        raise UserError(f"{out} already holds an agent. Choose another --out.")
    rules, path, settings = _atari(game), _locate(source), None
    try:
        content, settings = _unpack(path)
        if rules is None:
            raise _NeedsCodeError(f"cannot be imported for {game}, which is not an Atari game")
        layout, weights = _recognise(_read_weights(content))
        preprocessing = _sight(layout.preprocessing, weights, settings)
        network = _fill_network(weights, layout, rules, preprocessing, settings)
    except _NeedsCodeError as error:
        advice = loader_advice(path, training_id(game, rules), rules is not None, settings)
        raise UserError(f"{path} {error}. {advice}") from error
    card = AgentCard(
        name=name or out.resolve().name,
        game=rules.rom,
        role="expert",
        description=f"Imported from {path.name} ({layout.source}, SHA-256 {file_sha256(path)}).",
        architecture=layout.architecture,
        preprocessing=as_in_training(preprocessing, game, frame_skip, sticky),
        greedy=greedy or layout.architecture == "four-frame-q",
    )
    card = card.model_copy(update={"exploration": 0.0}) if greedy else card
    return save_agent(Agent(card, network), out)


def _atari(game: str) -> AtariGame | None:
    """None for the id of another Gymnasium environment."""
    try:
        return find_game(game)
    except UserError:
        is_other = re.fullmatch(r"(?!ALE/)(?!.*Frameskip).+-v\d+", game)
        if game in gymnasium.registry or is_other:
            return None
        raise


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


def _unpack(path: Path) -> tuple[bytes, Sb3Settings | None]:
    """The bytes of the weights, and the settings that Stable-Baselines3 stores beside them."""
    _refuse_past_limit(path.stat().st_size, path)
    content = path.read_bytes()
    # Flax writes MessagePack: a small map or array whose first entries name the parameters.
    if content[:1] and 0x81 <= content[0] <= 0x9F and re.search(rb"params|kernel", content[:8192]):
        raise UserError(
            f"{path} is a JAX (Flax) checkpoint. Only torch files can be imported, but "
            "rightreason.Agent.from_gymnasium takes any function of a batch of observations."
        )
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content, None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _refuse_past_limit(sum(entry.file_size for entry in archive.infolist()), path)
            if SB3_WEIGHTS not in (names := archive.namelist()):
                return content, None
            data = dict(json.loads(archive.read(SB3_SETTINGS))) if SB3_SETTINGS in names else None
            return archive.read(SB3_WEIGHTS), Sb3Settings(data) if data else None
    except UserError:
        raise
    except Exception as error:  # zipfile, zlib and json share no base class
        raise UserError(f"{path} is a damaged archive ({error}). Copy it again.") from error


def _refuse_past_limit(size: int, path: Path) -> None:
    if size > MAX_CHECKPOINT_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_CHECKPOINT_BYTES >> 20} MiB.")


def _read_weights(content: bytes) -> Weights:
    try:
        weights = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds, depending on where the bytes go wrong
        raise _NeedsCodeError(
            "cannot be read as torch weights. It may be cut short, so copy it again; or it may "
            "hold Python objects, which are never loaded, so save only the state_dict()"
        ) from error
    if not isinstance(weights, dict) or not all(isinstance(w, Tensor) for w in weights.values()):
        raise _NeedsCodeError("holds more than named tensors. Save only the state_dict()")
    return {str(name): weight for name, weight in weights.items()}


def _recognise(weights: Weights) -> tuple[CheckpointFormat, Weights]:
    """The layout, and the weights under our names."""
    for name, weight in weights.items():
        if name.startswith("vf_") and not torch.equal(weight, weights.get(name[3:], weight[:0])):
            raise _NeedsCodeError("has separate actor and critic networks")
    for layout in FORMATS:
        if renamed := layout.renamed(weights):
            return layout, renamed
    raise _NeedsCodeError(
        f"has an unknown layout; its weights begin {', '.join(list(weights)[:3])}. Known: "
        f"{', '.join(layout.source for layout in FORMATS)}"
    )


def _sight(usual: Preprocessing, weights: Weights, settings: Sb3Settings | None) -> Preprocessing:
    """With as many frames as the first layer takes, of the size that the file records."""
    first = weights["convs.0.weight"]
    frames = first.shape[1] if first.dim() == 4 and "dense.weight" in weights else usual.stack
    shape = settings.shape if settings else [frames, usual.size, usual.size]
    fits = len(shape) == 3 and shape == [frames, shape[1], shape[1]] and shape[1] in SIDES
    if not fits or frames > MOST_STACKED:
        raise _NeedsCodeError(f"sees {shape}, which is not a stack of square, grey frames")
    return usual.model_copy(update={"stack": frames, "size": shape[1]})


def _fill_network(
    weights: Weights,
    layout: CheckpointFormat,
    game: AtariGame,
    preprocessing: Preprocessing,
    settings: Sb3Settings | None,
) -> ConvNetwork:
    if (actions := len(weights["actor.weight"])) != game.actions:
        fitting = [other.rom for other in GAMES.values() if other.actions == actions]
        raise _NeedsCodeError(
            f"has {actions} actions, but {game.rom} has {game.actions}. Check --game"
            + (f": it could be {' or '.join(fitting)}" if fitting else "")
        )
    like = weights | {"centre": torch.zeros(preprocessing.shape[1:])}
    network = build_network(layout.architecture, actions, like)
    for name, ours in network.named_parameters():
        theirs = weights.get(name, torch.empty(0))
        if theirs.shape != ours.shape:
            raise _NeedsCodeError(
                f"is laid out like {layout.source}, but its {name} has the shape "
                f"{list(theirs.shape)} where {list(ours.shape)} is needed"
            )
        if not theirs.isfinite().all():
            raise UserError(f"The checkpoint's {name} is not finite. Use an earlier checkpoint.")
        ours.data.copy_(theirs)
    if settings:
        _apply_settings(settings, network)
    return network


def _apply_settings(settings: Sb3Settings, network: ConvNetwork) -> None:
    if settings.own_code:
        raise _NeedsCodeError(f"has its own {settings.own_code}")
    if settings.white is None:
        raise _NeedsCodeError("has normalize_images=False, and does not say how frames were scaled")
    network.gain.fill_(settings.white)
    for name, switch in network.named_buffers():
        if name.endswith("is_tanh"):
            if settings.activation not in ("Tanh", "ReLU"):
                raise _NeedsCodeError(f"has the activation {settings.activation}")
            switch.fill_(settings.activation == "Tanh")
