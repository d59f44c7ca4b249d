"""The gallery's text. gallery.py makes its pictures."""

from generators.markup import prose
from rightreason.study.templates import template_description, template_names

ALT_TEXTS = {
    "controlled": "Two drivers on a road, each plain, with saliency and with sham saliency.",
    "counterfactuals": "Two drivers, each without and with an edited road under its own.",
    "critical-states": "Columns of states of two robots in a meadow, with an arrow for each move.",
    "demonstration": "An agent in a grid room, plain, with saliency and with sham saliency.",
    "disagreements": "Two robots in a meadow, in their highlights and where they disagree.",
    "methods": "Two drivers, each under three saliency methods and under a sham.",
    "next-action": "A robot in a meadow, plain, with rings of saliency and with reward bars.",
    "own-agent": "Two carts that balance a pole, each plain and with bars of saliency.",
    "prediction": "One driver on a road, plain, with saliency and with sham saliency.",
    "probing": "An agent in a crowded grid room, in three views and in four changed rooms.",
    "reliance": "A robot in a meadow before a move, without and with bars of expected reward.",
    "replication": "Two Breakout agents, each plain and with saliency.",
    "reward-bars": "A robot in a meadow, in summaries without and with reward bars.",
    "shortcuts": "Two agents in grid rooms, each plain, with saliency and with sham saliency.",
    "summaries": "Two robots in a meadow, in summaries without and with rings of saliency.",
    "takeover": "A car that nears obstacles, plain, with saliency and with sham saliency.",
}
KINDS = {
    "saliency": ("saliency.md", "A glow lies on what most affects the agent's move."),
    "summary": ("summaries.md", "The clip shows chosen moments in place of one stretch of play."),
    "action-values": ("explanations.md", "Bars show the reward that each action should bring."),
    "counterfactual": ("explanations.md", "An edited state changes the agent's move."),
    "outcomes": ("explanations.md", "The game goes on after the action, and after another."),
    "examples": ("explanations.md", "The agent plays in the most similar states of other games."),
    "own": ("explanations.md", "Your own function draws on the game, here an arrow for the move."),
}


def gallery_part() -> str:
    parts = ["## Templates"]
    for name in template_names():
        picture = f"![{ALT_TEXTS[name]}](gallery/{name}.webp)"
        parts += [f"### `{name}`", prose(template_description(name)), picture]
    parts.append("## Kinds of view")
    for kind, (page, shows) in KINDS.items():
        picture = f"![{shows}](gallery/view-{kind}.webp)"
        parts += [f'### `kind = "{kind}"`', f"{shows} [Read more](reference/{page}).", picture]
    return "\n\n".join(parts)
