"""A study of two timed trials, and a last page that follows from the second."""

from support.studies import fake_render, media_bytes

STUDY = """
title = "Timed"
consent.text = "Do you agree?"
device.check = false
blocks = [{{ name = "timed", time_limit = {limit}, questions = ["move", "sure"] }}]
trials = [
    {{ id = "one", key = "Qh5", stimuli = [{{ file = "a.png" }}] }},
    {{ id = "two", key = "Qh5", stimuli = [{{ file = "a.png" }}] }},
]
pages = [
    {{ id = "unsure", at = "end", text = "Why?", show_if = {{ sure = "No" }} }},
    {{ id = "last", at = "end", text = "Nearly done." }},
]

[[questions]]
id = "move"
kind = "single"
role = "judgement"
text = "Which move wins?"
options = ["Qh5", "Nf3"]

[[questions]]
id = "sure"
kind = "single"
text = "Are you sure?"
options = ["Yes", "No"]
"""


def timed_study(folder, limit):
    (folder / "study.toml").write_text(STUDY.format(limit=limit), encoding="utf-8")
    (folder / "a.png").write_bytes(media_bytes(".png", 1, (84, 84)))
    fake_render(folder, 1)
    return folder
