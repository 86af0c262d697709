"""What an effects model says of its save rate."""

import pytest

from churn.models.effects import EffectsManifest
from churn.statistics.estimates import around


@pytest.mark.parametrize(
    ("measured", "moved", "is_assumed", "warns"),
    [(-0.03, 0, True, True), (-0.03, 1, True, False), (0.3, 0, False, False)],
)
def test_it_warns_against_planning_only_if_calls_are_shown_to_help_no_one(
    measured, moved, is_assumed, warns
):
    manifest = EffectsManifest.model_construct(
        measured_save_rate=around(measured, 0.04), save_rate=0.02, moved=moved
    )
    assert ("2% is assumed" in manifest.about_the_save_rate) == is_assumed
    assert ("Do not plan" in manifest.about_the_save_rate) == warns
