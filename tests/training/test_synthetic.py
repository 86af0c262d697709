from datetime import date

import polars as pl

from training import synthetic


def test_a_call_has_its_known_answer_and_touches_no_one_else():
    day = date(2025, 3, 1)
    quiet = synthetic.bank(20_000, cards=0.1)
    states = quiet.truth.filter(month=day)
    calls = states.filter(pl.col("cif") % 2 == 0).select("cif", day="month")
    left = (pl.col("closed") < date(2025, 6, 1)).fill_null(False)
    fates = quiet.customers.select("cif", without=left).with_columns(
        synthetic.bank(20_000, cards=0.1, calls=calls).customers.select(called=left)
    )
    fates = fates.join(states, "cif").with_columns(
        kept=pl.col("without").cast(int) - pl.col("called")
    )
    assert (fates.filter(pl.col("cif") % 2 == 1)["kept"] == 0).all()
    effects = dict(fates.join(calls, "cif").group_by("state").agg(pl.mean("kept")).rows())
    assert effects["fading"] > 0.15
    assert effects["engaged"] == 0
    assert effects["dormant"] < -0.08
