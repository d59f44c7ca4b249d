"""How closely the survey follows participants who act, in a real browser.

PYTHONPATH=tests python benchmarks/acting/pressing.py [--presses N]

Each frame of a video shows its own number. At each key or tap, the number is read from the
picture on show, and compared with the frame in which the stored time falls.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

import rightreason
from rightreason.db.reading.records import Records
from rightreason.stimuli.video.writer import write_video
from support.servers import Server
from support.survey.browser import PHONE, chromium, new_page
from support.survey.participant import take_until
from support.survey.pressing import PAST, left, start

BITS, BAR, SECONDS = 10, 16, 8
STUDY = """title = "Presses"
consent = { text = "You agree." }
device = { check = false }
blocks = [{ name = "main", order = "fixed", questions = ["press"] }]
questions = [{ id = "press", kind = "press", text = "Press." }]
"""
READ_FRAME = f"""window.onShow = [];
const pen = new OffscreenCanvas({BITS * BAR}, 1).getContext("2d", {{ willReadFrequently: true }});
// After the survey's own handler, which stops the video on the frame that was on show.
for (const kind of ["keydown", "pointerdown"]) addEventListener(kind, ({{ target }}) => {{
  if (!target.matches(".begun video, .begun .press")) return;
  pen.drawImage(document.querySelector("video"), 0, 0);
  const bit = (at) => pen.getImageData(at * {BAR} + {BAR // 2}, 0, 1, 1).data[0] > 127;
  onShow.push([...Array({BITS}).keys()].reduce((sum, at) => sum + (bit(at) << at), 0));
}});"""


def numbered(frame: int) -> np.ndarray:
    bars = np.repeat([255 * (frame >> bit & 1) for bit in range(BITS)], BAR).astype(np.uint8)
    return np.tile(bars[None, :, None], (BITS * BAR, 1, 3))


def press_errors(browser: Browser, folder: Path, rate: int, presses: int) -> list[int]:
    """For each press, the stored frame less the one on show. Keys and taps take turns."""
    write_video(folder / "numbers.mp4", map(numbered, range(SECONDS * rate)), fps=rate)
    trial = '[[trials]]\nid = "t{}"\nstimuli = [{{ file = "numbers.mp4" }}]\n'
    (folder / "study.toml").write_text(STUDY + "".join(map(trial.format, range(presses))))
    rightreason.render_study(folder)
    with Server(folder) as server:
        page, chance = new_page(browser, PHONE), random.Random(rate)
        page.add_init_script(READ_FRAME)
        page.goto(server.url)
        take_until(page, ".once")
        for number in range(presses):
            step = start(page)
            page.wait_for_function(PAST, arg=chance.uniform(0.3, 1))
            if number % 2:
                page.locator("video").tap()
            else:
                page.keyboard.press("Space")
            left(page, step)
        on_show = page.evaluate("onShow")
        page.context.close()
    with Records.open(folder) as records:
        stored = [int(each.value["time"] * rate) for each in records.responses()]
    return [ours - seen for ours, seen in zip(stored, on_show, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=20)
    presses = parser.parse_args().presses
    with chromium() as browser:
        for rate in (6, 30):
            with tempfile.TemporaryDirectory() as folder:
                errors = Counter(press_errors(browser, Path(folder), rate, presses))
            print(
                f"{rate} frames a second: presses by frames of error {dict(sorted(errors.items()))}"
            )


if __name__ == "__main__":
    main()
