"""The few lines of Python that load what `agents import` cannot read as tensors alone."""

from pathlib import Path
from textwrap import indent

from rightreason.stimuli.agents.importing.sb3_archive import Sb3Settings

_IMPORT_SB3 = "from {library} import {algorithm}\n"
_IMPORT_ATARI = """\
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack
"""
_ATARI = "lambda: VecFrameStack(make_atari_env({game!r}), {stack})"
_IMPORT_NORMALISED = """\
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
"""
_NORMALISED = "lambda: VecNormalize.load({statistics!r}, make_vec_env({game!r}))"
_MODEL = """
def agent():
    env = {env}
    return rightreason.Agent.from_gymnasium(env, {algorithm}.load({path!r}))"""
_MODULE = """\
import torch
from my_training import Network, make_env  # Your own code.

def agent():
    network = Network()
    network.load_state_dict(torch.load({path!r}))
    return rightreason.Agent.from_gymnasium(make_env, network, outputs="logits")"""


def loader_advice(path: Path, game: str, is_atari: bool, settings: Sb3Settings | None) -> str:
    """`game` is a Gymnasium id."""
    code, facts = _MODULE, {"path": str(path.resolve())}
    if settings:
        library, algorithm = settings.algorithm
        imports, env = "", repr(game)
        if is_atari and settings.shape[1:] == [84, 84]:
            imports, env = _IMPORT_ATARI, _ATARI.format(game=game, stack=settings.shape[0])
        elif settings.was_normalised:
            statistics = str(path.resolve().with_name("vecnormalize.pkl"))
            imports, env = _IMPORT_NORMALISED, _NORMALISED.format(statistics=statistics, game=game)
        code = _IMPORT_SB3 + imports + _MODEL
        facts |= {"library": library, "algorithm": algorithm, "env": env}
    lines = indent(f"import rightreason\n{code.format(**facts)}", "    ")
    return (
        "If you trust the file, load it yourself. Save this as agents.py, with the environment as "
        f"it was in training:\n\n{lines}\n\nThen name the agent as agents.py:agent."
    )
