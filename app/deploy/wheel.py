"""rightreason's own code as a wheel for the server, however it is installed here.

It is not built from the sources, because an installed wheel has none to build from.
"""

import hashlib
import importlib
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from rightreason.study.files import replacing

WHEELS = "rightreason-*-py3-none-any.whl"
# An editable install maps each of these to a folder of its own.
_PACKAGES = ("", ".analysis", ".app", ".db", ".stimuli", ".study")
_WEIGHTS = "rightreason/stimuli/bundled/"
_WHEEL = "Wheel-Version: 1.0\nGenerator: rightreason\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_ENTRY_POINTS = "[console_scripts]\nrightreason = rightreason.app.deploy.command:main\n"


def write_wheel(folder: Path) -> Path:
    """The same code always gives the same file, and other code another name, which pip installs."""
    files = {name: path.read_bytes() for name, path in sorted(dict(_package_files()).items())}
    code = hashlib.sha256(_record(files).encode()).hexdigest()[:12]
    version = f"{Version(metadata.version('rightreason')).public}+server{code}"
    info = f"rightreason-{version}.dist-info"
    about = f"Metadata-Version: 2.1\nName: rightreason\nVersion: {version}\nLicense: MIT\n"
    for name, text in (("METADATA", about), ("WHEEL", _WHEEL), ("entry_points.txt", _ENTRY_POINTS)):
        files[f"{info}/{name}"] = text.encode()
    files[f"{info}/RECORD"] = f"{_record(files)}{info}/RECORD,,\n".encode()
    path = folder / WHEELS.replace("*", version)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


def _package_files() -> Iterator[tuple[str, Path]]:
    for suffix in _PACKAGES:
        package = importlib.import_module(f"rightreason{suffix}")
        if not getattr(package, "__file__", None):
            continue
        root = Path(str(package.__file__)).parent
        for path in root.rglob("*"):
            name = "/".join((*package.__name__.split("."), *path.relative_to(root).parts))
            if path.is_file() and "/__pycache__/" not in name and not name.startswith(_WEIGHTS):
                yield name, path


def _record(files: dict[str, bytes]) -> str:
    def digest(content: bytes) -> str:
        return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

    return "".join(f"{name},sha256={digest(data)},{len(data)}\n" for name, data in files.items())
