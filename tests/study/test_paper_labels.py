"""The study file's words for the paper."""

import pytest

from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from support.designs import planned, write_designs
from support.studies import edit_study

LABELS = """
[paper]
environment = "The agents sorted parcels."
arms = { marked-long = "long clips with marks" }
views = { marked = "marks" }
outcomes = { accuracy = "the share of right picks" }
pools = { "with marks" = ["marked-long", "marked-short"] }
"""


def test_labels_and_a_pilot_make_no_new_version(tmp_path):
    edit_study(write_designs(tmp_path), {"pilot = true": ""})
    before, after = load_study(tmp_path), load_study(write_designs(tmp_path, LABELS))
    assert (after.version, after.stimulus_version) == (before.version, before.stimulus_version)
    assert after.paper.label("arm", "marked-long") == "long clips with marks"
    assert after.paper.label("arm", "plain-long") == "plain-long"


def test_a_label_for_nothing_is_refused(tmp_path):
    plan = planned("marks", primary=True) + LABELS.replace("{ marked =", "{ markd =")
    with pytest.raises(UserError, match=r"paper.views: there is no view 'markd'.*marked"):
        load_study(write_designs(tmp_path, plan))
