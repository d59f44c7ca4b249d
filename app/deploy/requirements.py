"""The libraries that a server needs, pinned to the versions that are installed here."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rightreason.study.errors import UserError

# What the survey, the monitor and the commands for fieldwork import.
LIBRARIES = (
    *("alembic", "babel", "jinja2", "lazy-loader", "markdown-it-py", "openpyxl", "pandas"),
    *("pydantic", "requests", "rich", "sqlalchemy", "starlette", "streamlit", "tomlkit", "typer"),
    "uvicorn",
)
# Streamlit's, for tables, charts, maps and watching files. They would add 200 MB.
_UNUSED = ("altair", "pyarrow", "pydeck", "watchdog")
_SERVER = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "extra": ""}


def pinned_libraries() -> list[str]:
    """One line for each of `LIBRARIES` and for all that they need on Linux."""
    versions: dict[str, str] = {}
    waiting = list(LIBRARIES)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name in versions or name in _UNUSED:
            continue
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise UserError(
                f"The server needs {name}, which is not installed here, so its version cannot be "
                f"pinned. Run: pip install {name}"
            ) from None
        versions[name] = installed.version
        needs = map(Requirement, installed.requires or ())
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate(_SERVER)]
    return [f"{name}=={version}" for name, version in sorted(versions.items())]
