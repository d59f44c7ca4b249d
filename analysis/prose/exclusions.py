"""Who is left out of the analysis, in words that the preregistration and the paper share."""

from rightreason.analysis.prose.grammar import counted, listed, tensed
from rightreason.analysis.prose.naming import called, measure_called
from rightreason.study.spec.fielding import Exclusions
from rightreason.study.spec.study import Study

_RULES = {
    "min_seconds": "finished in under {:g} s",
    "min_trial_seconds": "took under {:g} s on their median trial",
    "min_coverage": "played less than {percent:g}% of a trial's videos on average",
    "max_hidden_seconds": "had the tab hidden for over {:g} s in all",
    "late": "finished after their place had expired",
}
_COUNTING_RULES = {
    "max_failed_attention": ("failed", "attention check"),
    "max_stalls": ("had", "playback stall"),
}


def _rule(key: str, value: float) -> str:
    if key in _RULES:
        return _RULES[key].format(value, percent=100 * value)
    verb, noun = _COUNTING_RULES[key]
    return f"{verb} more than {counted(value, noun)}" if value else f"{verb} any {noun}"


def describe_exclusions(rules: Exclusions, *, past: bool = False) -> str:
    settings = rules.model_dump(exclude_defaults=True, exclude={"blocks"})
    if broken := [_rule(*each) for each in settings.items()]:
        text = f"Of those who completed, anyone <is/was> excluded who {listed(broken, 'or')}."
    else:
        text = "No rule <excludes/excluded> anyone who completed"
        text += " from the whole study." if rules.blocks else "."
    return tensed(text, past)


def describe_block_rule(study: Study, block: str, *, past: bool = False) -> str:
    rule = study.exclusions.blocks[block]
    summed = listed([measure_called(study, name) for name in rule.sum_of])
    return tensed(
        f"A person's answers in {called(study, 'block', [block])} <are/were> left out if the sum "
        f"of their {summed} <is/was> below {rule.at_least:g}.",
        past,
    )
