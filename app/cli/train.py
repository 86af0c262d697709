"""`churn train`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from app.cli.declaring import with_options
from app.cli.options import ColumnChoices, CutOff, File, NewName, TablePlace
from app.cli.terminal import progress, say, show, show_cut_offs, show_metrics, show_table
from churn.errors import InputError, ModelError, Notice
from churn.models.version import ModelVersion
from churn.phrases import counted, figure, listed
from churn.records.schema import Category, Field, Number
from churn.tables.options import ReadOptions
from churn.workspace.requests import Dates, Reading


class _Dating(CutOff):
    dates: Dates = None


def _for_the_file_of(option: str) -> object:
    return Option(help=f"The same, for the file that {option} names.")


@with_options
def train(
    *,
    file: File,
    columns: ColumnChoices,
    protected: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Keep a column out, and compare groups by it. Repeatable."),
    ] = None,
    limit: Annotated[
        list[str] | None, Option(metavar="COL=MIN:MAX", help="Refuse numbers outside. Repeatable.")
    ] = None,
    alias: Annotated[
        list[str] | None, Option(metavar="NAME=COL", help="Another name for a field. Repeatable.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Test on this, fit all of FILE.")
    ] = None,
    outcomes: Annotated[
        Path | None, Option(metavar="FILE", help="A later file of who left.")
    ] = None,
    absent_means: Annotated[
        Literal["left"] | None, Option(help="Customers whom the outcomes file lacks have left.")
    ] = None,
    horizon: Annotated[str | None, Option(help='The period the outcome covers: "2 years".')] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="The date of each row, in stacked snapshots.")
    ] = None,
    dating: _Dating,
    recipe: Literal["distilled", "mlp-6-6", "mlp-12-24", "logistic"] = "distilled",
    seed: int = 0,
    threshold: Annotated[
        str, Option(metavar="P|top:N%", help="Above this the verdict is churn, or for the top N%.")
    ] = "0.5",
    name: NewName = None,
    description: Annotated[str | None, Option(help="A note for /model and the report.")] = None,
    split_out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's side, label and score.")
    ] = None,
    place: TablePlace,
    activate: Annotated[bool, Option("--activate", help="Make the new version active.")] = False,
    force: Annotated[
        bool, Option("--force", help="Even if it could fail today's callers.")
    ] = False,
    how: Reading,
    test_encoding: Annotated[str | None, _for_the_file_of("--test")] = None,
    test_decimal: Annotated[Literal[".", ","] | None, _for_the_file_of("--test")] = None,
    test_sheet: Annotated[str | None, _for_the_file_of("--test")] = None,
    outcomes_encoding: Annotated[str | None, _for_the_file_of("--outcomes")] = None,
    outcomes_sheet: Annotated[str | None, _for_the_file_of("--outcomes")] = None,
) -> None:
    """Train a model on a table of customers or on a history, and add it to the store."""
    import training
    from churn.formats.writers import refuse_table_target, save
    from churn.history.file import files_of

    store = place.settings.finder.store
    options = training.Options(
        **dict(columns),
        **dict(dating),
        protected=protected or (),
        limits=dict(map(_limit, limit or ())),
        aliases=dict(map(_alias, alias or ())),
        absent_means=absent_means,
        horizon=horizon,
        time=time,
        recipe=recipe,
        seed=seed,
        threshold=_threshold(threshold),
        name=name,
        description=description,
    )
    if split_out:
        refuse_table_target(split_out, "split", *files_of(file), test, outcomes)
    with progress(log_stages=True) as report:
        trained = training.train(
            file,
            options,
            models=store.root,
            test=test,
            outcomes=outcomes,
            reading=how.reading,
            test_reading=ReadOptions(test_encoding, test_decimal, test_sheet),
            outcomes_reading=ReadOptions(outcomes_encoding, sheet=outcomes_sheet),
            journal=place.journal,
            progress=report,
        )
    version = trained.model.version
    show_training(trained.model)
    say(*trained.notices, f"Saved version {version} in the store {store.root}")
    if split_out:
        save([trained.split], split_out, "split")
    where = f" --models {shlex.quote(str(place.models))}" if place.models else ""
    try:
        active = trained.activated or (activate and store.activate(version, "trained", force=force))
    except ModelError as error:
        error.messages.append(
            Notice("activate_later", f"Then use: churn models use {version}{where} --force")
        )
        raise
    if active:
        say("It is now the active version.")
        return
    if not trained.model.manifest.metrics.beats_chance:
        say("It was not activated: it is not shown to be better than chance.")
    say(f"To make it the active version: churn models use {version}{where}")


def _threshold(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _limit(text: str) -> tuple[str, tuple[float | None, float | None]]:
    try:
        column, span = text.rsplit("=", 1)
        minimum, maximum = (float(end) if end else None for end in span.split(":"))
    except ValueError:
        raise InputError(
            f"--limit {text} is not COL=MIN:MAX; either end may be empty", code="invalid_parameter"
        ) from None
    return column, (minimum, maximum)


def _alias(text: str) -> tuple[str, str]:
    alias, equals, column = text.partition("=")
    if not equals:
        raise InputError(f"--alias {text} is not NAME=COL", code="invalid_parameter")
    return alias, column


def show_training(model: ModelVersion) -> None:
    manifest, provenance = model.manifest, model.manifest.provenance
    target, period = manifest.target, manifest.period
    outcome = (
        f"Target: {target.name} (left: {listed(target.left)}; stayed: {listed(target.stayed)})"
    )
    show(
        f"A leaver {manifest.history.definition.leaving}" if manifest.history else outcome,
        f"Id: {model.schema.id_column or 'none'}",
        *([f"Time: {period.column}, from {period.first} to {period.last}"] if period else []),
        f"Fitted on {counted(provenance.training_rows, 'row')}"
        f" with {counted(provenance.training_leavers, 'leaver')}",
        "",
        "Columns used",
    )
    show_table(
        [
            (f.name, f.sentence) if f.sentence else (f.name, f.kind, _range(f))
            for f in model.schema.fields
        ]
    )
    if manifest.left_out:
        show("", "Columns left out" + ("" if manifest.history else " (--keep overrules)"))
        show_table(list(manifest.left_out.items()))
    if manifest.remarks:
        show("", "Take note", *(f"  {remark}" for remark in manifest.remarks))
    metrics = manifest.metrics
    of_whom = f" of {counted(metrics.customers, 'customer')}" if metrics.customers else ""
    judged = f"{counted(metrics.rows, 'row')}{of_whom}"
    if manifest.backtest:
        fitted = f"a model fitted only on the cut-offs up to {manifest.backtest.last}"
        show("", f"Backtest: {fitted}, on {judged} at later ones")
    else:
        show("", f"Held-out scores, on {judged}")
    show_metrics({manifest.recipe: manifest.metrics, **manifest.baselines})
    if taught := manifest.distillation:
        gap = taught.teacher_auc - taught.student_auc
        show(f"Its teacher's AUC is {taught.teacher_auc:.4f}: a gap of {gap:+.4f}.")
    show_cut_offs(manifest.cut_offs)
    show("", f"Report: {model.folder / 'report.html'}")


def _range(field: Field) -> str:
    if isinstance(field, Number):
        text = f"{figure(field.low)} to {figure(field.high)}"
    else:
        text = listed(field.values, most=6)
    text += "; rare values pooled" if isinstance(field, Category) and field.pooled else ""
    return text + ("; may be blank" if field.may_be_blank else "")
