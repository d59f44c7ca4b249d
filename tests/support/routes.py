"""Studies in which people play a level."""

import base64
import gzip
import hashlib
import io
import json
import shutil
from pathlib import Path

from PIL import Image

from rightreason.study.base import digest
from rightreason.study.manifest import Clip
from rightreason.study.questions.level import BARRED, Level

HERE = Path(__file__).parent


def routes_study(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "routes.toml", folder / "study.toml")
    shutil.copy(HERE / "games" / "mazes.py", folder)
    return folder


def fake_level(folder, question, clips):
    """A black level that any one move ends. Its file is added to `clips`."""
    moves = [move.value for move in question.moves]
    ends = range(1, len(moves) + 1)
    rows = [[0, *ends], *([end, *[BARRED] * len(moves)] for end in ends)]
    Image.new("RGB", (16, 16)).save(sheet := io.BytesIO(), "PNG")
    tiles = {"side": 16, "sheet": base64.b64encode(sheet.getvalue()).decode(), "ground": [0]}
    document = json.dumps(tiles | {"pictures": [[]] * len(rows), "rows": rows})
    content, name = gzip.compress(document.encode(), mtime=0), f"{digest(moves)}.gz"
    (folder / "clips" / name).write_bytes(content)
    size = {"width": 16, "height": 16}
    clips[name] = Clip(sha256=hashlib.sha256(content).hexdigest(), media="document", **size)
    table = "\n".join(" ".join(map(str, row)) for row in rows)
    return Level(file=name, moves=moves, most=question.most, table=table, **size)
