"""`deploy`: one folder that holds all that a bare Linux server needs to field a study."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rightreason.app.deploy.address import Address
from rightreason.app.deploy.requirements import pinned_libraries
from rightreason.app.deploy.wheel import WHEELS, write_wheel
from rightreason.app.survey.assets import FOR_EVER, MEDIA_TYPES
from rightreason.app.survey.clips import FOR_A_DAY
from rightreason.app.survey.server import load_rendered
from rightreason.db.connection.engines import DEFAULT_FILE, VARIABLE
from rightreason.study.errors import UserError
from rightreason.study.files import replacing, write_text
from rightreason.study.load import STUDY_FILE, text_files
from rightreason.study.manifest import CLIPS, Manifest, manifest_path
from rightreason.study.progress import Progress, silent

TRIAL_PORT = 8443
_FILE_LIST = "study-files.txt"
_WRITTEN = (
    *("README.md", "install.sh", "rightreason.sh", "rightreason.service"),
    *("compose.yaml", "Dockerfile"),
)

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["quoted"] = shlex.quote


@dataclass(frozen=True, slots=True)
class Deployment:
    folder: Path
    host: str
    link: str
    """Where the study will be, with ID in the place of any recruiter's id."""
    size: int
    """Of what must be copied to the server, in bytes."""
    warnings: tuple[str, ...]


def deploy(folder: Path, domain: str, out: Path, *, progress: Progress = silent) -> Deployment:
    """Write a rendered study, and what installs it on a server. It contacts nothing.

    The study's sources and its answers are left out.

    Args:
        folder: The study's folder.
        domain: The server's name.
        out: A new or empty folder, or an earlier deployment, whose own files are replaced.
        progress: Called with `(task, done, total)`.

    Returns:
        Its `folder`, `host`, entry `link`, `size` in bytes, and `warnings`.

    Example:
        >>> rightreason.deploy("my-study", "study.example.org", "bundle").host
        'study.example.org'
    """
    folder, out, address = Path(folder), Path(out), Address.parse(domain)
    study, manifest = load_rendered(folder)
    names, libraries = _study_files(folder, manifest), pinned_libraries()
    _check_destination(folder, out)

    # First, so that a run that was interrupted is known for ours.
    write_text(out / _FILE_LIST, "".join(f"{name}\n" for name in names))
    for done, name in enumerate(names, 1):
        with replacing(out / "study" / name) as partial:
            shutil.copyfile(folder / name, partial)
        progress("Copying the study", done, len(names))
    wheel = write_wheel(out)
    for earlier in set(out.glob(WHEELS)) - {wheel}:
        earlier.unlink()
    write_text(out / "requirements.txt", "\n".join([*libraries, f"./{wheel.name}", ""]))
    _write_templates(out, address, folder.resolve().name)

    parameter = study.recruiter.parameter
    return Deployment(
        folder=out,
        host=address.host,
        link=address.url + (f"?{parameter}=ID" if parameter else ""),
        size=sum(path.stat().st_size for path in (wheel, *(folder / name for name in names))),
        warnings=_warnings(folder, study.recruiter.kind),
    )


def _study_files(folder: Path, manifest: Manifest) -> list[str]:
    clips = (folder / CLIPS / name for name in manifest.clips)
    names = []
    for path in (*clips, manifest_path(folder), *text_files(folder), folder / STUDY_FILE):
        name = Path(os.path.normpath(path.relative_to(folder))) if folder in path.parents else None
        if name is None or name.parts[0] == "..":
            raise UserError(
                f"{STUDY_FILE} names {path}, which is outside the study's folder. Copy it into "
                f"{folder}, and name it by its path from there."
            )
        names.append(name.as_posix())
    return list(dict.fromkeys(names))


def _check_destination(folder: Path, out: Path) -> None:
    if (out / "study").resolve() == folder.resolve():
        raise UserError(f"{folder} would be copied onto itself. Give --out another folder.")
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / _FILE_LIST).exists()):
        raise UserError(f"{out} holds other files. Give --out a new or empty folder.")


def _write_templates(out: Path, address: Address, name: str) -> None:
    values = {
        "address": address,
        "name": name,
        "folder": out.resolve().name,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "trial_port": (address.local and address.port) or TRIAL_PORT,
        "media_types": MEDIA_TYPES,
        "for_ever": FOR_EVER,
        "for_a_day": FOR_A_DAY,
    }
    for file in _WRITTEN:
        write_text(out / file, _templates.get_template(file).render(values))
    (out / "install.sh").chmod(0o755)
    trial_host = address.host if address.local else "localhost"
    sites = {
        "Caddyfile": (address.url.rstrip("/"), address.local),
        "Caddyfile.trial": (f"https://{trial_host}:{{$RIGHTREASON_PORT}}", True),
    }
    caddyfile = _templates.get_template("Caddyfile")
    for file, (site, local) in sites.items():
        write_text(out / file, caddyfile.render(values, site=site, local=local))


def _warnings(folder: Path, recruiter: str) -> tuple[str, ...]:
    warnings = []
    if (folder / DEFAULT_FILE).exists():
        warnings.append(f"{folder / DEFAULT_FILE} stays here. The server keeps its own answers.")
    if os.environ.get(VARIABLE):
        warnings.append(f"The server does not get {VARIABLE}. It keeps its own answers.")
    if recruiter == "classroom":
        warnings.append("Classroom links live in the database, so run `links` on the server.")
    return tuple(warnings)
