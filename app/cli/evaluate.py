from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import options as shared
from app.cli.in_use import evaluate_in_use
from app.cli.terminal import progress, say, show, show_cut_offs, show_metrics
from app.settings import Settings
from churn.errors import InputError
from churn.journal.location import find_weighing
from churn.tables.options import ReadOptions


def evaluate(
    file: Annotated[Path | None, Argument(metavar="[FILE]", help=shared.FILE_HELP)] = None,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write the full report.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="VERSION", help="Compare with this version on the same rows.")
    ] = None,
    as_json: shared.AsJson = False,
    as_of: shared.AsOf = None,
    dates: shared.Dates = None,
    id_column: shared.Id = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    check: Annotated[
        bool, Option("--check", help="With no file: exit 1 if the active version has decayed.")
    ] = False,
    horizon: Annotated[
        str | None, Option(help='With no file: for versions that have none, as in "90 days".')
    ] = None,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Judge the model on a later table or a history; with no file, on the journal's scores."""
    if file is None:
        if report or against or as_of or dates or id_column or target or positive:
            raise InputError("these options need a file; without one, see --check and --horizon")
        evaluate_in_use(Settings.read(models, demo, journal), horizon, check, as_json)
        return
    if check or horizon:
        raise InputError("--check and --horizon are for the journal's scores; name no file")
    from churn.evaluation.evaluate import evaluate as judge
    from churn.evaluation.fairness import protected_fields, read_audited
    from churn.evaluation.histories import evaluate_history
    from churn.formats.opening import open_table
    from churn.formats.writers import refuse_target, writing
    from churn.history.file import files_of
    from churn.history.opening import is_history_for

    model = shared.chosen_model(models, demo)
    other = None if against is None else Settings.read(models, demo=False).store.load(against)
    if report:
        refuse_target(report, *files_of(file), *model.files, *(other.files if other else ()))
    audited = protected_fields(model.manifest) if report else []
    weighing = find_weighing(Settings.read(models, demo, journal).find_journal())
    reading = ReadOptions(encoding, decimal, sheet)
    if is_history_for(
        file, reading, as_of, id=id_column, target=target, positive=positive, dates=dates
    ):
        with progress(log_stages=True) as show_progress:
            table, (found, customers, scores) = evaluate_history(
                model, file, as_of, other, weighing, show_progress
            )
        protected = read_audited(audited, table)
        say(*table.notices)
    else:
        with open_table(file, reading, file.name) as flat:
            found, customers, scores = judge(
                model,
                flat,
                id_column=id_column,
                target=target,
                positive=positive,
                against=other,
                dates=shared.date_order(dates),
                weighing=weighing,
            )
            protected = read_audited(audited, flat)
        say(*flat.notices)
    if report:
        from churn.report.rendering import render_report

        with writing(report) as out:
            out.write(render_report(model, customers, scores, protected, later=found).encode())
        say(f"Wrote {report}")
    if as_json:
        say(*map(str, found.trained_on))
        print(found.model_dump_json(indent=2, exclude_none=True))
        return

    metrics, rival = found.metrics, found.against
    counted = f"{metrics.rows:,} customers"
    if metrics.customers:
        counted = f"{metrics.customers:,} customers in {metrics.rows:,} rows"
    show(
        f"{counted}, of {'which' if metrics.customers else 'whom'} {metrics.leavers:,} left."
        " Not counted:"
        f" {found.refused_rows:,} refused, {found.unlabelled_rows:,} with no outcome"
        + (f", {found.seen_rows:,} from the period of training." if found.seen_rows else ".")
    )
    rivals = {rival.model_version: rival.metrics} if rival else {}
    show_metrics({model.version: metrics, **rivals, **found.baselines})
    show(
        f"The riskiest tenth holds {metrics.leavers_in_riskiest_tenth:.0%} of the leavers."
        f" Calibration error: {metrics.calibration_error:.4f}."
        f" Held-out AUC at training: {model.manifest.metrics.auc:.4f}."
    )
    if rival:
        low, high = rival.interval
        show(
            f"AUC against {rival.model_version} on the {rival.rows:,} rows that both score:"
            f" {rival.auc_difference:+.4f} (paired 95% interval {low:+.4f} to {high:+.4f})."
            + (
                " The interval holds zero, so neither is shown to be better."
                if low <= 0 <= high
                else ""
            )
        )
    show_cut_offs(found.cut_offs)
    show(*map(str, found.trained_on))
