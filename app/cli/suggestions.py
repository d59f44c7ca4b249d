"""What to do next, which depends on the machine that a command is typed on."""

from contextvars import ContextVar
from pathlib import Path

from rightreason.app.cli.console import out

ON_SERVER: ContextVar[bool] = ContextVar("on_server", default=False)


def suggest(here: str, *, on_server: str | None = None) -> None:
    if step := on_server if ON_SERVER.get() else here:
        out.print(f"Next: {step}")


def suggest_watching(folder: Path) -> None:
    from rightreason.db.home.record import Home

    home = Home.of(folder)
    suggest(f"watch {home.url}monitor/" if home else f'rightreason monitor "{folder}"')
