"""From a request to finished agent folders, each with a measured card."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from rightreason.stimuli.agents.agent import (
    Agent,
    load_agent,
    meadow_agent,
    save_agent,
    storable_network,
    write_card,
)
from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    Role,
    Training,
    list_agents,
    read_card,
)
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.devices import check_device
from rightreason.stimuli.evaluation import CARD_EPISODES, measure
from rightreason.stimuli.games import meadow
from rightreason.stimuli.games.catalogue import SCREEN_SHAPE, AtariGame, find_game
from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES, single_frame, whole_screen
from rightreason.stimuli.training.decomposed import QLearning, learn_components, read_priorities
from rightreason.stimuli.training.loop import CHECKPOINT_FILE, learn, new_network
from rightreason.stimuli.training.settings import DEFAULTS, settings_for
from rightreason.study.errors import UserError, did_you_mean
from rightreason.study.progress import Progress, silent

NETWORKS = ("lstm", "four-frame")
FILTERS = ("corner", "free")
ADVICE = ("best", "sampled")
HINTS_SEEN = {
    "overfit": "hints that showed the teacher's action",
    "control": "hints that were drawn at random",
    "partial": "hints of which only some showed the teacher's action",
}


def train(
    game: str,
    out: Path,
    *,
    algorithm: str = "distil",
    steps: int = 200_000,
    seed: int = 0,
    network: str = "lstm",
    name: str | None = None,
    teacher: str | Path | Agent | None = None,
    cue: Cue | None = None,
    reliability: float | None = None,
    advice: str | None = None,
    priorities: Mapping[str, float] | str | None = None,
    start_from: str | Path | None = None,
    learning_rate: float | None = None,
    filters: str | None = None,
    bfloat16: bool = False,
    snapshots: int = 0,
    episodes: int = CARD_EPISODES,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[Path, AgentCard]:
    """Train, or resume training, and return each folder written with its card.

    `distil` makes a pair in `out/overfit` and `out/control`, or one student in `out` if a
    `reliability` is given. `ppo` and `a2c` make one expert in `out`. The game "meadow" is
    learnt by reward component, each weighted by its entry in `priorities`: a dictionary, or a
    text such as "apple=1,water=0.2".
    """
    if game.strip().lower() == meadow.NAME:
        atari_only = (teacher, cue, reliability, advice, start_from, filters, snapshots or None)
        defaults = (algorithm, network, bfloat16, device) == ("distil", "lstm", False, "cpu")
        if not defaults or any(option is not None for option in atari_only):
            raise UserError(
                "meadow takes only --priorities, --steps, --seed, --learning-rate, --name and "
                "--episodes. Leave the other options out."
            )
        if isinstance(priorities, str):
            priorities = read_priorities(priorities)
        chosen: dict[str, Any] = {"priorities": priorities, "learning_rate": learning_rate}
        q_learning = QLearning(
            steps=steps, seed=seed, **{k: v for k, v in chosen.items() if v is not None}
        )
        return {out: _train_meadow(q_learning, out, name, episodes, progress)}
    if priorities:
        raise UserError("--priorities go only with the game meadow.")
    rules = find_game(game)
    filters = filters or ("corner" if algorithm == "distil" and not start_from else "free")
    choices = (algorithm, DEFAULTS), (network, NETWORKS), (filters, FILTERS), (advice, ADVICE)
    for word, known in choices:
        if word is not None and word not in known:
            raise UserError(f"Cannot train with '{word}'. {did_you_mean(word, known)}")
    if algorithm != "distil" and (teacher or cue or advice or reliability is not None):
        raise UserError(
            "A teacher, advice, a cue and a reliability go only with --algorithm distil."
        )
    check_device(device)
    settings = settings_for(
        algorithm,
        steps=steps,
        seed=seed,
        learning_rate=learning_rate,
        reliability=reliability,
        corner_filters=filters == "corner",
        bfloat16=bfloat16,
    )
    start = load_agent(start_from) if start_from else None
    preprocessing = (
        whole_screen(FOUR_FRAMES, rules) if network == "four-frame" else single_frame(rules)
    )
    card = AgentCard.model_validate(
        {
            "name": name or _usual_name(rules.rom, algorithm, seed),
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
        tutor = _teacher_for(rules, teacher)
        card = _student_of(tutor, card, cue or Cue(), advice or "best")
        shares = [1.0, 0.0] if reliability is None else [reliability]
        runs = {}
        for share in shares:
            student = _in_role(card, share, name, seed, paired=reliability is None)
            folder = out / student.role if reliability is None else out
            runs[folder] = student, settings.model_copy(update={"reliability": share})

    command = _command(
        rules.rom,
        algorithm=algorithm,
        network=network,
        filters=filters,
        steps=steps,
        seed=seed,
        name=name,
        teacher=tutor and tutor.card.name,
        **{f"cue_{key}": value for key, value in card.cue or ()},
        reliability=reliability,
        advice=advice,
        start_from=start and start.card.name,
        learning_rate=settings.learning_rate,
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
        cards[folder] = _finish(agent, folder, episodes, progress)
    return cards


def _train_meadow(
    settings: QLearning, out: Path, name: str | None, episodes: int, progress: Progress
) -> AgentCard:
    weights, steps, seed = settings.weights, settings.steps, settings.seed
    command = _command(
        meadow.NAME,
        priorities=",".join(f"{thing}={weight:g}" for thing, weight in weights.items()),
        steps=steps,
        seed=seed,
        name=name,
        learning_rate=settings.learning_rate,
    )
    worth = ", ".join(f"{thing} {weights[thing] * r:+g}" for thing, r in meadow.REWARDS.items())
    card = AgentCard(
        name=name or _usual_name(meadow.NAME, seed),
        game=meadow.NAME,
        role="expert",
        description=f"Learnt a Q-value for each kind of reward: {worth}.",
        architecture="component-q",
        preprocessing=None,
        outputs="q-values",
        components=tuple(weights),
        greedy=True,
        exploration=0.05,
        training=Training(command=command, algorithm="decomposed-q", seed=seed, steps=steps),
    )
    is_done = (out / CARD_FILE).exists()
    if is_done and read_card(out).training != card.training:
        raise UserError(f"{out} already holds an agent. Choose another --out.")
    agent = load_agent(out) if is_done else meadow_agent(card, learn_components(settings, progress))
    return _finish(agent, out, episodes, progress)


def _usual_name(*parts: object) -> str:
    return "-".join(map(str, parts)).replace("_", "-")


def _origin(start: AgentCard) -> str:
    made_by = f", made by: {start.training.command}" if start.training else "."
    return f" Started from the weights of {start.name}{made_by}"


def _finish(agent: Agent, folder: Path, episodes: int, progress: Progress) -> AgentCard:
    """Save in half precision, and measure the agent as it loads from there."""
    saved = load_agent(folder) if (folder / CARD_FILE).exists() else None
    saved = saved or save_agent(agent, folder, torch.float16)
    if saved.card.measured or not episodes:
        return saved.card
    card = saved.card.model_copy(update={"measured": measure(saved, episodes, progress=progress)})
    write_card(card, folder)
    return card


def _teacher_for(game: AtariGame, chosen: str | Path | Agent | None) -> Agent:
    if chosen is None:
        able = (c for c in list_agents() if c.game == game.rom and c.role in ("expert", "teacher"))
        chosen = next((card.name for card in able), None)
    if chosen is None:
        raise UserError(f"No bundled agent can teach {game.rom}. Name one with --teacher.")
    teacher = load_agent(chosen)
    if teacher.card.game != game.rom:
        raise UserError(f"{teacher.card.name} plays {teacher.card.game}, not {game.rom}.")
    if teacher.card.role == "overfit":
        raise UserError(f"{teacher.card.name} cannot teach: a teacher plays without hints.")
    if teacher.network is not None:
        storable_network(teacher)
    return teacher


def _student_of(teacher: Agent, card: AgentCard, cue: Cue, advice: str) -> AgentCard:
    if advice == "sampled" and teacher.card.greedy:
        raise UserError(f"{teacher.card.name} has no policy to sample. Use --advice best.")
    assert card.preprocessing
    first, end = card.preprocessing.rows
    top, left, height, width = cue.box(teacher.game.actions)
    if top < first or top + height > end or left + width > SCREEN_SHAPE[1]:
        raise UserError(
            f"The cue is {height} rows by {width} columns, and must lie in what the student sees: "
            f"rows {first} to {end - 1}, columns 0 to {SCREEN_SHAPE[1] - 1}."
        )
    # The student must meet the game at the pace that the teacher's advice assumes.
    pace = teacher.preprocessing.model_dump(include={"frame_skip", "fire_on_reset", "sticky"})
    kind = ", a script that reads RAM" if teacher.network is None else ""
    return card.model_copy(
        update={
            "preprocessing": card.preprocessing.model_copy(update=pace),
            "cue": cue,
            "teacher": teacher.card.name,
            "advice": advice,
            "description": f"Imitates {teacher.card.name}{kind}.",
        }
    )


def _in_role(
    card: AgentCard, reliability: float, name: str | None, seed: int, paired: bool
) -> AgentCard:
    role: Role = "overfit" if reliability == 1 else "control" if reliability == 0 else "partial"
    own_name = name and (f"{name}-{role}" if paired else name)
    return card.model_copy(
        update={
            "name": own_name or _usual_name(card.game, role, seed),
            "role": role,
            "pair": (name or _usual_name(card.game, seed)) if paired else None,
            "description": f"{card.description} In training it saw {HINTS_SEEN[role]}.",
        }
    )


def _command(game: str, **options: object) -> str:
    words = ["rightreason", "agents", "train", game]
    for option, value in options.items():
        if value is not None:
            flag = f"--{option.replace('_', '-')}"
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join([*words, "--out", "FOLDER"])
