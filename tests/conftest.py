import os
import shutil
import subprocess
import sys

import polars as pl
import pytest
from filelock import FileLock
from hypothesis import settings

import churn
import training
from app.cli.collector import collect_garbage_seldom
from tests import postgresql
from tests.histories import BY_ACCOUNT, by_account, write_history
from tests.journals import Office
from tests.support import asgi_client, bank_table, serving
from training import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A test that uses one of these fixtures is of that slow kind. Other slow tests carry a mark.
SLOW_FIXTURES = {
    "browser": "browser",
    "effects": "training",
    "history_model": "training",
    "postgres": "postgresql",
    "server": "process",
    "spark": "process",
    "store": "training",
    "tls_files": "process",
    "train": "training",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in SLOW_FIXTURES.keys() & item.fixturenames:
            item.add_marker(SLOW_FIXTURES[fixture])
    collect_garbage_seldom()


@pytest.fixture(autouse=True)
def _no_trial_process_for_workbooks(request, monkeypatch):
    """churn first loads each workbook in another process, to see that it fits in memory.

    That takes far longer than reading a small one, so only tests marked `process` do it.
    """
    if not request.node.get_closest_marker("process"):
        monkeypatch.setattr("churn.formats.workbook._LARGEST_TRIED", -1)


@pytest.fixture(scope="session")
def built_once(tmp_path_factory, worker_id):
    """Gives a named folder that the first worker to ask has filled, and that all of them share."""
    base = tmp_path_factory.getbasetemp()
    root = base if worker_id == "master" else base.parent

    def folder_of(name, fill):
        with FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                fill(draft := tmp_path_factory.mktemp(name))
                draft.rename(root / name)
        return root / name

    return folder_of


@pytest.fixture(scope="session")
def tls_files(tmp_path_factory):
    """A key, and its certificate for 127.0.0.1."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"
    files = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*command, *files], check=True, capture_output=True)
    return key, certificate


@pytest.fixture(scope="session")
def bank_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "bank.csv"
    bank_table(3000).write_csv(path)
    return path


@pytest.fixture(scope="session")
def store(bank_file, built_once):
    """A store that no test may change. Its one version, `first`, is of the default recipe."""
    options = training.Options(
        name="first",
        limits={"Age": (0, 120)},
        aliases={"Credit_Score__c": "CreditScore", "Contact__c": "CustomerId"},
        horizon="2 years",
    )

    def train(folder):
        trained = training.train(bank_file, options, models=folder / "store")
        trained.split.write_parquet(folder / "split.parquet")

    return built_once("trained", train) / "store"


@pytest.fixture(scope="session")
def model(store):
    return churn.load(store)


@pytest.fixture(scope="session")
def split(store):
    """The side, label and score of each row of `bank_file`, as training gave them."""
    return pl.read_parquet(store.parent / "split.parquet")


@pytest.fixture(scope="session")
def bank():
    return synthetic.bank(1500, seed=3, cards=3)


@pytest.fixture(scope="session")
def history(bank, built_once):
    """The bank's history file. Its ledger is keyed by account. No test may change its folder."""
    folder = built_once("history", lambda draft: write_history(draft, by_account(bank), BY_ACCOUNT))
    return folder / "history.toml"


@pytest.fixture(scope="session")
def history_model(history):
    """Trained as of 2026, which leaves half a year to judge it on.

    The default recipe would take four times as long. The manual's examples run it on a history.
    """
    options = training.Options(name="history", recipe="logistic", as_of="2026-01-01", keep=["sex"])
    models = history.parent / "models"
    with FileLock(history.parent.with_name("history-model.lock")):
        if not models.exists():
            training.train(history, options, models=models)
    return churn.load(models)


@pytest.fixture(scope="session")
def demo():
    return churn.load(churn.demo_folder())


@pytest.fixture(scope="session")
def _three_versions(store, built_once):
    table = bank_table(600, seed=1)
    tables = {"second": table, "wider": table.with_columns(Visits=table["Age"] % 7)}
    aliases = {"Credit_Score__c": "CreditScore", "Contact__c": "CustomerId"}

    def train(folder):
        shutil.copytree(store, folder, dirs_exist_ok=True)
        for name, rows in tables.items():
            options = training.Options(recipe="logistic", name=name, aliases=aliases)
            training.train(rows, options, models=folder)

    return built_once("versions", train)


@pytest.fixture
def own_store(_three_versions, tmp_path):
    """A store to change: `first` is active, `second` has its fields, and `wider` needs one more."""
    return shutil.copytree(_three_versions, tmp_path / "models")


@pytest.fixture(scope="session")
def server(store):
    with serving("--models", store) as running:
        yield running


@pytest.fixture
def client(store):
    """The app of `server`, in this process."""
    with asgi_client(CHURN_MODELS=store) as connected:
        yield connected


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.programs():
        pytest.skip("needs PostgreSQL's initdb")
    with postgresql.running("-c fsync=off -c timezone=Europe/Berlin") as running:
        yield running


@pytest.fixture(params=postgresql.KINDS)
def url(request, tmp_path):
    """That of a new, empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/journal.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def office(own_store, url):
    """`own_store` with a journal of each kind."""
    return Office(own_store.parent, url)


@pytest.fixture
def small_office(own_store):
    """The same, in SQLite alone."""
    return Office(own_store.parent, f"sqlite:///{own_store.parent}/journal.db")


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    return playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, request):
    """Fails the test if a script errs, the security policy is broken or another host is asked."""
    faults = []
    with browser.new_context(**getattr(request, "param", {})) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        local = ("http://127.0.0.1:", "file:", "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def spark():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java on PATH")
    from pyspark.sql import SparkSession

    settings = {
        "ui.enabled": False,
        "sql.shuffle.partitions": 2,
        # On so few rows, compiling code takes longer than running it.
        "sql.codegen.wholeStage": False,
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "sql.session.timeZone": "Asia/Tokyo",
    }
    builder = SparkSession.builder.master("local[1]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with builder.config(
            map={f"spark.{k}": v for k, v in settings.items()}
        ).getOrCreate() as session:
            yield session
