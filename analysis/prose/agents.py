"""The agents that a study shows, and the games that they play."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rightreason.analysis.prose.grammar import counted, listed, quoted
from rightreason.analysis.prose.naming import without_file
from rightreason.study.manifest import Clip, TrialKey
from rightreason.study.spec.study import Study

_ATARI = {
    **{name: name.title() for name in ("amidar", "breakout", "enduro", "freeway", "frostbite")},
    **{name: name.title() for name in ("asterix", "pong", "seaquest")},
    **{"ms_pacman": "Ms. Pac-Man", "qbert": "Q*bert", "space_invaders": "Space Invaders"},
}
_MINIGRID = "minigrid"
_NAMES = _ATARI | {_MINIGRID: "a game in the rooms of a grid world"}


def describe_games(study: Study, clips: Sequence[Clip]) -> Iterator[str]:
    """The study's own words on the environment take the place of the games' names."""
    games = sorted({without_file(clip.origin.game) for clip in clips if clip.origin})
    if games and not study.paper.environment:
        names = [_NAMES.get(game, f"the game {quoted(game)}") for game in games]
        yield f"The agents <play/played> {listed(names)}."
    if _ATARI.keys() & games:
        yield "Atari games <run/ran> in the Arcade Learning Environment (Bellemare et al., 2013)."
    if any(game.lower().startswith(_MINIGRID) for game in games):
        yield "The rooms <are/were> built with MiniGrid (Chevalier-Boisvert et al., 2023)."


def count_agents(scored: list[TrialKey]) -> Iterator[str]:
    """`pair` also names an agent that is shown alone, and any group of a researcher's own files."""
    groups: dict[str, set[str]] = {}
    places = {(t.pair, each.agent) for t in scored if t.pair for each in t.stimuli}
    sizes = Counter(pair for pair, _ in places)
    for trial in scored:
        if trial.pair:
            size = max(len(trial.stimuli), sizes[trial.pair])
            noun = {1: "agent", 2: "agent pair"}.get(size, "agent group")
            groups.setdefault(noun, set()).add(trial.pair)
    if not groups:
        return
    parts = [
        counted(len(names), noun) + (" shown alone" if noun == "agent" and len(groups) > 1 else "")
        for noun, names in groups.items()
    ]
    if loose := sum(not trial.pair for trial in scored):
        parts.append(f"the files of {counted(loose, 'other trial')}")
    agents = {agent for _, agent in places}
    shared = None not in agents and len(agents) < len(places)
    total = f", with {counted(len(agents), 'agent')} in all" if shared else ""
    yield f"The scored trials <draw/drew> on {listed(parts)}{total}."
