"""`db:NAME` and `.sql` files as tables and as outputs, on SQLite and on PostgreSQL."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from churn.errors import InputError
from churn.formats.opening import open_table
from churn.formats.writers import refuse_table_target, save
from churn.history.dates import Layout
from churn.history.tables import customers_of
from churn.tables.options import ReadOptions
from churn.tables.table import as_text
from tests.histories import PLAIN, tables_of, write_history
from tests.journals import execute, put
from tests.postgresql import PASSWORD
from tests.support import assert_fails, bank_table, refused, run

SCORES = pl.DataFrame({"customer_id": ["007", "'); --"], "churn_probability": [0.5, None]})


@pytest.fixture
def warehouse(url, monkeypatch, tmp_path):
    monkeypatch.setenv("CHURN_DATABASE", url)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    put(url, "customers", bank_table(300))
    return url


def texts(source):
    with open_table(source) as table:
        return [
            as_text(cells).to_list() for cells in table.whole(table.readable).by_position.values()
        ]


def test_a_table_and_a_query_score_as_the_file_does(warehouse, model):
    expected = model.score(bank_table(300))
    query = "-- Tonight's; all of them\nSELECT * FROM customers WHERE 'a%' <> ':b'; /* End. */\n"
    Path("tonight.sql").write_text(query, "utf-16")
    for source in ("db:customers", "db:CUSTOMERS", "tonight.sql"):
        assert_frame_equal(model.score(source), expected)


def test_postgresqls_types_read_as_the_same_cells_of_a_file(postgres, monkeypatch):
    monkeypatch.setenv("CHURN_DATABASE", url := postgres.new_database())
    execute(
        url,
        "CREATE TABLE t (a numeric(30, 3), b numeric, c bool, d char(6), e text, f bytea, g uuid,"
        " h float8, i int[], posted timestamptz, closed date)",
        "INSERT INTO t VALUES (12345678901234567890, 15.000, true, 'ab', E'x\\n\"y', 'id',"
        " '0b9e41c2-77aa-4c1d-9f00-000000000001', 0.1, '{1}', '2026-03-31 22:30Z', 'infinity'),"
        " (0.5, 100, false, '', '', null, null, null, null, null, null)",
        f"ALTER DATABASE {url.rpartition('/')[2]} SET datestyle = 'German'",
    )
    file = {
        "a": pl.Series([Decimal(12345678901234567890), Decimal("0.5")], dtype=pl.Decimal(30, 3)),
        "b": [Decimal("15.000"), Decimal(100)],
        "c": [True, False],
        "d": ["ab", ""],
        "e": ['x\n"y', ""],
        "f": [b"id", None],
        "g": ["0b9e41c2-77aa-4c1d-9f00-000000000001", None],
        "h": [0.1, None],
        "i": ["{1}", None],
        "posted": [datetime(2026, 4, 1, 0, 30, tzinfo=ZoneInfo("Europe/Berlin")), None],
        "closed": ["9999-12-31", None],
    }
    ours, theirs = texts("db:t"), texts(pl.DataFrame(file))
    assert ours[:-2] == theirs[:-2]
    for pair in zip(ours[-2:], theirs[-2:], strict=True):
        days = [Layout().read(pl.Series(cells))[0].to_list() for cells in pair]
        assert days[0] == days[1] != [None, None]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM customers",
        "WITH gone AS (DELETE FROM customers RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM customers RETURNING *",
        "SELECT 1; COMMIT; DELETE FROM customers",
        "SELECT 1) AS a; COMMIT; DELETE FROM customers; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_cannot_write(warehouse, query):
    Path("bad.sql").write_text(query)
    with pytest.raises(InputError, match=r"bad\.sql"):
        texts("bad.sql")
    assert execute(warehouse, "SELECT count(*) FROM customers") == [(300,)]


def test_a_name_is_never_sql(warehouse):
    name = Path('db:50% "off"; DROP TABLE customers; --')
    for _ in range(2):
        save([SCORES], name)
    assert texts(name) == texts(SCORES)
    with refused("missing_table") as caught:
        texts("db:customer")
    caught.match("customer;.* customers")


def test_an_output_replaces_only_what_churn_made_for_that_purpose(warehouse):
    save([SCORES], Path("db:scores"))
    save([SCORES], Path("db:plan"), "plan")
    save([SCORES], Path("db:old"))
    execute(warehouse, "ALTER TABLE old RENAME TO kept", "CREATE TABLE old (mine int)")
    for name in ("customers", "Customers", "plan", "kept", "old"):
        with refused("table_not_ours"):
            save([SCORES], Path(f"db:{name}"))
    assert refuse_table_target(Path("db:plan"), "plan")
    with refused("output_is_input"):
        refuse_table_target(Path("db:scores"), "scores", Path("db:scores"))
    execute(warehouse, "ALTER TABLE scores ADD notes text")
    with pytest.raises(InputError, match="has a column notes"):
        save([SCORES], Path("db:scores"))


def test_an_output_is_written_whole_or_not_at_all_and_keeps_its_views(warehouse):
    def failing():
        yield SCORES.head(1)
        raise InputError("a late fault")

    save([SCORES], Path("db:Scores"))
    execute(warehouse, "CREATE VIEW crm AS SELECT customer_id FROM scores")
    for name in ("scores", "fresh"):
        with pytest.raises(InputError, match="a late fault"):
            save(failing(), Path(f"db:{name}"))
    with refused("every_row_refused"):
        save([SCORES.with_columns(error=pl.lit("Age is blank"))], Path("db:scores"))
    assert texts("db:scores") == texts(SCORES)
    assert not refuse_table_target(Path("db:fresh"), "scores")
    save([SCORES.head(1).with_columns(warnings=pl.lit("none"))], Path("db:scores"))
    assert execute(warehouse, "SELECT * FROM crm") == [("007",)]


def test_the_commands_read_and_write_the_database(warehouse, store, model):
    where = "--database", warehouse, "--models", store
    scored = run("score", "db:customers", "-o", "db:scores", "--reasons", 1, *where)
    assert scored.returncode == 0, scored.stderr
    rows = execute(warehouse, "SELECT customer_id, churn_probability, reasons FROM scores")
    assert [row[:2] for row in rows] == model.score(bank_table(300))[:, :2].rows()
    assert all(" +0." in row[2] or " -0." in row[2] for row in rows)
    terms = "--budget=50", "--cost=1", "--value=500", "--save-rate=0.3", "-o", "db:plan"
    assert run("campaign", "plan", "db:customers", *terms, *where).returncode == 0
    assert_fails(run("campaign", "plan", "db:customers", *terms, *where), "--force")
    result = run("campaign", "result", "db:plan", "db:customers", *where[:2])
    assert "Contact group: 0 of 50 left" in result.stdout


def test_a_history_in_the_database_has_the_features_of_its_files(warehouse, bank, tmp_path):
    expected = customers_of(write_history(tmp_path, tables_of(bank)))
    execute(warehouse, "DROP TABLE customers")
    for name, rows in tables_of(bank).items():
        put(warehouse, name, rows)
    (tmp_path / "sub").mkdir()
    path = tmp_path / "sub" / "history.toml"
    path.write_text(PLAIN.replace('source = "', 'source = "db:').replace(".parquet", ""))
    assert_frame_equal(customers_of(path).rows, expected.rows)
    arguments = "db:customers", "db:ledger", "--horizon=90 days", "-o", "sub/new.toml"
    drafted = run("history", "init", *arguments, "--database", warehouse, cwd=tmp_path).stdout
    assert '[tables.ledger]\nsource = "db:ledger"\nid = "cif"\ntime = "posted"' in drafted


def test_a_look_at_the_first_rows_does_not_read_the_rest(postgres, monkeypatch, tmp_path):
    monkeypatch.setenv("CHURN_DATABASE", postgres.new_database())
    (path := tmp_path / "endless.sql").write_text("SELECT generate_series(1, 10000000000)")
    with open_table(path, ReadOptions(first_cells=10)) as table:
        assert table.whole(table.columns[:1]).size < 1_000_000


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda url: url.replace("bank:", "other:"), "cannot read db:x"),
        (lambda url: url.replace(":s3", ":a@s3"), "%40"),
        (lambda url: url.replace("://", ":"), "is not like"),
        (lambda url: url.replace("postgresql", "oracle"), "driver"),
        (lambda url: url.replace("postgresql", "unheard"), "cannot use"),
        (lambda url: "", "set CHURN_DATABASE"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_password(postgres, change, phrase):
    result = run("score", "db:x", "--demo", CHURN_DATABASE=change(postgres.url("postgres")))
    assert_fails(result, phrase)
    assert PASSWORD not in result.stderr


def test_a_missing_sqlite_file_is_not_made(tmp_path):
    result = run("score", "db:x", "--demo", "--database=sqlite:///bnak.db", cwd=tmp_path)
    assert_fails(result, "no SQLite file bnak.db")
    assert not list(tmp_path.iterdir())
