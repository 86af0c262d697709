"""Options read their horizon and their day once, and keep the user's own words for the manifest."""

from dataclasses import asdict, replace
from datetime import date

import pytest

from churn.days import Duration
from tests.support import refused
from training import Options, TrialOptions


def test_the_horizon_and_the_day_are_parsed_and_stored_as_given():
    options = Options(horizon="2 years", as_of="2026-03-31")
    assert (options.horizon_length, options.as_of_day) == (Duration(months=24), date(2026, 3, 31))
    assert asdict(options) == asdict(Options()) | {"horizon": "2 years", "as_of": "2026-03-31"}
    assert replace(options, horizon="a while").horizon_length is None


def test_a_bad_day_is_refused_at_once():
    with refused("invalid_parameter") as caught:
        Options(as_of="31/03/2026")
    assert caught.value.parameters == ["as_of"]


@pytest.mark.parametrize(
    ("given", "has_table"), [({"campaign": ["spring"]}, True), ({"control": "holdout"}, False)]
)
def test_a_trial_option_for_the_other_source_is_refused(given, has_table):
    TrialOptions(**given).refuse_unused(has_table=not has_table)
    with refused("invalid_parameter") as caught:
        TrialOptions(**given).refuse_unused(has_table=has_table)
    assert caught.value.parameters == list(given)
