"""The agents that a study names."""

from pathlib import Path

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import bundled_names
from rightreason.stimuli.play.stretch import Player
from rightreason.study.load import named_path
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


def agent_source(folder: Path, name: str) -> str | Path:
    """A bundled agent's name as it is, and any other as a path relative to the study."""
    return name if name in bundled_names() else named_path(folder, name)


def agents_of(study: Study, trial: Trial) -> tuple[str, ...]:
    if trial.agent:
        return (trial.agent,)
    pairs = {} if trial.stimuli else {pair.name: pair.agents for pair in study.pairs}
    return pairs.get(trial.pair or "", ())


def player_in(study: Study, name: str, agent: Agent) -> Player:
    if agent.card.cue is None:
        return Player(name, agent)
    decoy = study.clips.hints == "random" and agent.card.role == "control"
    return Player(name, agent, "scrambled" if decoy else "intact", study.clips.hints == "own")
