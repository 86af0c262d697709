"""Chooses whom to call, and whom to hold back so that the calls' effect can be measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from churn.campaign.candidates import read_candidates
from churn.campaign.selection import (
    Terms,
    control_needed,
    group_sizes,
    held_back,
    smallest_save_rate,
)
from churn.campaign.skips import SkipList, skipped
from churn.campaign.summary import PlanSummary, Point
from churn.errors import InputError
from churn.models.version import ModelVersion
from churn.outcomes.labels import outcome_column
from churn.outcomes.own_scores import refuse_own_verdicts
from churn.records.ids import ID_KEY
from churn.records.schema import Floats, Values
from churn.records.validator import Checked
from churn.scoring.entry import score
from churn.scoring.plausibility import refuse_implausible
from churn.scoring.tables import named_refusals, reasons_column
from churn.tables.table import Table

if TYPE_CHECKING:
    from churn.journal.journal import Journal

_CURVE_POINTS = 60


@dataclass(frozen=True)
class Plan:
    model: ModelVersion
    summary: PlanSummary
    chosen: pl.DataFrame
    values: Values

    def rows(self, reasons: int = 3) -> pl.DataFrame:
        """The plan as it is saved. `value` and `call_cost` are there for `campaign result`."""
        found = score(self.model, Checked(self.values), self.chosen[ID_KEY], reasons).reasons
        return self.chosen.select(
            ID_KEY,
            "group",
            "churn_probability",
            pl.col("expected_gain").round(2),
            *([] if found is None else [reasons_column(self.model, found)]),
            pl.lit(self.model.version).alias("model_version"),
            "value",
            "call_cost",
        )


def make_plan(
    model: ModelVersion,
    table: Table,
    terms: Terms,
    skips: Sequence[SkipList] = (),
    *,
    id_column: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    ignore_drift: bool = False,
    allow_unmatched_skip: bool = False,
    journal: "Journal | None" = None,
) -> Plan:
    """`target` and `positive` mark those already gone, where the model's own target does not.

    No one whom the `journal` has erased is chosen.
    """
    refuse_implausible(model, table, ignore_drift)
    outcome = outcome_column(table, model.manifest.target, target, positive)
    candidates = read_candidates(model, table, terms.value, outcome, id_column)
    if outcome and target is None:
        judged = candidates.rows.drop_nulls("churn_probability")
        gone, verdicts = judged["gone"], judged["churn_probability"] > model.threshold
        refuse_own_verdicts(table, table.columns[outcome[0]], gone.to_numpy(), verdicts.to_numpy())
    broken = [shift for shift in candidates.drift.fields if shift.status == "broken"]
    if broken and not ignore_drift:
        faults = "; ".join(f"{shift.field} ({shift.detail})" for shift in broken)
        raise InputError(f"{table.name} looks broken: {faults}", "mend it, or add {ignore_drift}")

    id_names = candidates.id_name, model.id_name, ID_KEY, *model.schema.id_aliases
    listed, matches = skipped(candidates.rows[ID_KEY], skips, id_names, allow_unmatched_skip)
    erased = pl.col(ID_KEY).is_in(_erased(journal, candidates.rows[ID_KEY])).fill_null(False)
    rows = candidates.rows.with_columns(skipped=listed, erased=erased).with_row_index("place")
    present = rows.filter(~pl.col("gone"), ~pl.col("skipped"))
    erasures, present = int(present["erased"].sum()), present.filter(~pl.col("erased"))
    gain = pl.col("churn_probability") * terms.save_rate * pl.col("value") - terms.cost
    scored = present.filter(pl.col("error").is_null()).with_columns(expected_gain=gain)
    ranked = scored.sort("expected_gain", ID_KEY, descending=[True, False])
    worthwhile = ranked.filter(pl.col("expected_gain") >= 0)
    if worthwhile.is_empty():
        raise InputError(
            f"no customer in {table.name} is worth a call at this cost, value and save rate"
        )

    calls, control = group_sizes(len(worthwhile), terms.affordable, terms.control)
    chosen = worthwhile.head(calls + control)
    held = held_back(
        chosen[ID_KEY].to_list(), chosen["churn_probability"].to_numpy(), control, terms.seed
    )
    chosen = chosen.with_columns(
        group=np.where(held, "control", "contact"), call_cost=float(terms.cost)
    )
    probabilities = worthwhile["churn_probability"].to_numpy()
    summary = PlanSummary(
        model_version=model.version,
        customers=len(rows),
        already_gone=rows["gone"].sum(),
        gone_column=outcome and table.columns[outcome[0]],
        skipped=(rows["skipped"] & ~rows["gone"]).sum(),
        erased=erasures,
        skip_lists=tuple(matches),
        refused=present["error"].count(),
        refusals=tuple(named_refusals(present)),
        worth_a_call=len(worthwhile),
        calls=calls,
        control=control,
        cost=calls * terms.cost,
        expected_gain=chosen["expected_gain"].to_numpy()[~held].sum(),
        expected_churn=probabilities[: len(chosen)].mean(),
        save_rate=terms.save_rate,
        smallest_save_rate=smallest_save_rate(probabilities, calls, control),
        control_needed=control_needed(probabilities, terms),
        drifted=tuple(s.field for s in candidates.drift.fields if s.status != "stable"),
        remarks=tuple(r.fact for each in (table, *chain(*skips)) for r in each.remarks),
        curve=_curve(
            ranked["expected_gain"].to_numpy()[: 2 * len(worthwhile)], calls / len(chosen)
        ),
    )
    return Plan(model, summary, chosen, candidates.values[chosen["place"].to_numpy()])


def _erased(journal: "Journal | None", ids: pl.Series) -> list[str]:
    if not journal:
        return []
    with journal.reading() as connection:
        return list(journal.erased.among(connection, ids.drop_nulls().to_list()))


def _curve(gains: Floats, called: float) -> tuple[Point, ...]:
    """Expected gain as more of the best are taken, of whom the share `called` get a call."""
    totals = np.r_[0, gains.cumsum()]
    taken = np.unique(np.linspace(0, len(gains), _CURVE_POINTS).astype(int))
    return tuple(Point(calls=round(n * called), gain=round(totals[n] * called, 2)) for n in taken)
