"""Running ffmpeg, to make H.264 at a steady rate. Players misjudge the length of any other."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
from moviepy.config import FFMPEG_BINARY
from PIL import Image

from rightreason.stimuli.uploads.formats import LONGEST_SIDE, MOST_PIXELS, Say
from rightreason.stimuli.video.clip import EncodedClip, thumbnail
from rightreason.study.errors import UserError

# Never larger than the source, with square pixels, and even, as yuv420p needs.
FIT = (
    f"scale=iw*sar:ih,scale='min(iw,{LONGEST_SIDE})':'min(ih,{LONGEST_SIDE})'"
    ":force_original_aspect_ratio=decrease:force_divisible_by=2:out_range=tv,setsar=1"
)
# Without these tags, browsers guess the colours from the picture's size. Chromium decodes
# this matrix more exactly than BT.709's.
FROM_RGB = (
    "scale=out_color_matrix=smpte170m:out_range=tv,format=yuv444p,"
    "setparams=colorspace=smpte170m:color_primaries=bt709:color_trc=iec61966-2-1"
)
USUAL_RATES = (10, 20, 25, 30, 50)
SCREEN_RATE = 60
ROUNDING = 0.0011
"""Seconds. Many formats keep times in whole milliseconds."""


def steady_rate(times: Sequence[float], say: Say) -> Fraction:
    """Frames a second, for frames that start at `times`. The last time is their end."""
    gaps = np.diff(times)
    if np.ptp(gaps) <= ROUNDING:
        return Fraction(1 / gaps.mean()).limit_denominator(1001)
    for rate in USUAL_RATES:
        places = np.multiply(times, rate)
        if np.abs(places - places.round()).max() <= ROUNDING * rate:
            break
    else:
        rate = SCREEN_RATE * (2 if np.median(gaps) < 1 / SCREEN_RATE - ROUNDING else 1)
    if lost := len(times) - len(np.unique(np.multiply(times, rate).round())):
        say(f"lost {lost} of its {len(gaps)} frames, each shorter than 1/{rate} of a second.")
    return Fraction(rate)


def encode(
    source: Path,
    inputs: Sequence[object],
    filters: Sequence[str],
    rate: Fraction,
    seconds: float,
    piped: Iterable[bytes] = (),
) -> EncodedClip:
    frames = max(round(seconds * rate), 1)
    # The last frame stays up to the end, however long after its start that is.
    steady = f"tpad=stop=-1:stop_mode=clone,fps={rate}:start_time=0,trim=end_frame={frames}"
    with tempfile.TemporaryDirectory() as scratch:
        video, still = Path(scratch) / "clip.mp4", Path(scratch) / "still.png"
        ffmpeg(
            source,
            *(*inputs, "-map", "0:V:0", "-map_metadata", -1, "-map_chapters", -1),
            *("-vf", ",".join([*filters, FIT, steady]), "-r", rate),
            *("-c:v", "libx264", "-crf", 18, "-preset", "veryfast", "-pix_fmt", "yuv420p"),
            *("-threads", 4, "-fflags", "+bitexact", "-movflags", "+faststart", video),
            piped=piped,
        )
        ffmpeg(source, "-i", video, "-vf", f"select='eq(n,{frames // 2})'", "-frames:v", 1, still)
        with Image.open(still) as image:
            lasts = round(float(frames / rate), 3)
            return EncodedClip(
                video.read_bytes(), ".mp4", image.width, image.height, lasts, thumbnail(image)
            )


def reading(source: Path) -> tuple[object, ...]:
    return "-protocol_whitelist", "file", "-max_pixels", MOST_PIXELS, "-i", source.resolve()


def ffmpeg(
    source: Path, *arguments: object, piped: Iterable[bytes] = (), describing: bool = False
) -> str:
    """Fail at the first complaint or, if `describing`, return what ffmpeg says of its input."""
    loudness = ("-hide_banner", "-nostats") if describing else ("-v", "error", "-xerror")
    command = [FFMPEG_BINARY, "-nostdin", *loudness, *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as process,
        ):
            assert process.stdin is not None
            process.stdin.writelines(piped)
        log.seek(0)
        said = log.read().decode(errors="replace").strip()
    if process.returncode or (said and not describing):
        cause = (said.splitlines() or ["it stopped"])[-1 if describing else 0]
        raise no_video(source, f"ffmpeg: {cause.split('] ')[-1][:200]}")
    return said


def no_video(source: Path, cause: str) -> UserError:
    return UserError(f"{source} is cut short, or is no video ({cause}). Export it again as MP4.")
