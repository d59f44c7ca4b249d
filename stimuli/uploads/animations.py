"""GIF, APNG, WebP and AVIF animations, as videos that last and move as they do in a browser."""

import io
import tempfile
from collections.abc import Iterator
from itertools import accumulate, chain, repeat
from pathlib import Path

from PIL import Image, ImageSequence

from rightreason.stimuli.uploads.encoding import FROM_RGB, encode, ffmpeg, reading, steady_rate
from rightreason.stimuli.uploads.formats import MOST_SECONDS, Say, check_seconds
from rightreason.stimuli.uploads.gif import gif_frames
from rightreason.stimuli.uploads.pixels import as_shown
from rightreason.stimuli.video.clip import EncodedClip

# Browsers show a frame that asks for less than the first of these for the second.
SHORTEST_MS, INSTEAD_MS = 11, 100
WEBP_FLAGS, WEBP_ALPHA = 20, 0x10


def convert_animation(source: Path, opened: Image.Image, say: Say) -> EncodedClip:
    delays = _delays(source, opened, say)
    plays = _plays(opened, sum(delays), say)
    times = [0.0, *accumulate(delays * plays)]
    rate = steady_rate(times, say)
    edges = [round(time * rate) for time in times]

    def shown() -> Iterator[Image.Image]:
        for _ in range(plays):
            yield from (as_shown(frame, say) for frame in _frames(source, opened))

    frames = shown()
    first = next(frames)
    held = (
        repeat(frame.tobytes(), end - start)
        for frame, start, end in zip(chain([first], frames), edges[:-1], edges[1:], strict=True)
    )
    raw = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{first.width}x{first.height}", "-r", rate
    pixels = chain.from_iterable(held)
    return encode(source, (*raw, "-i", "pipe:"), [FROM_RGB], rate, times[-1], pixels)


def _delays(source: Path, opened: Image.Image, say: Say) -> list[float]:
    """Each frame's seconds."""
    delays, seconds = [], 0.0
    # An APNG may begin with a still for programs that cannot animate.
    for number in range(bool(opened.info.get("default_image")), getattr(opened, "n_frames", 1)):
        opened.seek(number)
        opened.load()
        asked = opened.info.get("duration") or 0
        if asked < SHORTEST_MS:
            say(f"has frames of 10 ms or less. Each lasts {INSTEAD_MS} ms, as in a browser.")
        delays.append((INSTEAD_MS if asked < SHORTEST_MS else asked) / 1000)
        check_seconds(source, seconds := seconds + delays[-1])
    return delays


def _plays(opened: Image.Image, seconds: float, say: Say) -> int:
    opened.seek(0)
    plays: int = opened.info.get("loop", 0)
    if opened.format == "GIF" and (plays or "loop" not in opened.info):
        plays += 1  # A GIF counts its repeats, and the others their plays.
    if not plays or plays * seconds > MOST_SECONDS:
        say(f"is an animation that a browser may repeat. Its clip plays once, for {seconds:g} s.")
        return 1
    if plays > 1:
        say(f"asks to be played {plays} times, so its clip lasts {plays * seconds:g} s.")
    return plays


def _frames(source: Path, opened: Image.Image) -> Iterator[Image.Image]:
    if opened.format == "GIF":
        yield from gif_frames(source)
    elif opened.format == "PNG":
        # Pillow blends half-transparent frames wrongly.
        with tempfile.TemporaryDirectory() as scratch:
            each = "-fps_mode", "passthrough", "-pix_fmt", "rgba", "-compression_level", 1
            ffmpeg(source, "-f", "apng", *reading(source), *each, Path(scratch) / "%06d.png")
            for path in sorted(Path(scratch).iterdir()):
                with Image.open(path) as frame:
                    yield frame
    elif opened.format == "WEBP":
        # Opaque frames can leave the canvas bare, which Pillow draws black without this flag.
        content = bytearray(source.read_bytes())
        content[WEBP_FLAGS] |= WEBP_ALPHA
        yield from ImageSequence.Iterator(Image.open(io.BytesIO(content)))
    else:
        yield from ImageSequence.Iterator(opened)
