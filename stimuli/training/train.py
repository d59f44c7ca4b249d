"""From a request to finished agent folders, each with a measured card."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rightreason.stimuli.agents.agent import (
    Agent,
    load_agent,
)
from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    Training,
)
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.devices import check_device
from rightreason.stimuli.evaluation import CARD_EPISODES
from rightreason.stimuli.games.atari.catalogue import find_game
from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.games.edits.catalogue import unneeded
from rightreason.stimuli.games.gym import errand, meadow
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES, single_frame, whole_screen
from rightreason.stimuli.training.cards import command_line, finish, usual_name
from rightreason.stimuli.training.decomposed import QLearning, read_priorities
from rightreason.stimuli.training.errands import Imitation
from rightreason.stimuli.training.loop import CHECKPOINT_FILE, learn, new_network
from rightreason.stimuli.training.settings import DEFAULTS, settings_for
from rightreason.stimuli.training.small_games import train_errands, train_meadow
from rightreason.stimuli.training.students import (
    check_cue_is_seen,
    in_role,
    student_of,
    teacher_for,
    without_hints,
)
from rightreason.study.errors import UserError, did_you_mean
from rightreason.study.progress import Progress, silent

NETWORKS = ("lstm", "four-frame")
FILTERS = ("corner", "free")
ADVICE = ("best", "sampled")
SHORT_GAME = 500
"""An augmented student's card is measured on so many decisions: its rallies can last for long."""
USUAL_STEPS, MINIGRID_STEPS = 200_000, 40_000


def train(
    game: str,
    out: Path,
    *,
    algorithm: str = "distil",
    steps: int | None = None,
    seed: int = 0,
    network: str | None = None,
    name: str | None = None,
    teacher: str | Path | Agent | None = None,
    cue: Cue | None = None,
    reliability: float | None = None,
    advice: str | None = None,
    priorities: Mapping[str, float] | str | None = None,
    start_from: str | Path | None = None,
    learning_rate: float | None = None,
    filters: str | None = None,
    augment: bool = False,
    shortcut: str | None = None,
    bfloat16: bool = False,
    snapshots: int = 0,
    episodes: int = CARD_EPISODES,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[Path, AgentCard]:
    """Train, or resume training.

    Args:
        game: An Atari ROM id, "meadow" or "minigrid".
        out: The folder. A pair goes into its `overfit` and `control`.
        algorithm: "distil" makes a pair of students; "ppo" and "a2c" make one expert.
        steps: Decisions for each agent: by default 200,000, or 40,000 in MiniGrid.
        seed: The same seed repeats the run.
        network: "lstm" or "four-frame".
        name: The name on the card.
        teacher: Whom students imitate.
        cue: The form and place of their hints.
        reliability: Train one student, whose hints are true with this chance.
        advice: The teacher's "best" action, or one "sampled" from its policy.
        priorities: In the meadow, each reward's weight: a dictionary, or "apple=1,water=0.2".
        start_from: Begin with this agent's weights.
        learning_rate: Adam's, at the start.
        filters: "corner" or "free".
        augment: Small students, which learn under random harmless changes.
        shortcut: A natural shortcut in place of hints.
        bfloat16: Convolutions in bfloat16.
        snapshots: How many agents to keep from along the way.
        episodes: Games to measure for the card.
        device: The torch device.
        progress: Called with `(task, done, total)`.

    Returns:
        Each folder written, with its card.

    Example:
        >>> cards = rightreason.train("minigrid", "pair", shortcut="place", steps=64, episodes=0)
        >>> [card.role for card in cards.values()]
        ['overfit', 'control']
    """
    out, plain_name = Path(out), game.strip().lower()
    if steps is None:
        steps = MINIGRID_STEPS if plain_name == errand.NAME else USUAL_STEPS
    if priorities and plain_name != meadow.NAME:
        raise UserError("--priorities go only with the game meadow.")
    if plain_name in (meadow.NAME, errand.NAME):
        is_meadow = plain_name == meadow.NAME
        atari_only = (teacher, cue, reliability, advice, start_from, filters, snapshots or None)
        usual = (algorithm, network or "lstm", device) == ("distil", "lstm", "cpu")
        is_unusual = not usual or bfloat16 or augment or (is_meadow and shortcut)
        if is_unusual or any(option is not None for option in atari_only):
            raise UserError(
                f"{plain_name} takes only --{'priorities' if is_meadow else 'shortcut'}, --steps, "
                "--seed, --learning-rate, --name and --episodes. Leave the other options out."
            )
        chosen: dict[str, Any] = {"steps": steps, "seed": seed}
        chosen |= {} if learning_rate is None else {"learning_rate": learning_rate}
        if not is_meadow:
            return train_errands(shortcut, Imitation(**chosen), out, name, episodes, progress)
        weights_given = read_priorities(priorities) if isinstance(priorities, str) else priorities
        q_learning = QLearning(**chosen, priorities=dict(weights_given or {}))
        return {out: train_meadow(q_learning, out, name, episodes, progress)}
    rules = find_game(game)
    augment = augment or shortcut is not None
    network = network or ("four-frame" if augment else "lstm")
    is_fresh_student = algorithm == "distil" and not (start_from or augment)
    filters = filters or ("corner" if is_fresh_student else "free")
    choices = (algorithm, DEFAULTS), (network, NETWORKS), (filters, FILTERS), (advice, ADVICE)
    for word, known in choices:
        if word is not None and word not in known:
            raise UserError(f"Cannot train with '{word}'. {did_you_mean(word, known)}")
    if algorithm != "distil" and (teacher or cue or advice or reliability is not None):
        raise UserError(
            "A teacher, advice, a cue and a reliability go only with --algorithm distil."
        )
    if augment and (
        (algorithm, network, filters) != ("distil", "four-frame", "free") or start_from
    ):
        raise UserError(
            "--augment distils into a new, small four-frame network. Leave out --algorithm, "
            "--network, --filters and --start-from."
        )
    if shortcut and (rules.rom, shortcut) != ("pong", "opponent"):
        raise UserError("In Atari the one natural shortcut is: pong --shortcut opponent.")
    if shortcut and (cue or reliability is not None):
        raise UserError("A natural shortcut has no hints. Leave out the cue and --reliability.")
    check_device(device)
    settings = settings_for(
        algorithm,
        steps=steps,
        seed=seed,
        learning_rate=learning_rate,
        reliability=reliability,
        corner_filters=filters == "corner",
        bfloat16=bfloat16,
        augment=augment,
        ignored=tuple(unneeded(rules).values()) if augment else (),
    )
    start = load_agent(start_from) if start_from else None
    preprocessing = (
        whole_screen(FOUR_FRAMES, rules) if network == "four-frame" else single_frame(rules)
    )
    card = AgentCard.model_validate(
        {
            "name": name or usual_name(rules.rom, algorithm, seed),
            "game": rules.rom,
            "role": "expert",
            "architecture": network,
            "preprocessing": start.card.preprocessing if start else preprocessing,
            "description": f"Learnt from pixels and reward with {algorithm.upper()}.",
        }
    )
    if start and (start.card.game, start.card.architecture) != (rules.rom, network):
        raise UserError(
            f"--start-from needs the '{network}' network for {rules.rom}, and {start.card.name} "
            f"is '{start.card.architecture}' for {start.card.game}."
        )
    runs = {out: (card, settings)}
    tutor = None
    if algorithm == "distil":
        tutor = teacher_for(rules, teacher, prefer_script=augment)
        card = student_of(tutor, card, cue or Cue(), advice or "best")
        shares = [1.0, 0.0] if reliability is None else [reliability]
        runs = {}
        for share in shares:
            student = in_role(card, share, name, seed, paired=reliability is None)
            folder = out / student.role if reliability is None else out
            runs[folder] = student, settings.model_copy(update={"reliability": share})
            if shortcut:
                runs[folder] = without_hints(*runs[folder], card.description)
        check_cue_is_seen(card, settings)

    command = command_line(
        rules.rom,
        algorithm=algorithm,
        network=network,
        filters=filters,
        steps=steps,
        seed=seed,
        name=name,
        teacher=tutor and tutor.card.name,
        **{f"cue_{key}": value for key, value in (None if shortcut else card.cue) or ()},
        reliability=reliability,
        advice=advice,
        start_from=start and start.card.name,
        learning_rate=settings.learning_rate,
        augment=augment or None,
        shortcut=shortcut,
        bfloat16=bfloat16 or None,
        snapshots=snapshots or None,
    )
    training = Training(command=command, algorithm=algorithm, seed=seed, steps=steps)
    for folder in runs:
        if (folder / CARD_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
            raise UserError(f"{folder} already holds an agent. Choose another --out.")
    cards = {}
    for folder, (card, settings) in runs.items():
        origin = _origin(start.card) if start else ""
        card = card.model_copy(
            update={"training": training, "description": card.description + origin}
        )
        weights = new_network(card, tutor, settings)
        if start and isinstance(start.network, ConvNetwork):
            weights.load_state_dict(start.network.state_dict())
        agent = Agent(card, weights, tutor)
        learn(agent, settings, folder, snapshots, device, progress)
        cards[folder] = finish(agent, folder, episodes, progress, SHORT_GAME if augment else None)
    return cards


def _origin(start: AgentCard) -> str:
    made_by = f", made by: {start.training.command}" if start.training else "."
    return f" Started from the weights of {start.name}{made_by}"
