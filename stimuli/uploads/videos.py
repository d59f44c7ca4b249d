"""A video's length, transparency and colours, kept through its conversion."""

import re
import tempfile
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

from rightreason.stimuli.uploads.encoding import (
    FROM_RGB,
    encode,
    ffmpeg,
    no_video,
    reading,
    steady_rate,
)
from rightreason.stimuli.uploads.formats import MOST_SECONDS, Say, check_seconds, say_shrunk
from rightreason.stimuli.video.clip import EncodedClip

WITH_ALPHA = r", (yuva|ayuv|vuya|uyva|rgba|bgra|argb|abgr|gbrap|ya\d|pal8)"
IN_RGB = r", (0?rgb|0?bgr|gbr)"
HIGH_RANGE = "smpte2084|arib-std-b67"
# ffmpeg's own decoders of these pass over the alpha channel.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
ON_WHITE = (
    "format=rgba,split[under][over];[under]lutrgb=255:255:255:255[white];"
    "[white][over]overlay=format=rgb,format=rgb24"
)
TO_USUAL_RANGE = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0,"
    "zscale=t=iec61966-2-1,format=gbrp"
)
NO_TIME = -(2**63)
TO_DISCARD = r"F=0x\w*[4-7C-F]\b"
SOUND_OVERHANG = 0.15
"""Seconds by which encoders pad a sound track."""


def convert_video(source: Path, say: Say) -> EncodedClip:
    with tempfile.TemporaryDirectory() as scratch:
        # A list of the packets gives every frame's time, without decoding any.
        listing = Path(scratch) / "packets"
        copying = "-map", "0:V:0", "-map", "0:a:0?", "-c", "copy", "-t", 10 * MOST_SECONDS
        said = ffmpeg(
            source, *reading(source), *copying, "-f", "framecrc", listing, describing=True
        )
        pictures, sound = _packets(listing)
    described = re.search(r"^ +Stream #0:.*: Video: (\w+)(?!.*attached pic).*", said, re.MULTILINE)
    if not pictures or not described:
        raise no_video(source, "it holds no frame")
    starts = sorted({start for start, _ in pictures})
    end = max(pictures)[1]
    if end <= starts[-1]:  # The file does not say how long its last frame lasts.
        end = starts[-1] + (starts[-1] - starts[-2] if len(starts) > 1 else 0.1)
    rate, seconds = steady_rate([*starts, end], say), end
    if sound:
        say("has a sound track, which was left out: clips are silent.")
        if max(sound)[1] > end + SOUND_OVERHANG:
            seconds = max(sound)[1]
    if starts[0] < SOUND_OVERHANG:
        seconds -= starts[0]
    check_seconds(source, seconds)

    stream, inputs = described[0], reading(source)
    filters = ["setpts=PTS-STARTPTS"] if starts[0] < SOUND_OVERHANG else []
    if size := re.search(r", (\d+)x(\d+)", stream):
        say_shrunk(int(size[1]), int(size[2]), say)
    beside = described[1] in ALPHA_DECODERS and re.search(r"(?i)alpha_mode *: 1", said)
    if beside:
        inputs = "-c:v", ALPHA_DECODERS[described[1]], *inputs
    if beside or re.search(WITH_ALPHA, stream):
        say("can hold transparency. Whatever is transparent now lies on white.")
        filters += [ON_WHITE, FROM_RGB]
    elif re.search(HIGH_RANGE, stream):
        say("is HDR video. It was brought to the range of an ordinary screen.")
        filters += [TO_USUAL_RANGE, FROM_RGB]
    elif re.search(IN_RGB, stream):
        filters += [FROM_RGB]
    return encode(source, inputs, filters, rate, seconds)


def _packets(listing: Path) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
    """When each packet of the pictures, and of the sound, starts and ends."""
    units, packets = {}, defaultdict(list)
    with listing.open(encoding="utf-8") as lines:
        for line in lines:
            if unit := re.match(r"#tb (\d): (\S+)", line):
                units[int(unit[1])] = float(Fraction(unit[2]))
            # A trimmed file keeps frames that only serve to decode others, and flags them.
            elif line[0] != "#" and not re.search(TO_DISCARD, line):
                stream, *times = map(int, line.split(",")[:4])
                packets[stream].append(times)

    def spans(stream: int) -> list[tuple[float, float]]:
        timings, unit = packets[stream], units.get(stream, 0)
        if any(shown == NO_TIME for _, shown, _ in timings):  # MPEG and AVI give only the order.
            timings = [[decoded, decoded - timings[0][0], lasts] for decoded, _, lasts in timings]
        return [(shown * unit, (shown + lasts) * unit) for _, shown, lasts in timings if shown >= 0]

    return spans(0), spans(1)
