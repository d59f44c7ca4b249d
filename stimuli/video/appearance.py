"""What a clip looks like, as named numbers, from the very file that a participant gets."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rightreason.stimuli.play.tape import Arrays

SIDE = 96
Planes = NDArray[np.float32]
"""[len(PLANES), SIDE, SIDE]"""
PLANES = ("brightness", "blue tint", "orange tint", "green tint", "magenta tint", "fine detail")
THIRDS = [
    f"{row} {column}"
    for row in ("top", "middle", "bottom")
    for column in ("left", "centre", "right")
]
STILL = 1e-4
"""A smaller change between two frames is the encoder's noise."""
_AXIS = np.linspace(-1, 1, SIDE, dtype=np.float32)


def appearance(content: bytes, suffix: str) -> Arrays:
    """The `names` and `values` of a video's or a picture's features."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch) / f"clip{suffix}").write_bytes(content)
        features = _features(map(_planes, _frames(path))) | {"file size": len(content)}
    return {"names": list(features), "values": np.array(list(features.values()), float)}


def _frames(path: Path) -> Iterator[NDArray[np.uint8]]:
    if path.suffix != ".mp4":
        with Image.open(path) as image:
            yield np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BOX))
        return
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-threads", "1", "-i", str(path)]
    command += [
        "-vf",
        f"scale={SIDE}:{SIDE}:flags=area",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdout
        while frame := ffmpeg.stdout.read(SIDE * SIDE * 3):
            yield np.frombuffer(frame, np.uint8).reshape(SIDE, SIDE, 3)


def _planes(frame: NDArray[np.uint8]) -> Planes:
    red, green, blue = np.moveaxis(frame, -1, 0).astype(np.float32, order="C") / 255
    light, cool, leafy = (red + green + blue) / 3, blue - red, green - (red + blue) / 2
    detail = abs(light - cv2.blur(light, (3, 3)))
    return np.stack([light, cool, -cool, leafy, -leafy, detail]).clip(min=0)


def _features(frames: Iterator[Planes]) -> dict[str, float]:
    before = next(frames)
    total, squares, moved = before.astype(float), before.astype(float) ** 2, np.zeros(before.shape)
    levels, steps = [before.mean((1, 2))], []
    for planes in frames:
        change, before = abs(planes - before), planes
        total += planes
        squares += planes**2
        moved += change
        levels.append(planes.mean((1, 2)))
        steps.append(change.mean((1, 2)))
    count = len(levels)
    usual, features = total / count, {"length": float(count)}
    varying = np.sqrt((squares / count - usual**2).clip(min=0))
    for at, plane in enumerate(PLANES):
        features |= _of_map(plane, usual[at]) | {f"contrast in {plane}": usual[at].std()}
        if steps:
            features |= _of_map(f"change in {plane}", varying[at])
            features[f"flicker in {plane}"] = np.std(levels, axis=0)[at]
            features[f"speed of change in {plane}"] = moved[at].sum() / (varying[at].sum() + STILL)
    if steps:
        motion = np.array(steps)[:, 0]
        features["motion"] = motion.mean()
        features["jerkiness"] = abs(np.diff(motion, prepend=motion[0])).mean() / (
            motion.mean() + STILL
        )
        features["repeated frames"] = (motion < STILL).mean()
    return features


def _of_map(name: str, amounts: NDArray[np.floating]) -> dict[str, float]:
    """How much of something there is, where, and how closely it is gathered."""
    above = (amounts - np.median(amounts)).clip(min=0)
    shares = above / (above.sum() + STILL)
    down, across = shares.sum(1), shares.sum(0)
    thirds = amounts.reshape(3, SIDE // 3, 3, SIDE // 3).mean((1, 3)).ravel()
    return {
        name: float(amounts.mean()),
        f"position of {name}, across": float(across @ _AXIS),
        f"position of {name}, down": float(down @ _AXIS),
        f"distance of {name} from the centre": float((down + across) @ _AXIS**2),
        f"concentration of {name}": float(np.log((shares**2).sum() + SIDE**-2)),
        **{f"{name}, {where}": float(each) for where, each in zip(THIRDS, thirds, strict=True)},
    }
