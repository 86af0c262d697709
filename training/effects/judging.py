"""Judges learned effects on held-out customers: how many a ranking keeps, and whom calls help."""

from collections.abc import Iterator

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from churn.models.effects import Kept, Segment
from churn.models.encoder import Input, Matrix
from churn.models.wording import label_of
from churn.records.schema import MIN_GROUP_SIZE, Flag, Flags, Floats, Rows, Schema
from churn.statistics.estimates import Z95, Estimate, around, error_of_sum, z_for
from training.effects.learner import Learned

# The shares of customers called, at which the report compares the rankings.
_SHARES = 0.1, 0.2, 0.3, 0.5
# Segments are few and large, so that each is easy to read and has a usable interval.
_SEGMENTS = 4
_SMALLEST_SEGMENT = 0.05


def kept_by_share(learned: Learned, customers: Rows) -> Iterator[Kept]:
    """For each share that might be called, the customers kept by each way of choosing them."""
    signals = learned.signals
    places = [
        np.argsort(np.argsort(-by, kind="stable")) for by in (learned.held_out, learned.risks)
    ]
    for share in _SHARES:
        by_effect, by_risk = (place < share * len(signals) for place in places)
        yield Kept(
            share=share,
            by_effect=_kept(signals, customers, by_effect),
            by_risk=_kept(signals, customers, by_risk),
            at_random=_kept(signals, customers, np.ones(len(signals), bool)),
            lead_over_risk=_lead(signals, customers, by_effect, by_risk),
        )


def _kept(signals: Floats, customers: Rows, called: Flags, z: float = Z95) -> Estimate:
    """The customers kept by 1,000 calls to these rows."""
    mean, errors = _mean_and_errors(signals, called)
    return around(mean, error_of_sum(errors, customers), z).times(1000)


def _lead(signals: Floats, customers: Rows, called: Flags, others: Flags) -> Estimate:
    """How many more customers 1,000 calls to these rows keep than 1,000 calls to the others."""
    mean, errors = _mean_and_errors(signals, called)
    other_mean, other_errors = _mean_and_errors(signals, others)
    return around(mean - other_mean, error_of_sum(errors - other_errors, customers)).times(1000)


def _mean_and_errors(signals: Floats, rows: Flags) -> tuple[float, Floats]:
    """The mean signal of these rows, and what each row adds to that mean's error."""
    mean = float(signals[rows].mean())
    return mean, np.where(rows, (signals - mean) / rows.sum(), 0)


def qini(signals: Floats, by: Floats) -> Floats:
    """Customers kept for each 1,000 in the trials, as more are called in this order, from none."""
    return np.append(0, signals[np.argsort(-by, kind="stable")].cumsum() * 1000 / len(signals))


def segments(
    learned: Learned, matrix: Matrix, inputs: tuple[Input, ...], schema: Schema, customers: Rows
) -> list[Segment]:
    """A few groups that a small tree finds in the effects, each measured by its own outcomes."""
    leaves: list[tuple[list[str], Flags]] = [([], np.ones(len(matrix), bool))]
    if learned.moved:
        fewest = max(round(_SMALLEST_SEGMENT * len(matrix)), MIN_GROUP_SIZE)
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_SEGMENTS, min_samples_leaf=fewest, random_state=0
        )
        nodes = tree.fit(matrix, learned.held_out).tree_

        def below(node: int, clauses: list[str], rows: Flags) -> Iterator[tuple[list[str], Flags]]:
            if (column := nodes.feature[node]) < 0:
                yield clauses, rows
                return
            edge = _round_edge(matrix[rows, column], nodes.threshold[node])
            tested, is_over = (
                inputs[column] if column < len(inputs) else None,
                matrix[:, column] > edge,
            )
            for child, over in ((nodes.children_left, False), (nodes.children_right, True)):
                clause = _clause(tested, schema, edge, over)
                among = rows & (is_over == over)
                subject = clause.rpartition(" is ")[0] + (" is over " if over else " is at most ")
                others = [each for each in clauses if not each.startswith(subject)]
                yield from below(
                    child[node], [*others, clause + _or_blank(tested, inputs, matrix[among])], among
                )

        leaves = [
            (clauses, rows)
            for clauses, rows in below(0, *leaves[0])
            if rows.sum() >= MIN_GROUP_SIZE
        ]
    measured = [
        Segment(
            words=f"customers where {' and '.join(clauses)}" if clauses else "customers as a whole",
            customers=rows.sum(),
            kept=_kept(learned.signals, customers, rows, z=z_for(len(leaves))),
        )
        for clauses, rows in leaves
    ]
    return sorted(measured, key=lambda segment: -segment.kept.value)


def _or_blank(tested: Input | None, inputs: tuple[Input, ...], matrix: Matrix) -> str:
    """The words to add to a clause if blanks fall on its side of the split."""
    marks = (
        at
        for at, each in enumerate(inputs)
        if tested and each.field == tested.field and each.kind == "blank"
    )
    has_blanks = any(
        inputs[at] is not tested and matrix[:, at].sum() >= MIN_GROUP_SIZE for at in marks
    )
    return " (or blank)" if has_blanks else ""


def _round_edge(values: Matrix, edge: float) -> float:
    return float(np.floor(edge) if not (values % 1).any() and abs(edge) < 1000 else f"{edge:.3g}")


def _clause(tested: Input | None, schema: Schema, edge: float, over: bool) -> str:
    """One side of a split, in words. With no input, the split is on the risk."""
    side = "over" if over else "at most"
    if tested is None:
        return f"the risk is {side} {edge:.1%}"
    field = schema.fields[tested.field]
    label = f"“{label_of(field)}”"
    if tested.kind == "blank":
        return f"{label} is {'blank' if over else 'known'}"
    if tested.level is not None:
        return f"{label} is {'' if over else 'not '}{field.spell(tested.level)}"
    if isinstance(field, Flag):
        return f"{label} is {'yes' if over else 'no'}"
    return f"{label} is {side} {edge:,.10g}"
