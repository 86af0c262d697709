"""Nobody on a skip list is planned, and the product's own verdicts never mark anyone as gone."""

import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from churn import InputError
from churn.campaign.plan import make_plan
from churn.campaign.selection import Terms
from churn.evaluation.evaluate import evaluate
from churn.formats.opening import open_sheets, open_table
from tests.files import workbook
from tests.support import assert_fails, bank_table, run, says
from training import synthetic

CUSTOMERS = synthetic.customers(200, seed=4).drop("Exited")
TERMS = {"budget": 10_000, "cost": 1, "value": 5000, "save_rate": 0.3}
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in TERMS.items()]


def plan(model, customers=CUSTOMERS, skips=(), terms=TERMS, **options):
    with open_table(customers) as table:
        return make_plan(model, table, Terms(**terms), skips, ignore_drift=True, **options)


def lines(*rows):
    return "\n".join(";".join(map(str, row)) for row in rows).encode()


LAYOUTS = {
    "one column": lambda ids: lines(["CustomerId"], *zip(ids)),
    "no header": lambda ids: lines(*zip(ids)),
    "one line": lambda ids: lines(ids),
    "a title": lambda ids: lines(["Do not call"], ["Wer"], *zip(ids)),
    "a CRM's own id first": lambda ids: lines(
        ["Id", "Customer_Id__c"], *((f"003{n:012}AAA", one) for n, one in enumerate(ids))
    ),
    "row numbers named id": lambda ids: lines(["id", "kunde"], *enumerate(ids, 1)),
    "two columns": lambda ids: lines(["CustomerId", "ClientNo"], *((ids[0], one) for one in ids)),
    "a joint holder": lambda ids: lines(["CustomerId", "Mit"], *((ids[0], one) for one in ids)),
    "notes in the cells": lambda ids: lines(
        ["CustomerId", "By", "On"], *([f"DE/{one} (deceased)", "", ""] for one in ids)
    ),
    "lists in JSON": lambda ids: json.dumps(
        {"data": [{"id": ids[0]}], "deceased": ids[1:]}
    ).encode(),
    "two sheets": lambda ids: workbook(
        A=[["CustomerId", "Channel", "Since"], [ids[0], "phone", "2026-01-05"]],
        B=[["Nummer"], *zip(ids[1:])],
        Notes=[["Read me"]],
    ),
}
SPELLINGS = [
    str,
    int,
    float,
    '="{}"'.format,
    " {} ".format,
    "{:,}".format,
    "00{}".format,
    "{:.2E}".format,
]


@settings(max_examples=250)
@given(
    st.sampled_from([1, 7_001, 15_000_001]),
    st.lists(st.integers(0, 199), min_size=1, max_size=9, unique=True),
    st.sampled_from(sorted(LAYOUTS)),
    st.sampled_from(SPELLINGS),
    st.integers(0, 2),
)
def test_nobody_listed_is_planned(demo, tmp_path_factory, first, places, layout, spell, clean):
    assume(layout != "notes in the cells" or spell != SPELLINGS[-1])
    ids = first + 37 * np.arange(200)
    listed = ids[places].tolist()
    path = tmp_path_factory.getbasetemp() / "skip"
    path.write_bytes(LAYOUTS[layout]([*listed[:clean], *map(spell, listed[clean:])]))
    try:
        with open_sheets(path) as sheets:
            made = plan(
                demo, CUSTOMERS.with_columns(CustomerId=ids), [sheets], TERMS | {"save_rate": 1}
            )
    except InputError:
        assert spell in SPELLINGS[-3:], "only an id that was damaged may stop the plan"
        return
    assert not {*map(str, listed)} & {*made.chosen["customer_id"]}, path.read_bytes()
    assert len(made.chosen) > 150


def test_says_what_matched_and_stops_if_nothing_did(tmp_path):
    ids = CUSTOMERS["CustomerId"].to_list()
    (tmp_path / "now.xlsx").write_bytes(
        workbook(
            Old=[CUSTOMERS.columns, CUSTOMERS.row(0)], New=[CUSTOMERS.columns, *CUSTOMERS.rows()]
        )
    )
    (tmp_path / "some.xlsx").write_bytes(LAYOUTS["two sheets"]([*ids[:4], 5]))
    (tmp_path / "none.csv").write_bytes(LAYOUTS["one column"]([5, 6]))
    command = "campaign", "plan", "now.xlsx", "--sheet=New", "--demo", *OPTIONS, "--ignore-drift"
    command = *command, "--skip=some.xlsx", "--skip=none.csv"
    stopped = run(*command, cwd=tmp_path)
    assert_fails(
        stopped,
        "0 of the 2 ids in CustomerId of none.csv",
        "--allow-unmatched-skip",
        code="unmatched_skip_list",
    )
    said = run(*command, "--allow-unmatched-skip", cwd=tmp_path).stdout
    assert says(said, "4 were on a skip list")
    assert says(said, "3 of the 4 ids in Nummer of the sheet B of some.xlsx matched")


def test_an_id_in_groups_matches_in_a_note_and_those_that_match_no_one_are_named(demo):
    customers = CUSTOMERS.with_columns(CustomerId=pl.format("DE-{}", "CustomerId"))
    first = customers["CustomerId"][0]
    cells = [f"{first.replace('-', ' ')} (deceased)", *(f"X{number}" for number in range(7))]
    with open_table(pl.DataFrame({"CustomerId": cells})) as sheet:
        made = plan(demo, customers, [[sheet]], TERMS | {"save_rate": 1})
    [match] = made.summary.skip_lists
    assert (made.summary.skipped, match.matched, match.unmatched) == (1, 1, 7)
    assert first not in made.chosen["customer_id"]
    assert match.first_unmatched == ("X0", "X1", "X2", "X3", "X4")
    assert says(str(match), "X0, X1, X2, X3, X4 and 2 more")


def test_the_route_takes_a_skip_list_and_who_has_left(server):
    table = bank_table(400, seed=3).with_columns(
        Status=pl.col("Exited").replace_strict({0: "a", 1: "z"})
    )
    here = table.filter(Exited=0)["CustomerId"]
    files = {
        "file": workbook(Data=[table.drop("Exited").columns, *table.drop("Exited").rows()]),
        "skip": LAYOUTS["two sheets"](here[:5].to_list()),
    }
    fields = TERMS | {"sheet": "Data", "target": "Status", "positive": "z", "format": "csv"}
    planned = pl.read_csv(
        io.BytesIO(server.post("/campaign/plan", files=files, data=fields).content)
    )
    assert set(planned["customer_id"]) == set(here[5:])


JOINS = {
    "as written": lambda scores: scores.drop("customer_id"),
    "two columns": lambda scores: scores.select("churn_probability", "churn"),
    "as numbers": lambda scores: scores.select("churn_probability", pl.col("churn").cast(int)),
    "rounded": lambda scores: scores.select(pl.col("churn_probability").round(1), "churn"),
    "renamed": lambda scores: scores.select(
        last_churn_probability="churn_probability", Churned="churn"
    ),
    "with its id": lambda scores: scores,
    "score renamed": lambda scores: scores.select("churn", risk="churn_probability"),
    "with the version": lambda scores: scores.select("churn", "model_version"),
}


@settings(max_examples=30)
@given(st.sampled_from(sorted(JOINS)), st.integers(0, 9))
def test_own_verdicts_are_never_an_outcome(demo, join, seed):
    labelled = synthetic.customers(400, seed)
    scores = JOINS[join](demo.score(labelled))
    export = labelled.drop("Exited")
    assert plan(demo, export.hstack(scores)).chosen.equals(plan(demo, export).chosen)
    with open_table(export.hstack(scores)) as table:
        for target in (None, next(name for name in scores.columns if name in ("churn", "Churned"))):
            with pytest.raises(InputError, match=r"verdicts are no outcome|a model's forecast"):
                evaluate(demo, table, target=target)
    # A real outcome beside them, even of the same name, is still read.
    with open_table(export.with_columns(Churn=labelled["Exited"]).hstack(scores)) as table:
        assert evaluate(demo, table)[0].metrics.leavers == labelled["Exited"].sum()


def test_a_lone_column_that_could_be_a_verdict_is_asked_about(demo):
    table = CUSTOMERS.with_columns(churn=demo.score(CUSTOMERS)["churn"])
    with pytest.raises(InputError, match="or is a model's verdict"):
        plan(demo, table)
    with pytest.raises(InputError, match="seems to be the model's verdict"):
        plan(demo, table.cast({"churn": int}).rename({"churn": "CHURN"}))
    assert plan(demo, table, target="churn").summary.already_gone == table["churn"].sum()
