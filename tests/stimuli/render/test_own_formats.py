"""Every kind of file keeps its look and its length, with Chromium as the judge."""

import base64
import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from rightreason.stimuli.uploads.convert import convert
from rightreason.stimuli.uploads.formats import why_refused
from rightreason.study.errors import UserError
from support.studies import ffmpeg
from support.survey.browser import browser, new_page  # noqa: F401

RAMP = np.tile(np.linspace(0, 1, 64), (16, 1))
COLOURS = [(220, 30, 30), (30, 160, 60), (40, 60, 220)]
# Each returns the seconds, and at some times the colour of three places on a white page.
DRAW = """const draw = (picture) => {
  const pen = new OffscreenCanvas(96, 32).getContext("2d");
  pen.fillStyle = "white"; pen.fillRect(0, 0, 96, 32); pen.drawImage(picture, 0, 0, 96, 32);
  return [16, 48, 80].map((x) => [...pen.getImageData(x, 16, 1, 1).data].slice(0, 3));
};"""
ANIMATION = f"""async ([uri, type]) => {{ {DRAW}
  const decoder = new ImageDecoder({{data: await (await fetch(uri)).arrayBuffer(), type}});
  await decoder.tracks.ready; await decoder.completed;
  let seconds = 0; const seen = [];
  for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex++) {{
    const {{image}} = await decoder.decode({{frameIndex}});
    const lasts = image.duration > 10000 ? image.duration / 1e6 : 0.1;
    seen.push([seconds + lasts / 2, draw(image)]); seconds += lasts;
  }}
  return [seconds, seen];
}}"""
VIDEO = f"""async ([uri, times]) => {{ {DRAW}
  const video = document.createElement("video"), seen = [];
  const once = (name) => new Promise((done) => {{ video[name] = video.onerror = done; }});
  video.src = uri; await once("onloadeddata");
  const seconds = video.duration;
  const holds = (time) => {{
    let frame;
    try {{ frame = new VideoFrame(video); }} catch {{ return video.error; }}  // None is drawn yet.
    const since = time * 1e6 - frame.timestamp;
    const held = since >= -1 && since <= frame.duration + 1;
    frame.close();
    return held || video.error;
  }};
  for (const time of times) {{
    video.currentTime = time; await once("onseeked");
    // The new frame may be drawn a moment after the event.
    while (!holds(time)) await new Promise((done) => setTimeout(done, 10));
    seen.push(draw(video));
  }}
  return [seconds, seen];
}}"""


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):  # noqa: F811
    page, blank = new_page(browser), tmp_path_factory.mktemp("page") / "blank.html"
    blank.write_text("")
    page.goto(blank.as_uri())
    return page


def uri(content, kind="video/mp4"):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def pixels(made):
    return np.asarray(Image.open(io.BytesIO(made.content)), dtype=int)


def squares(alpha=255, ground=(0, 0, 0, 0)):
    frames = [Image.new("RGBA", (96, 32), ground) for _ in COLOURS]
    for number, frame in enumerate(frames):
        frame.paste((*COLOURS[number], alpha), (32 * number, 0, 32 * number + 32, 32))
    return frames


def write_tiff(path, levels, order, photometric=None):
    levels = np.atleast_3d(levels)
    height, width, channels = levels.shape
    data = levels.astype(levels.dtype.newbyteorder(order)).tobytes()
    tags = {256: width, 257: height, 258: 8 * levels.itemsize, 259: 1}
    tags |= {262: 1 + (channels > 2) if photometric is None else photometric, 273: 8}
    tags |= {277: channels, 278: height, 279: len(data), 339: " uif".index(levels.dtype.kind)}
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    entries = [struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items()]
    path.write_bytes(
        start + data + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        *(("f4", 0, white) for white in (1, 255, 0.001, 1e6)),
        *(("u2", 0, white) for white in (255, 4095, 65535)),
        ("f8", -3, 7),
        ("i2", -1000, 1000),
        ("i4", 0, 2**31 - 1),
        ("u4", 0, 2**32 - 1),
    ],
)
def test_a_ramp_of_any_depth_runs_from_black_to_white(
    tmp_path, kind, black, white, channels, order
):
    levels = np.dstack([black + RAMP * (white - black)] * channels).astype(kind)
    write_tiff(tmp_path / "ramp.tif", levels, order)
    made, changes = convert(tmp_path / "ramp.tif")
    assert np.abs(pixels(made) - 255 * RAMP[..., None]).max() <= 1.5
    assert bool(changes) == (white != 65535)


def test_deep_pictures_keep_colour_transparency_and_sense(tmp_path):
    red = np.dstack([0 * RAMP, 0 * RAMP, 1 + 0 * RAMP, RAMP > 0.5])
    for name, levels in (("a.png", (red * 65535).astype("u2")), ("a.tif", red.astype("f4"))):
        cv2.imwrite(tmp_path / name, levels)
        assert pixels(convert(tmp_path / name)[0])[0, [0, -1]].tolist() == [[255] * 3, [255, 0, 0]]
    Image.fromarray((RAMP * 65535).astype("u2")).save(tmp_path / "key.png", transparency=0)
    assert pixels(convert(tmp_path / "key.png")[0])[0, :2, 0].tolist() == [255, 4]
    write_tiff(tmp_path / "negative.tif", (RAMP * 65535).astype("u2"), ">", photometric=0)
    assert pixels(convert(tmp_path / "negative.tif")[0])[0, [0, -1], 0].tolist() == [255, 0]
    write_tiff(tmp_path / "gaps.tif", np.where(RAMP < 0.5, np.nan, RAMP), "<")
    made, changes = convert(tmp_path / "gaps.tif")
    assert pixels(made).max() == 255 and "NaN" in changes[0]


@pytest.mark.parametrize(
    ("name", "mode", "said"),
    [
        *((f"a.{ending}", "RGBA", "on white") for ending in ("png", "webp", "avif", "tif", "gif")),
        ("a.png", "P", "on white"),
        ("a.jpg", "CMYK", "CMYK"),
        ("a.tif", "LAB", "Lab"),
        ("a.jfif", "RGB", ""),
        ("a.bmp", "RGB", ""),
    ],
)
def test_a_still_keeps_its_colours(tmp_path, name, mode, said):
    image = squares()[0] if "white" in said else squares(ground="white")[0].convert("RGB")
    image.convert(mode).save(path := tmp_path / name)
    made, changes = convert(path)
    assert why_refused(path) is None and made.seconds == 0
    assert np.abs(pixels(made)[16, [16, 80]] - [COLOURS[0], (255,) * 3]).max() <= 4
    assert said in "".join(changes) and len(changes) == bool(said)


def test_profiles_and_gamma_are_applied_as_in_a_browser(tmp_path, tab):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", struct.pack(">I", 100_000))
    for options in ({"icc_profile": swapped}, {"pnginfo": linear}):
        squares()[0].save(path := tmp_path / "a.png", **options)
        _, [(_, seen)] = tab.evaluate(ANIMATION, [uri(path.read_bytes()), "image/png"])
        assert np.abs(np.subtract(seen[0], COLOURS[0])).max() > 50
        assert np.abs(pixels(convert(path)[0])[16, [16, 48, 80]] - seen).max() <= 4


def test_what_is_left_out_is_said(tmp_path):
    Image.new("RGB", (4000, 10)).save(tmp_path / "a.tif", append_images=squares())
    pages, size = convert(tmp_path / "a.tif")[1]
    assert "several pages" in pages and "from 4000 x 10" in size
    assert "Export it as" in why_refused(tmp_path / "a.heic")


@pytest.mark.parametrize(
    ("kind", "frames", "options"),
    [
        *(
            (kind, squares(), {"duration": delays, "disposal": 2 * (kind == "gif")})
            for kind in ("gif", "png", "webp", "avif")
            for delays in ([70, 30, 2000], [10, 20, 10])
        ),
        ("gif", squares(ground="black"), {"duration": 0}),
        ("gif", [Image.new("RGB", (96, 32), "navy"), *squares()], {"duration": 50, "disposal": 2}),
        ("gif", squares(), {"duration": 50, "disposal": [1, 3, 1]}),
        ("png", squares(ground="black")[:1] + squares(128), {"duration": 125, "blend": 1}),
        ("png", squares(), {"duration": [300, 0], "default_image": True}),
        ("webp", squares(128), {"duration": [33, 517, 41], "lossless": True}),
    ],
)
def test_an_animation_lasts_and_moves_as_in_a_browser(tmp_path, tab, kind, frames, options):
    frames[0].save(path := tmp_path / f"a.{kind}", append_images=frames[1:], loop=0, **options)
    seconds, seen = tab.evaluate(ANIMATION, [uri(path.read_bytes()), f"image/{kind}"])
    times, colours = zip(*seen, strict=True)
    made, changes = convert(path)
    lasts, shown = tab.evaluate(VIDEO, [uri(made.content), times])
    assert len(times) > 1 and [made.seconds, lasts] == pytest.approx([seconds] * 2, abs=0.01)
    if kind == "avif":  # Chromium shows these up to 13 levels from the colours written.
        colours = [[COLOURS[n] if n == k else (255,) * 3 for n in range(3)] for k in range(3)]
    assert np.abs(np.subtract(shown, colours)).max() <= 6
    assert any("plays once" in change for change in changes)


@pytest.mark.parametrize(("kind", "loop", "plays"), [("gif", 2, 3), ("png", 2, 2), ("webp", 1, 1)])
def test_a_counted_loop_is_played_out(tmp_path, kind, loop, plays):
    first, *rest = squares()
    first.save(tmp_path / f"a.{kind}", append_images=rest, duration=100, loop=loop)
    assert convert(tmp_path / f"a.{kind}")[0].seconds == pytest.approx(0.3 * plays)


@pytest.mark.parametrize("kind", ["gif", "png", "webp", "avif", "tif"])
def test_a_cut_animation_is_refused(tmp_path, kind):
    first, *rest = map(
        Image.fromarray, np.random.default_rng(0).integers(0, 255, (3, 32, 32), "u1")
    )
    first.save(path := tmp_path / f"a.{kind}", append_images=rest, duration=100)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // (6 if kind == "tif" else 2)])
    with pytest.raises(UserError, match="cut short"):
        convert(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.webm", "libvpx-vp9 -pix_fmt yuva420p"),
        ("a.mkv", "libvpx -pix_fmt yuva420p -auto-alt-ref 0"),
        ("a.mov", "prores_ks -pix_fmt yuva444p10le"),
        ("a.mov", "qtrle"),
        ("a.avi", "png"),
        ("a.mkv", "ffv1"),
    ],
)
def test_transparent_video_lies_on_white(tmp_path, tab, name, codec):
    frame = squares()[0]
    frame.paste((0, 0, 0, 128), (32, 0, 64, 32))
    frame.save(tmp_path / "frame.png")
    source = "-loop", 1, "-i", tmp_path / "frame.png", "-t", 0.4
    ffmpeg(*source, "-c:v", *codec.split(), tmp_path / name)
    made, [change] = convert(tmp_path / name)
    lasts, [shown] = tab.evaluate(VIDEO, [uri(made.content), [0.2]])
    assert np.abs(np.subtract(shown, [COLOURS[0], [127] * 3, [255] * 3])).max() <= 6
    assert "on white" in change and lasts == pytest.approx(0.4)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.webm"])
@pytest.mark.parametrize("sound", [0, 5])
def test_uneven_video_lasts_and_moves_as_in_a_browser(tmp_path, tab, name, sound):
    first, *rest = squares(ground="white")
    first.save(tmp_path / "a.gif", append_images=rest, duration=[2000, 70, 1500])
    tone = ("-f", "lavfi", "-i", f"sine=d={sound}") if sound else ()
    uneven = "-fps_mode", "passthrough", "-enc_time_base", "1/1000", "-bf", 0, "-pix_fmt", "yuv420p"
    ffmpeg("-i", tmp_path / "a.gif", *tone, *uneven, path := tmp_path / name)
    seconds, _ = tab.evaluate(VIDEO, [uri(path.read_bytes()), []])
    made, changes = convert(path)
    lasts, shown = tab.evaluate(VIDEO, [uri(made.content), [1.9, 2.04, 2.15]])
    assert [made.seconds, lasts] == pytest.approx([seconds] * 2, abs=0.05)
    assert np.sum(shown, axis=2).argmin(axis=1).tolist() == [0, 1, 2]
    assert ["sound" in change for change in changes] == [True] * bool(sound)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{ending}", "") for ending in ("mpg", "ts", "wmv", "ogv", "flv", "mkv", "mp4")),
        ("a.avi", "-c:v libx264"),
        ("a.avi", "-c:v mjpeg"),
        ("a.gif", "-f mp4"),
        ("a.mov", "-pix_fmt yuv420p10le -vf setparams=tff:tv:bt2020:arib-std-b67:bt2020nc"),
    ],
)
def test_an_even_video_keeps_every_frame(tmp_path, name, options):
    source = "-f", "lavfi", "-i", "testsrc=s=64x48:r=30000/1001", "-frames:v", 30
    ffmpeg(*source, *options.split(), tmp_path / name)
    made, changes = convert(tmp_path / name)
    (tmp_path / "made.mp4").write_bytes(made.content)
    assert cv2.VideoCapture(tmp_path / "made.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 30
    assert made.seconds == pytest.approx(1, abs=0.01) and len(changes) == ("b67" in options)


def test_a_trimmed_video_keeps_only_what_a_player_shows(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:r=25:d=2", tmp_path / "whole.mp4")
    ffmpeg("-ss", 1.2, "-i", tmp_path / "whole.mp4", "-c", "copy", tmp_path / "end.mp4")
    assert convert(tmp_path / "end.mp4")[0].seconds == 0.8
