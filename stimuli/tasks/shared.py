"""The small results that all of a user's studies share. Any of them may vanish at any time."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from rightreason.study.base import digest
from rightreason.study.files import file_sha256, write_bytes

VARIABLE = "RIGHTREASON_CACHE"
MOST_FILES = 10_000
"""Of under a kilobyte each."""
PLAYED_WITH = (
    "ale-py",
    "gymnasium",
    "minigrid",
    "numpy",
    "opencv-python-headless",
    "pillow",
    "torch",
)


@dataclass(frozen=True)
class SharedCache:
    """Where its disk is full or cannot be written, it simply holds less."""

    folder: Path
    most_files: int = MOST_FILES

    @classmethod
    def of_user(cls) -> "SharedCache":
        root = os.environ.get(VARIABLE) or platformdirs.user_cache_dir("rightreason", False)
        return cls(Path(root) / "measurements")

    def get(self, name: str) -> bytes:
        """Empty if there is none."""
        content = b""
        with suppress(OSError):
            content = self._path(name).read_bytes()
            os.utime(self._path(name))
        return content

    def put(self, name: str, content: bytes) -> None:
        with suppress(OSError):
            write_bytes(self._path(name), content)

    def trim(self) -> None:
        """Remove those that have gone unused the longest."""
        used = []
        with suppress(OSError):
            for path in self.folder.glob("*.result"):
                with suppress(OSError):
                    used.append((path.stat().st_mtime_ns, path))
        for _, path in sorted(used)[: -self.most_files]:
            with suppress(OSError):
                path.unlink()

    def _path(self, name: str) -> Path:
        return self.folder / f"{digest(_installation(), name)}.result"


@cache
def _installation() -> str:
    """Installations share the folder, and two from git may have one version number."""
    ours = Path(__file__).parents[1]
    code = [path for part in ("agents", "games", "play") for path in (ours / part).rglob("*.py")]
    return digest(sorted(map(file_sha256, code)), list(map(version, PLAYED_WITH)))
