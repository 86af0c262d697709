from typer import Exit

from app.cli import options as shared
from app.cli.terminal import progress, say, show, show_table
from churn.drift.counts import DriftMonitor
from churn.drift.detection import FEWEST_ROWS
from churn.errors import InputError
from churn.phrases import listed
from churn.scoring.entry import score
from churn.tables.options import ReadOptions


def drift(
    file: shared.File,
    as_json: shared.AsJson = False,
    as_of: shared.AsOf = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Compare a table with the training data. Exits 1 on drift, 0 without, 2 if it cannot judge."""
    from churn.history.opening import open_customers
    from churn.tables.checking import TableChecker

    model = shared.chosen_model(models, demo)
    monitor = DriftMonitor(model)
    history, reading = model.manifest.history, ReadOptions(encoding, decimal, sheet)
    with (
        progress() as report,
        open_customers(file, history, reading, as_of, progress=report) as table,
    ):
        remarks = table.notices
        checker = TableChecker(model.validator, table)
        for chunk in checker.chunks(with_ids=False):
            score(model, checker.check_values(chunk), None, observers=[monitor.add])
            report("Comparing", table.share_read)
    say(*remarks)
    found = monitor.drift()
    if found.status == "too few rows":
        raise InputError(f"too few rows to judge drift: {found.rows}, where it takes {FEWEST_ROWS}")
    moved = [shift.field for shift in found.fields if shift.status != "stable"]
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        shifts = sorted(found.fields, key=lambda shift: (shift.status, -shift.psi))
        rows = [(shift.field, f"{shift.psi:.3f}", shift.status, shift.detail) for shift in shifts]
        show_table([("field", "PSI", "status", ""), *rows])
        show(f"Drift in {listed(moved)}." if moved else f"No drift in {found.rows:,} rows.")
    raise Exit(1 if moved else 0)
