"""A study with every planned design, whose scripted participants show known effects."""

from pathlib import Path
from random import Random

from support.answers import side_of, take_part
from support.studies import fake_render

PAIRS = ["p1", "p1", "p1", "p2", "p3", "p4", "p5"]
MARKED = '[["marked-long", "marked-short"], ["plain-long", "plain-short"]]'
PLAIN = '[["plain-long", "plain-short"], ["marked-long", "marked-short"]]'
LENGTH = '[["marked-long", "plain-long"], ["marked-short", "plain-short"]]'
ARMS = '["marked-long", "marked-short", "plain-long", "plain-short"]'


def planned(name, levels=MARKED, block="second", **settings):
    """One [[analysis.contrasts]]. Settings are TOML, except that plain words get their quotes."""
    lines = {"name": f'"{name}"', "levels": levels, "block": block, **settings}
    return "[[analysis.contrasts]]\n" + "".join(
        f"{key} = {value!r}\n"
        if _is_word(value)
        else f"{key} = {str(value).replace('True', 'true')}\n"
        for key, value in lines.items()
        if value is not None
    )


def _is_word(value):
    return isinstance(value, str) and value[0] not in '[{"'


def _trial(number, pair, roles, key):
    stimuli = ", ".join(
        f'{{ role = "{role}", file = "a.png", views = {{ marked = "a.png" }} }}' for role in roles
    )
    return f'[[trials]]\nid = "t{number}"\npair = "{pair}"\n{key}\nstimuli = [{stimuli}]\n'


def write_designs(folder, plan=""):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    trials = [_trial(at, pair, ("good", "bad"), 'key = "good"') for at, pair in enumerate(PAIRS)]
    trials += [_trial(at, f"n{at}", ("one", "other"), "null = true") for at in (8, 9)]
    text = Path(__file__).with_name("designs.toml").read_text(encoding="utf-8")
    (folder / "study.toml").write_text("\n".join([text, plan, *trials]), encoding="utf-8")
    (folder / "a.png").touch()
    return folder


def answer_designs(folder, people):
    """Marks raise accuracy from 45% to 85%, the gap in trust by 2, and opinions by 1.5."""
    marked = {}

    def script(number, page):
        random = Random(f"{number} {page.id}")
        if page.kind == "trial":
            marked[number] = helped = page.view == "marked"
            right = random.random() < (0.85 if helped else 0.45)
            wrong = random.choice(["one" if page.null else "bad"] * 3 + ["unsure"])
            trust = {"good": 3 + helped, "bad": 3 - helped}
            return {"better": side_of(page, page.key if right else wrong)} | {
                f"trust.{each.side}": trust.get(each.role, 3) + random.randint(-1, 1)
                for each in page.shown
            }
        liking = 2 + 1.5 * marked.get(number, 0) + random.random()
        points = [min(5, round(liking + random.uniform(-0.7, 0.7))) for _ in range(3)]
        rows = {"clear": points[0], "useful": points[1], "-déroutant": 6 - points[2]}
        return {"opinions": rows, "years": random.randint(0, 30)}

    take_part(folder, people, script)


def designs_study(folder, plan, people=48):
    fake_render(write_designs(folder, plan))
    answer_designs(folder, people)
    return folder
