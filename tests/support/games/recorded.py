"""Recordings whose frames say which episode and step they are."""

import numpy as np

import rightreason

ACTIONS, FPS, STEPS = ["left", "right"], 10, 30


def episode(number, points=0.0, steps=STEPS):
    """A dot that moves as the actions say. The ground's red is 8 times the episode's number."""
    actions = np.random.default_rng(number).integers(2, size=steps)
    frames = np.zeros((steps + 1, 48, 80, 3), np.uint8)
    frames[..., 0], frames[..., 2] = 8 * number, 90
    for frame, x in zip(frames, 38 + np.r_[0, (2 * actions - 1).cumsum()], strict=True):
        frame[20:24, x : x + 4] = 255
    q_values = np.eye(2)[actions]
    q_values[steps // 2] *= 5 + number
    rewards = np.r_[points, np.zeros(steps - 1)]
    return {"frames": frames, "actions": actions, "rewards": rewards, "q_values": q_values}


def scoring(points):
    episodes = [episode(*each) for each in enumerate(points)]
    return rightreason.Agent.from_episodes(episodes, fps=FPS, action_names=ACTIONS)


def good():
    return scoring([20, 31, 24, 28, 22, 35, 27, 30, 26, 21, 33, 29])


def poor():
    return scoring([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])


def steady():
    return scoring([0, 10, 20, 30, 40, 50])


def steady_plus_one():
    return scoring([1, 11, 21, 31, 41, 51])


def late_bloomer():
    episodes = [episode(number, steps=510) for number in range(3)]
    for number, each in enumerate(episodes):
        each["rewards"][-1] = 100 + number
    return rightreason.Agent.from_episodes(episodes, fps=FPS, action_names=ACTIONS)


def copied():
    return rightreason.Agent.from_episodes([episode(0, 99), episode(1, 98)] * 10, fps=FPS)
