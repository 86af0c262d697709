"""Chooses whom to call, and whom to hold back so that the calls' effect can be measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from churn.campaign.call_reasons import call_reasons
from churn.campaign.candidates import Candidates, read_candidates
from churn.campaign.draw import Draw, draw
from churn.campaign.plan_file import plan_id_of
from churn.campaign.selection import Terms, control_needed, smallest_save_rate
from churn.campaign.skips import SkipList, skipped
from churn.campaign.summary import CALL_REASONS, ERASED, EffectsUsed, PlanSummary, Point
from churn.days import STALE_DAYS, today
from churn.errors import InputError, Notice
from churn.evaluation.fairness import audited_features, protected_fields, read_audited
from churn.formats.frames import cells_of
from churn.formats.writers import INPUT
from churn.models.effects import Effects
from churn.models.version import ModelVersion
from churn.outcomes.labels import outcome_column
from churn.outcomes.own_scores import refuse_own_verdicts
from churn.records.ids import ID_KEY
from churn.records.schema import Floats, Values
from churn.scoring.dating import days_shown, has_passed
from churn.scoring.plausibility import refuse_implausible
from churn.scoring.tables import named_refusals
from churn.statistics.parity import Parity, parity
from churn.tables.table import Table

if TYPE_CHECKING:
    from churn.journal.journal import Journal

# Enough points for the curve of gain against budget to look smooth.
_CURVE_POINTS = 60


@dataclass(frozen=True)
class Plan:
    """A campaign that has been drawn, and not yet started.

    Attributes:
        summary: Its figures, and `sentences` that say them in words.
        refused: The id and `error` of each customer who could not be scored or valued.
        consulted_journal: Whether there was a journal, whose bars it has kept to.
    """

    model: ModelVersion
    summary: PlanSummary
    chosen: pl.DataFrame
    values: Values
    as_of: date
    refused: pl.DataFrame
    consulted_journal: bool

    def call_list(self, reasons: int = CALL_REASONS) -> pl.DataFrame:
        """The customers to call, with up to so many reasons each. It holds no control customer."""
        called = self.chosen["called"]
        chosen, values = self.chosen.filter(called), self.values[called.to_numpy()]
        rows = replace(self, chosen=chosen, values=values).rows(reasons)
        return rows.select(ID_KEY, "value", "churn_probability", pl.col("^reasons$"))

    def rows(self, reasons: int = CALL_REASONS) -> pl.DataFrame:
        """The plan as it is saved: the call list and, from `chance` on, what measuring needs."""
        model, chosen, summary = self.model, self.chosen, self.summary
        risks = chosen["churn_probability"].to_numpy()
        inputs = cells_of(model.schema, self.values)
        return chosen.select(
            ID_KEY,
            pl.when("called").then(pl.lit("contact")).otherwise(pl.lit("control")).alias("group"),
            "churn_probability",
            pl.col("expected_gain").round(2),
            *([call_reasons(model, self.values, risks, reasons)] if reasons else []),
            pl.lit(model.version).alias("model_version"),
            "value",
            "call_cost",
            *(["effect"] if summary.effects else []),
            # A call list that is saved alone must still show that it has two strata.
            *(["stratum", "chance"] if summary.explored else ["chance", "stratum"]),
            pl.lit(summary.plan_id).alias("plan_id"),
            pl.lit(str(self.as_of)).alias("as_of"),
            pl.lit(model.manifest.horizon, pl.String).alias("horizon"),
            *inputs.rename(lambda name: INPUT + name),
        )


def make_plan(
    model: ModelVersion,
    table: Table,
    terms: Terms,
    skips: Sequence[SkipList] = (),
    *,
    effects: Effects | None = None,
    id_column: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    as_of: date | None = None,
    ignore_drift: bool = False,
    allow_unmatched_skip: bool = False,
    journal: Journal | None = None,
) -> Plan:
    """Draws a campaign from a table. No one whom the `journal` or a skip list bars is chosen.

    `target` and `positive` mark those already gone, where the model's own target does not.
    """
    if (terms.save_rate is None) == (effects is None):
        raise InputError(advice="a plan takes either {save_rate} or {effects}")
    outcome = outcome_column(table, model.manifest.target, target, positive)
    candidates = read_candidates(model, table, terms, effects, outcome, id_column)
    if table.computed_as_of:
        refuse_implausible(
            model, table, candidates.rows["churn_probability"].to_numpy(), ignore_drift
        )
    if outcome and target is None:
        judged = candidates.rows.drop_nulls("churn_probability")
        gone, verdicts = judged["gone"], judged["churn_probability"] > model.threshold
        refuse_own_verdicts(outcome[0], gone.to_numpy(), verdicts.to_numpy())
    broken = [shift for shift in candidates.drift.fields if shift.status == "broken"]
    if broken and not ignore_drift:
        faults = "; ".join(f"{shift.field} ({shift.detail})" for shift in broken)
        raise InputError(
            f"{table.name} looks broken: {faults}",
            "mend it, or add {ignore_drift}",
            code="broken_column",
        )

    ids, day = candidates.rows[ID_KEY], days_shown(model, table, as_of)[1]
    id_names = candidates.id_name, model.id_name, ID_KEY, *model.schema.id_aliases
    listed, matches = skipped(ids, skips, id_names, allow_unmatched_skip)
    rows = candidates.rows.with_columns(skipped=listed, barred=_barred(journal, model, ids, day))
    here = rows.with_row_index("place").filter(~pl.col("gone"), ~pl.col("skipped"))
    bars = dict(here["barred"].drop_nulls().value_counts().sort("barred").iter_rows())
    present = here.filter(pl.col("barred").is_null())
    scored = present.filter(pl.col("error").is_null())
    refused = present.select(ID_KEY, "error").drop_nulls("error")
    drawn = draw(scored, terms)
    if drawn.chosen.is_empty():
        basis = "effects" if effects else "save rate"
        causes = [f"no customer in {table.name} is worth a call at this cost, value and {basis}"]
        causes += [f"{count:,} are {why}" for why, count in bars.items()]
        if len(refused):
            causes.append(f"{len(refused):,} are refused, as in {named_refusals(refused, 1)[0]}")
        raise InputError("; ".join(causes), code="nobody_worth_a_call", personal=True)

    chosen, calls = drawn.chosen, int(drawn.chosen["called"].sum())
    summary = PlanSummary(
        model_version=model.version,
        plan_id=plan_id_of(chosen, day),
        as_of=day,
        customers=len(rows),
        already_gone=rows["gone"].sum(),
        gone_column=outcome and outcome[0].name,
        skipped=(rows["skipped"] & ~rows["gone"]).sum(),
        erased=bars.get(ERASED, 0),
        barred=bars,
        skip_lists=tuple(matches),
        refused=len(refused),
        refusals=tuple(named_refusals(refused)),
        worth_a_call=len(drawn.worthwhile),
        calls=calls,
        control=len(chosen) - calls,
        cost=calls * terms.cost,
        expected_gain=chosen.filter("called")["expected_gain"].sum(),
        **_reach(drawn, terms),
        effects=effects and _effects_used(effects, scored),
        explored=drawn.explored,
        groups=_parities(model, table, candidates, scored, chosen),
        drifted=tuple(s.field for s in candidates.drift.fields if s.status != "stable"),
        cautions=tuple(_cautions(journal, model, day)),
        table_notices=tuple(notice for each in (table, *chain(*skips)) for notice in each.notices),
        curve=_curve(
            drawn.ranked["expected_gain"].to_numpy()[: 2 * len(drawn.worthwhile)],
            drawn.sizes[0] / max(sum(drawn.sizes), 1),
        ),
    )
    values = candidates.values[chosen["place"].to_numpy()]
    return Plan(model, summary, chosen, values, day, refused, journal is not None)


def _barred(journal: Journal | None, model: ModelVersion, ids: pl.Series, day: date) -> pl.Series:
    """Why the journal bars each customer from a call, or null where it does not.

    The calls are taken to be made today, unless the plan can only be that of a past campaign.
    """
    if not journal:
        return ids.clear(len(ids))
    from churn.campaign.bars import barred

    horizon = model.manifest.horizon_length
    called_on = day if horizon and has_passed(day, horizon) else date.max
    with journal.reading() as connection:
        return barred(journal, connection, ids, day, called_on)


def _cautions(journal: Journal | None, model: ModelVersion, day: date) -> Iterator[Notice]:
    if (age := (today() - day).days) > STALE_DAYS:
        yield Notice("stale_data", f"The plan is from data of {day}, which are {age:,} days old.")
    if journal and (accuracy := journal.accuracy()):
        ours = (one for one in accuracy.versions[::-1] if one.model_version == model.version)
        if (found := next(ours, None)) and found.decayed:
            yield Notice(
                "model_decayed", f"Expect less, since the version {model.version} {found.verdict}."
            )


def _reach(drawn: Draw, terms: Terms) -> dict[str, float | None]:
    """The smallest effect that the groups of the best could show, and the figures behind it."""
    best = drawn.chosen.head(sum(drawn.sizes) or len(drawn.chosen))
    risks, effects = (best[name].to_numpy() for name in ("churn_probability", "effect"))
    rate = terms.save_rate or float(effects.sum() / max(risks.sum(), effects.sum()))
    probabilities = drawn.worthwhile["churn_probability"].to_numpy()
    return {
        "expected_churn": risks.mean(),
        "save_rate": rate,
        "smallest_save_rate": smallest_save_rate(probabilities, *drawn.sizes),
        "control_needed": control_needed(probabilities, terms.for_the_best, rate),
    }


def _effects_used(effects: Effects, scored: pl.DataFrame) -> EffectsUsed:
    return EffectsUsed(
        name=effects.name,
        basis=effects.manifest.basis,
        driven_away=(scored["effect"] < 0).sum(),
        unlike=scored["unlike"].sum(),
    )


def _parities(
    model: ModelVersion,
    table: Table,
    candidates: Candidates,
    scored: pl.DataFrame,
    chosen: pl.DataFrame,
) -> tuple[Parity, ...]:
    """Of those who could be called, the share of each group that is on the list."""
    protected = protected_fields(model.manifest)
    for name in (field.name for field in protected if table.find(field.name) is None):
        table.notices.append(
            Notice(
                "protected_column_missing",
                f"{table.name} has no column {name}, to compare the list's groups by",
            )
        )
    columns = *audited_features(model.schema, candidates.values), *read_audited(protected, table)
    places = scored["place"].to_numpy().astype(np.intp)
    is_chosen = np.isin(places, chosen["place"].to_numpy())
    return tuple(filter(None, (parity(column[places], is_chosen) for column in columns)))


def _curve(gains: Floats, called: float) -> tuple[Point, ...]:
    """Expected gain as more of the best are taken, of whom the share `called` get a call."""
    totals = np.r_[0, gains.cumsum()]
    taken = np.unique(np.linspace(0, len(gains), _CURVE_POINTS).astype(int))
    return tuple(Point(calls=round(n * called), gain=round(totals[n] * called, 2)) for n in taken)
