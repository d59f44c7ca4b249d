"""A researcher's own videos and images, made playable in any browser and stripped of metadata."""

import io
import subprocess
import tempfile
from pathlib import Path

from moviepy.config import FFMPEG_BINARY
from moviepy.video.io.ffmpeg_reader import ffmpeg_parse_infos
from PIL import Image, ImageOps

from rightreason.stimuli.render.shelf import Made, thumbnail
from rightreason.study.errors import UserError

MOST_SECONDS = 600
MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1920
# Never larger than the source, with square pixels, and even, as yuv420p needs.
FIT = (
    f"scale=iw*sar:ih,scale='min(iw,{LONGEST_SIDE})':'min(ih,{LONGEST_SIDE})'"
    ":force_original_aspect_ratio=decrease:force_divisible_by=2,setsar=1"
)


def convert_image(source: Path) -> Made:
    try:
        with Image.open(source) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError:
        raise UserError(f"{source} has over {MOST_PIXELS:,} pixels. Save a smaller copy.") from None
    except (OSError, ValueError, SyntaxError):
        raise UserError(f"{source} is cut short, or is no image. Export it again.") from None
    if upright.mode.startswith("I"):
        upright = upright.point(lambda level: level / 257)  # 16-bit grey would clip to white.
    # On white, so that a transparent figure looks the same in the light and the dark theme.
    image = Image.new("RGB", upright.size, "white")
    image.paste(layer := upright.convert("RGBA"), mask=layer)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    photograph = source.suffix.lower() in (".jpg", ".jpeg")
    content = io.BytesIO()
    image.save(content, "JPEG" if photograph else "PNG", quality=95)
    suffix = ".jpg" if photograph else ".png"
    return Made(content.getvalue(), suffix, image.width, image.height, 0, thumbnail(image))


def convert_video(source: Path) -> Made:
    too_long = UserError(f"{source} is longer than {MOST_SECONDS} seconds. Cut it.")
    with tempfile.TemporaryDirectory() as scratch:
        video, still, excess = (Path(scratch) / name for name in ("clip.mp4", "still.png", "rest"))
        reading = (
            "-protocol_whitelist",
            "file",
            "-max_pixels",
            MOST_PIXELS,
            "-i",
            source.resolve(),
        )
        # Copying a frame from past the limit finds all but a slight excess, without decoding.
        _ffmpeg(source, *reading, "-map", "0:v:0", "-c", "copy", "-copyinkf", "-ss", MOST_SECONDS,
                "-frames:v", 1, "-f", "rawvideo", excess)  # fmt: skip
        if excess.stat().st_size:
            raise too_long
        _ffmpeg(
            source,
            *(*reading, "-t", MOST_SECONDS + 1),
            *("-map", "0:v:0", "-map_metadata", -1, "-map_chapters", -1, "-vf", FIT),
            *("-c:v", "libx264", "-crf", 18, "-preset", "veryfast", "-pix_fmt", "yuv420p"),
            *("-threads", 4, "-fflags", "+bitexact", "-movflags", "+faststart", video),
        )
        seconds = ffmpeg_parse_infos(str(video))["duration"]
        if seconds > MOST_SECONDS:
            raise too_long
        _ffmpeg(source, "-i", video, "-vf", f"select='gte(t,{seconds / 2})+not(n)'",
                "-fps_mode", "passthrough", "-frames:v", 2, "-update", 1, still)  # fmt: skip
        with Image.open(still) as image:
            width, height = image.size
            return Made(video.read_bytes(), ".mp4", width, height, seconds, thumbnail(image))


def _ffmpeg(source: Path, *arguments: object) -> None:
    command = [FFMPEG_BINARY, "-nostdin", "-v", "error", "-xerror", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode or result.stderr.strip():
        cause = (result.stderr.strip().splitlines() or ["it stopped"])[0].split("] ")[-1][:200]
        raise UserError(
            f"{source} is cut short, or is no video (ffmpeg: {cause}). Export it again as MP4."
        )
