"""`--help`, with the commands in the order of the work."""

from typing import Any

from typer.core import TyperGroup

STAGES = {
    "Start": "demo",
    "Bring agents and look at them": "agents explain summarize explore compare audit edits paper",
    "Make a study": "init check schema render screen preview",
    "Plan it": "power simulate freeze",
    "Go live": "serve deploy doctor prolific links",
    "Run it": "status monitor pause close reopen unblind payments",
    "Look after the data": "import fetch backup restore withdraw rehome",
    "Read the results": "analyze export coding contrast",
}


class InStages(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return " ".join(STAGES.values()).split()

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for stage, names in STAGES.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in names.split()
            ]
            with formatter.section(stage):
                formatter.write_dl(rows)
