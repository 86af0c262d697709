"""`churn drift`."""

from typer import Exit

from app.cli.declaring import with_options
from app.cli.options import AsJson, CutOff, Database, Demo, File, Models, chosen_model
from app.cli.terminal import progress, say, show, show_table
from churn.drift.counts import DriftMonitor
from churn.drift.detection import FEWEST_ROWS
from churn.errors import InputError
from churn.phrases import listed
from churn.scoring.entry import score
from churn.workspace.requests import Reading


@with_options
def drift(
    file: File,
    cut_off: CutOff,
    how: Reading,
    as_json: AsJson = False,
    database: Database = None,
    models: Models = None,
    demo: Demo = False,
) -> None:
    """Compare a table with the training data. Exits 1 on drift, 0 without, 2 if it cannot judge."""
    from churn.history.opening import open_customers
    from churn.tables.checking import TableChecker

    model = chosen_model(models, demo)
    monitor = DriftMonitor(model)
    history = model.manifest.history
    with (
        progress() as report,
        open_customers(file, history, how.reading, cut_off.as_of, progress=report) as table,
    ):
        checker = TableChecker(model.validator, table)
        for chunk in checker.chunks(with_ids=False):
            score(model, checker.check_values(chunk), None, observers=[monitor.add])
            report("Comparing", table.share_read)
    say(*table.notices)
    verdict = monitor.drift()
    if verdict.status == "too few rows":
        fact = f"too few rows to judge drift: {verdict.rows}, where it takes {FEWEST_ROWS}"
        raise InputError(fact, code="too_few_rows")
    moved = [shift.field for shift in verdict.fields if shift.status != "stable"]
    if as_json:
        print(verdict.model_dump_json(indent=2))
    else:
        shifts = sorted(verdict.fields, key=lambda shift: (shift.status, -shift.psi))
        rows = [(shift.field, f"{shift.psi:.3f}", shift.status, shift.detail) for shift in shifts]
        show_table([("field", "PSI", "status", ""), *rows])
        show(f"Drift in {listed(moved)}." if moved else f"No drift in {verdict.rows:,} rows.")
    raise Exit(1 if moved else 0)
