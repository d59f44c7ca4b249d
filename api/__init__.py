"""Studies of whether explanations show people when an RL agent wins for the wrong reason.

The public names are all here. Each is imported when it is first used.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "UserError": "study.errors",
    "init_study": "study.templates",
    "load_study": "study.load",
    "study_schema": "study.schema",
    "load_manifest": "study.manifest",
    "check_study": "stimuli.render",
    "render_study": "stimuli.render",
    "screen": "app.screening",
    "build_demo": "app.demo",
    "serve": "app.survey.server",
    "preview": "app.survey.preview",
    "deploy": "app.deploy.bundle",
    "doctor": "app.deploy.doctor",
    "monitor": "app.monitor.server",
    "simulate": "app.field.simulation",
    "set_state": "app.field.steering",
    "unblind": "app.field.steering",
    "classroom_links": "app.field.links",
    "payments": "app.field.payments",
    "draft": "app.prolific.recruiting",
    "publish": "app.prolific.recruiting",
    "pause": "app.prolific.recruiting",
    "set_places": "app.prolific.recruiting",
    "settle": "app.prolific.settling",
    "status": "db.overview",
    "backup": "db.backups",
    "restore": "db.backups",
    "withdraw": "db.withdrawal",
    "power": "analysis.planning.power",
    "freeze": "analysis.planning.freeze",
    "analyze": "analysis.analyze",
    "export": "analysis.export",
    "interim_decision": "analysis.results.interim",
    "write_coding_sheet": "analysis.coding",
    "read_coding_sheets": "analysis.coding",
    "contrast": "analysis.contrast",
    "load_dataset": "analysis.dataset",
    "list_agents": "stimuli.agents.card",
    "load_agent": "stimuli.agents.agent",
    "Agent": "stimuli.agents.agent",
    "evaluate": "stimuli.agents.evaluation",
    "import_agent": "stimuli.agents.importing",
    "train": "stimuli.training.train",
    "Policy": "stimuli.agents.policy",
    "Output": "stimuli.agents.policy",
    "Preprocessing": "stimuli.games.preprocessing",
    "Cue": "stimuli.games.cues",
    "Episode": "stimuli.agents.episode",
    "explain": "stimuli.explain.rollout",
    "Rollout": "stimuli.explain.rollout",
    "strong_agents": "stimuli.explain.attention",
    "weak_agents": "stimuli.explain.attention",
    "learning": "stimuli.explain.attention",
    "Showing": "stimuli.explain.attention",
    "summarize": "stimuli.summarizing",
    "memory_experiment": "app.memory_experiment",
    "find_method": "stimuli.saliency.catalogue",
    "SaliencyMethod": "stimuli.saliency.method",
    "on_screen": "stimuli.saliency.placement",
    "audit": "app.audit",
    "intervene": "stimuli.audit.branches",
    "Scene": "stimuli.audit.scene",
    "Refused": "stimuli.audit.scene",
    "compare": "app.comparing",
    "explore": "app.explorer.server",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]
