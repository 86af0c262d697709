"""What `churn score` records, what a lookup tells, and what erasing and pruning leave."""

import json
import os
import pty
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from churn.journal import schema
from churn.journal.erasure import forget
from churn.journal.recording import record
from churn.records.validator import Checked
from churn.scoring.entry import Scores
from tests.journals import connected, execute
from tests.support import BIN, SAMPLE, assert_fails, bank_table, environment, run, run_process, says

CUSTOMERS = bank_table(200).with_columns(CustomerId=pl.format("K-{}-x", "CustomerId"))
IDS = sorted(CUSTOMERS["CustomerId"])
FIRST = CUSTOMERS["CustomerId"][0]
PLAN = "--budget=9999", "--cost=0.01", "--value=500", "--save-rate=0.3", "-o", "plan.csv"


def test_the_migrations_make_the_tables_that_the_code_uses(office):
    with connected(office.url) as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.REVISION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
    assert "up to date" in office("journal", "upgrade")
    execute(office.url, "UPDATE journal_revision SET version_num = '999'")
    assert_fails(office.attempt("customer", "show", 1), code="newer_journal")


def test_a_score_can_be_told_again_with_its_day_its_version_and_its_reasons(office, model):
    office("score", office.write("march.csv", CUSTOMERS), "--as-of=2026-03-01")
    office("models", "use", "second", "--force")
    office("score", office.write("april.csv", CUSTOMERS.with_columns(Age=33)), "--as-of=2026-04-01")
    now, then = (office.json("customer", "show", FIRST, *on) for on in ([], ["--on=2026-03-03"]))
    expected = model.score(CUSTOMERS.head(1), 3).row(0, named=True)
    assert all(reason.pop("words") for reason in then["latest"]["reasons"])
    assert {
        key: then["latest"][key] for key in ("churn_probability", "reasons")
    }.items() < expected.items()
    assert (then["latest"]["model_version"], then["latest"]["age_days"]) == ("first", 2)
    assert (now["latest"]["model_version"], now["latest"]["values"]["Age"]) == ("second", 33)
    assert [one["as_of"] for one in now["earlier"]] == ["2026-03-01"]
    shown = office("customer", "show", FIRST, "--earlier=0")
    assert "Reasons, from a base" in shown
    assert "earlier ones still" in shown
    assert office("journal", "log").count(f"{FIRST}  read a customer") == 3


def test_another_version_under_the_same_name_gives_no_reasons(small_office):
    small_office("score", small_office.write("c.csv", CUSTOMERS))
    shutil.rmtree(small_office.folder / "models/first")
    (small_office.folder / "models/second").rename(small_office.folder / "models/first")
    latest = small_office.json("customer", "show", FIRST)["latest"]
    assert "reasons" not in latest
    assert "no longer has this first" in latest["warnings"][0]


@pytest.mark.process
def test_a_job_that_runs_twice_counts_once_and_a_correction_is_kept(office):
    office.write("a.csv", CUSTOMERS)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: office.in_new_process("score", "a.csv"), range(2)))
    assert office.ids() == IDS
    age = pl.when(pl.col("CustomerId") == FIRST).then(77).otherwise("Age")
    office.write("b.csv", CUSTOMERS.with_columns(Age=age).reverse())
    for name in ("b.csv", "a.csv"):
        assert "Recorded 1 score as of" in office("score", name)
    assert office.json("customer", "show", FIRST)["latest"]["values"]["Age"] == CUSTOMERS["Age"][0]


def test_what_has_no_sure_id_or_no_score_is_not_recorded(small_office):
    office, guessed = small_office, bank_table(200).rename({"CustomerId": "cif"})
    office("score", office.write("a.csv", CUSTOMERS), "--no-record")
    office("score", office.write("b.csv", CUSTOMERS.drop("CustomerId")))
    assert "confirm the id's column with --id" in office("score", office.write("c.csv", guessed))
    (office.folder / "d.csv").write_text(CUSTOMERS.write_csv() + '"never closed,1\n')
    office("score", "d.csv", status=2)
    assert_fails(office.attempt("score", "a.csv", "--as-of=2190-01-01"), "yet to come")
    assert office.ids() == []
    office.write("c.csv", guessed.with_columns(guessed["Age"].scatter(0, -5)))
    office("score", "c.csv", "--id=cif", status=3)
    assert office.ids() == sorted(guessed["cif"][1:].cast(pl.String))


def test_a_marked_store_goes_only_with_its_journal(small_office, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    file = tmp_path / small_office.write("c.csv", CUSTOMERS)
    for command in (["score", file], ["campaign", "plan", file, *PLAN], ["serve"], ["evaluate"]):
        for store in ("../models", "../models/first"):
            assert_fails(run(*command, "--models", store, cwd=elsewhere), code="no_journal")
    assert_fails(run("journal", "init", "--models=../models", cwd=elsewhere), "--force")
    assert not list(elsewhere.iterdir())
    run("journal", "init", cwd=elsewhere)
    assert_fails(run("score", file, "--models=../models", cwd=elsewhere), code="other_journal")
    assert {path.stat().st_mode & 0o777 for path in elsewhere.iterdir()} == {0o600}
    assert_fails(
        run("score", file, "--demo", "--journal=typo.db", cwd=elsewhere),
        "typo.db",
        code="no_journal",
    )


@pytest.mark.parametrize("typo", ["postgresql:/bank:s3cret@db/j", "host=db password=s3cret"])
def test_a_mistyped_url_is_not_quoted_as_a_path(typo, tmp_path):
    result = run("journal", "init", "--journal", typo, cwd=tmp_path)
    assert_fails(result, code="invalid_journal_location")
    assert "s3cret" not in result.stderr


def test_a_secret_is_never_replaced_unasked(small_office):
    small_office.variables.clear()
    for command in (["customer", "forget", "A-1"], ["journal", "init"]):
        assert_fails(small_office.attempt(*command), code="missing_journal_secret")
    small_office("journal", "init", "--force")
    small_office("customer", "forget", "A-1")


@pytest.mark.process
def test_without_a_journal_no_database_library_is_loaded(tmp_path):
    result = run_process(
        "score", SAMPLE, "--demo", "-o", "s.csv", cwd=tmp_path, PYTHONPROFILEIMPORTTIME=1
    )
    assert "polars" in result.stderr
    assert not any(name in result.stderr for name in ("sqlalchemy", "psycopg", "alembic"))
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_an_erased_customer_is_gone_and_is_neither_recorded_nor_called_again(office):
    stayer = CUSTOMERS.filter(Exited=0)["CustomerId"][0]
    office("score", office.write("c.csv", CUSTOMERS), "--as-of=2026-03-01")
    office("customer", "show", stayer)
    assert "Erased 1 score" in (said := office("customer", "forget", stayer))
    assert "backups" in said
    assert says(office("score", "c.csv"), "1 of erased customers were not recorded")
    assert_fails(office.attempt("customer", "show", stayer), "holds nothing")
    assert says(office("campaign", "plan", "c.csv", *PLAN), "erased from the journal: 1")
    assert stayer not in (office.folder / "plan.csv").read_text()
    assert "erased a customer" in (log := office("journal", "log"))
    assert stayer not in log
    assert {*office.ids()} == {*IDS} - {stayer}
    office.variables["CHURN_JOURNAL_SECRET"] = "another secret, long enough"
    assert_fails(office.attempt("score", "c.csv"), code="wrong_journal_secret")


def test_the_secret_is_a_private_file_outside_the_journal(url, tmp_path):
    where = {"cwd": tmp_path, "HOME": tmp_path, "CHURN_JOURNAL": url}
    for command in (["journal", "init"], ["customer", "forget", "A-1"]):
        assert run(*command, **where).returncode == 0
    [file] = tmp_path.rglob("*.key")
    assert file.stat().st_mode & 0o777 == 0o600
    secret = file.read_text()
    file.unlink()
    for command in (["journal", "init"], ["score", SAMPLE, "--demo"]):
        assert_fails(run(*command, **where), code="missing_journal_secret")
    assert run("score", SAMPLE, "--demo", **where, CHURN_JOURNAL_SECRET=secret).returncode == 0


@pytest.mark.process
def test_no_byte_of_an_erased_id_stays_in_the_file(small_office, model):
    """Scores that arrive in no order split pages, which leaves copies that no deletion zeroes."""
    random, width = np.random.default_rng(0), len(model.schema.fields)
    ids = [f"ID{number:05}{'X' * (number % 150)}." for number in random.permutation(1500)]
    with small_office.journal() as journal:
        for _ in range(2):
            found = Scores("first", ids, Checked(np.ones((1500, width))), np.ones(1500), None)
            record(journal, [(model, found)])
        for customer in ids[:250]:
            assert forget(journal, customer, "test").scores == 2
        files = small_office.folder.glob("journal.db*")
        # In another process, as closing a file here would drop this one's locks on it.
        held = subprocess.run(["cat", *files], capture_output=True, check=True).stdout
    assert [customer for customer in ids[:251] if customer.encode() in held] == [ids[250]]


@pytest.mark.parametrize(("answer", "kept"), [(b"n\n", True), (b"y\n", False)])
@pytest.mark.process
def test_on_a_terminal_an_erasure_is_asked_about(small_office, answer, kept):
    small_office("score", small_office.write("c.csv", CUSTOMERS))
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command, variables = [BIN / "churn", "customer", "forget", FIRST], small_office.variables
    subprocess.run(command, stdin=theirs, cwd=small_office.folder, env=environment(**variables))
    os.close(ours), os.close(theirs)
    assert (FIRST in small_office.ids()) == kept


def test_pruning_keeps_erasures_and_running_campaigns_and_results_survive(office):
    today, (stayer, leaver, erased, waiting) = date.today(), IDS[:4]
    old, recent = today - timedelta(900), today - timedelta(30)
    for day in (old, recent):
        office("score", office.write("c.csv", CUSTOMERS), f"--as-of={day}")
    places = zip((1, 1, 1, 2), (stayer, leaver, erased, waiting), strict=True)
    execute(
        office.url,
        "INSERT INTO journal_campaigns (id, name, started, ends)"
        f" VALUES (1, 'over', '{old}', '{old + timedelta(90)}'),"
        f" (2, 'running', '{old + timedelta(50)}', '{today + timedelta(9)}')",
        'INSERT INTO journal_assignments (id, campaign, customer_id, chance, "group") VALUES '
        + ", ".join(f"({n}, {c}, '{i}', 0.9, 'control')" for n, (c, i) in enumerate(places)),
    )
    days = [old + timedelta(n) for n in (5, 6, 100)]
    office.write("left.csv", pl.DataFrame({"CustomerId": [leaver, erased, waiting], "left": days}))
    office("journal", "outcomes", "left.csv", f"--as-of={days[2] + timedelta(1)}")
    office("customer", "forget", erased)
    assert says(office("journal", "prune", "--older-than=2 years"), "199 scores, 1 outcome")
    rows = execute(office.url, 'SELECT customer_id, "left" FROM journal_assignments ORDER BY id')
    assert rows == [(None, False), (None, True), (None, True), (waiting, None)]
    found = office.json("customer", "show", waiting)
    assert (found["latest"]["as_of"], found["earlier"]) == (str(recent), [])
    assert (found["campaigns"][0]["name"], found["outcomes"]) == (
        "running",
        [{"left_on": str(days[2])}],
    )
    assert says(office("score", "c.csv"), "1 of erased")
    assert json.dumps(found).count(erased) == 0
