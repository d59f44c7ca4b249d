"""What a level costs, and how soon a real browser draws a move over a slow network.

PYTHONPATH=tests python benchmarks/acting/walking.py [GAME ...]

A move's time runs from the key's own time stamp to the end of the frame that shows it.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser

import rightreason
from rightreason.study.questions.level import Level
from support.servers import Server
from support.survey.browser import PHONE, chromium, new_page
from support.survey.participant import take_until

DELAY_MS, MOVES = 300, 40
GAMES = {
    "Empty": 'environment = "minigrid:MiniGrid-Empty-8x8-v0"',
    "DoorKey": 'environment = "minigrid:MiniGrid-DoorKey-6x6-v0"',
    "FourRooms": 'environment = "minigrid:MiniGrid-FourRooms-v0"\n'
    'moves = ["left", "right", "forward"]',
    "Taxi": 'environment = "Taxi-v4"',
    "FrozenLake": 'environment = "FrozenLake-v1"\nchanges = { is_slippery = false }',
    "slippery": 'environment = "FrozenLake-v1"\nmost = 30',
}
STUDY = """title = "Moves"
consent = { text = "You agree." }
device = { check = false }
trials = [{ id = "one", stimuli = [{ file = "picture.png" }] }]
blocks = [{ name = "main", questions = ["play"] }]
[[questions]]
id = "play"
kind = "route"
text = "Play."
"""
TIMED = """window.delays = [];
addEventListener("keydown", ({ timeStamp }) =>
  requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))));"""


def rendered(folder: Path, game: str) -> Level:
    Image.new("RGB", (64, 16)).save(folder / "picture.png")
    (folder / "study.toml").write_text(STUDY + GAMES[game])
    return rightreason.render_study(folder).manifest.levels["play"]


def delays(browser: Browser, folder: Path) -> tuple[list[float], int]:
    """Of moves and of taking them back, in turn, and how many requests they made."""
    with Server(folder) as server:
        page, requests = new_page(browser, PHONE), []
        page.goto(server.url)
        network = page.context.new_cdp_session(page)
        speeds = {"downloadThroughput": -1, "uploadThroughput": -1, "offline": False}
        network.send("Network.enable")
        network.send("Network.emulateNetworkConditions", {"latency": DELAY_MS, **speeds})
        take_until(page, ".route")
        button = page.locator(".ready [data-move][aria-disabled=false]").first
        keys = button.get_attribute("aria-keyshortcuts"), "Backspace"
        button.scroll_into_view_if_needed()
        page.evaluate(TIMED)
        page.on("request", requests.append)
        for number in range(MOVES):
            page.keyboard.press(keys[number % 2])
            page.wait_for_timeout(100)
        found = page.evaluate("delays")
        page.context.close()
    return found, len(requests)


def main() -> None:
    with chromium() as browser:
        for game in sys.argv[1:] or GAMES:
            with tempfile.TemporaryDirectory() as name:
                began = time.process_time()
                level = rendered(folder := Path(name), game)
                seconds = time.process_time() - began
                size = (folder / "clips" / level.file).stat().st_size
                times, requests = delays(browser, folder)
            print(
                f"{game}: {len(level.table.splitlines()):,} states, {size / 1000:.0f} KB, "
                f"{seconds:.1f} CPU s. A move took {np.median(times):.0f} ms, and at most "
                f"{max(times):.0f} ms, with {requests} requests."
            )


if __name__ == "__main__":
    main()
