"""Drawing and encoding a clip, beside bare ffmpeg on the finished frames; and `explain`'s memory.

python benchmarks/encoding.py

Times are CPU time, ffmpeg's included. Needs Linux.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import cv2
import torch
from moviepy.config import FFMPEG_BINARY

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.method import HEADS
from rightreason.stimuli.explanations.saliency.methods.perturbation import perturbation
from rightreason.stimuli.explanations.saliency.strength import overlay_scale
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.video.overlay import blend
from rightreason.stimuli.video.writer import (
    FPS,
    PRESET,
    at_game_speed,
    encoder_options,
    write_video,
)

AGENT, STEPS, ZOOM, ROUNDS = "breakout-control-1", 200, 3, 3
LENGTHS = (60, 600)


def cpu_seconds(run: Callable[[], object]) -> float:
    start = sum(os.times()[:4])
    run()
    return sum(os.times()[:4]) - start


def report_encoding(folder: Path) -> None:
    agent = load_agent(AGENT)
    steps = list(Episode(agent, 0).play(STEPS, film=True))
    scores = [perturbation(agent, step) for step in steps]
    scales = {head: overlay_scale(each[head] for each in scores) for head in HEADS}

    def drawn() -> Iterator[Screen]:
        lights = (Painter(agent, scales).heatmap(each) for each in scores)
        film = ((f, light) for step, light in zip(steps, lights, strict=True) for f in step.film)
        return (blend(*pair) for pair in at_game_speed(film, agent.game))

    raw = folder / "frames.rgb"
    raw.write_bytes(b"".join(frame.tobytes() for frame in drawn()))
    command = [
        *(FFMPEG_BINARY, "-y", "-loglevel", "error", "-f", "rawvideo", "-s", "160x210"),
        *("-pix_fmt", "rgb24", "-r", str(FPS), "-i", raw, "-vcodec", "libx264", "-preset", PRESET),
        *(*encoder_options(ZOOM), "-threads", "1", folder / "bare.mp4"),
    ]
    rounds = [
        (
            cpu_seconds(lambda: write_video(folder / "ours.mp4", drawn(), ZOOM)),
            cpu_seconds(lambda: subprocess.run(command, check=True)),
        )
        for _ in range(ROUNDS)
    ]
    ours, bare = map(median, zip(*rounds, strict=True))
    print(f"Drawing and encoding {ours:.2f} s; bare ffmpeg {bare:.2f} s; ratio {ours / bare:.2f}")


def report_memory(folder: Path) -> None:
    for steps in LENGTHS:
        command = [sys.executable, "-m", "rightreason.app", "explain", AGENT, "--steps", str(steps)]
        quiet = subprocess.DEVNULL
        child = subprocess.Popen([*command, "--out", folder], stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed.")
        print(f"explain --steps {steps}: at most {usage.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        # First, while this process is small: a child's peak counts its parent's at the fork.
        report_memory(Path(scratch))
        report_encoding(Path(scratch))
