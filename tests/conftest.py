import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import churn
import training
from tests import postgresql
from tests.histories import BY_ACCOUNT, by_account, write_history
from tests.journals import Office
from tests.support import bank_table, serving
from training import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
def trained(bank_file, tmp_path_factory):
    """The default recipe, as the version `first` of a store that no test may change."""
    options = training.Options(
        name="first",
        limits={"Age": (0, 120)},
        aliases={"Credit_Score__c": "CreditScore", "Contact__c": "CustomerId"},
        horizon="2 years",
    )
    return training.train(bank_file, options, models=tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def model(trained):
    return trained.model


@pytest.fixture(scope="session")
def store(model):
    return model.folder.parent


@pytest.fixture(scope="session")
def bank():
    return synthetic.bank(1500, seed=3, cards=3)


@pytest.fixture(scope="session")
def history(bank, tmp_path_factory):
    """The bank's history file. Its ledger is keyed by account. No test may change its folder."""
    return write_history(tmp_path_factory.mktemp("history"), by_account(bank), BY_ACCOUNT)


@pytest.fixture(scope="session")
def history_model(history):
    """Trained as of 2026, which leaves half a year to judge it on."""
    options = training.Options(name="history", as_of="2026-01-01", keep=["sex"])
    return training.train(history, options, models=history.parent / "models").model


@pytest.fixture(scope="session")
def demo():
    return churn.load(churn.demo_folder())


@pytest.fixture(scope="session")
def _three_versions(store, tmp_path_factory):
    folder = shutil.copytree(store, tmp_path_factory.mktemp("versions") / "models")
    table = bank_table(600, seed=1)
    aliases = {"Credit_Score__c": "CreditScore", "Contact__c": "CustomerId"}
    for name, rows in {
        "second": table,
        "wider": table.with_columns(Visits=table["Age"] % 7),
    }.items():
        training.train(
            rows, training.Options(recipe="logistic", name=name, aliases=aliases), models=folder
        )
    return folder


@pytest.fixture
def own_store(_three_versions, tmp_path):
    """A store to change: `first` is active, `second` has its fields, and `wider` needs one more."""
    return shutil.copytree(_three_versions, tmp_path / "models")


@pytest.fixture(scope="session")
def server(store):
    with serving("--models", store) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.programs():
        pytest.skip("needs PostgreSQL's initdb")
    with postgresql.running("-c fsync=off -c timezone=Europe/Berlin") as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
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
        "sql.shuffle.partitions": 5,
        "sql.session.timeZone": "Asia/Tokyo",
    }
    builder = SparkSession.builder.master("local[2]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with builder.config(
            map={f"spark.{k}": v for k, v in settings.items()}
        ).getOrCreate() as session:
            yield session
