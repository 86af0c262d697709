"""Imports run one way, and the plain install needs no training library."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT, SAMPLE, environment

TRAINING_LIBRARIES = {
    "catboost",
    "joblib",
    "keras",
    "pandas",
    "scipy",
    "sklearn",
    "tensorflow",
}
FORBIDDEN = {
    "churn": {"app", "training", "fastapi", "starlette", "typer", *TRAINING_LIBRARIES},
    "training": {"app", "fastapi", "starlette", "typer"},
    "app": {"training", *TRAINING_LIBRARIES},
}
EXCEPTIONS = {
    "churn/models/keras_engine.py": {"joblib", "pandas", "sklearn"},
    "churn/models/quiet_keras.py": {"keras", "tensorflow"},
    "app/cli/train.py": {"training"},
    "app/cli/retrain.py": {"training"},
    "app/cli/tour.py": {"training"},
    "app/cli/learn.py": {"training"},
    "app/routes/effects.py": {"training"},
}
# Each package's rooms and loose modules, from the bottom up. One may import only those before it.
ORDER = {
    "churn": "errors phrases days parameters scratch atomic records statistics tables database"
    " formats departures history models scoring outcomes drift evaluation report journal campaign"
    " workspace api spark __init__",
    "training": "options data repeating recipes artifacts effects trained pipeline learning"
    " synthetic __init__",
    "app": "__init__ encoding settings telemetry http serving kserve openapi routes server main"
    " cli",
}


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path): path for package in ORDER for path in (ROOT / package).rglob("*.py")}


def imported(path):
    """The modules that a file imports anywhere, even inside a function."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def room_of(module):
    return [*module.split("."), "__init__"][1]


@pytest.mark.parametrize("package", ORDER)
def test_rooms_import_only_those_below_them(package):
    order = ORDER[package].split()
    ours = {name: path for name, path in MODULES.items() if name.split(".")[0] == package}
    assert {*map(room_of, ours)} == {*order}
    upward = [
        (name, other)
        for name, path in ours.items()
        for other in ours.keys() & imported(path)
        if order.index(room_of(other)) > order.index(room_of(name))
    ]
    assert upward == []
    assert all(
        ast.get_docstring(ast.parse(p.read_text())) for p in ROOT.glob(f"{package}/**/__init__.py")
    )


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: MODULES.keys() & imported(path) for name, path in MODULES.items()}
    assert {*TopologicalSorter(graph).static_order()} == MODULES.keys()


def test_only_the_command_line_names_its_flags():
    core = [
        path
        for name, path in MODULES.items()
        if not name.startswith(("app", "training.synthetic.__main__"))
    ]
    assert [path for path in core if re.search(r"(?<![\w-])--[a-z]", path.read_text())] == []


@pytest.mark.process
def test_importing_changes_nothing_global():
    state = "gc.get_threshold(), gc.get_freeze_count(), dict(os.environ), signal.getsignal(15),"
    state += "threading.active_count(), logging.root.handlers[:]"
    program = f"import gc, logging, os, signal, threading; before = {state}\n"
    program += f"import app.cli, app.main, churn, training; assert before == ({state})"
    subprocess.run([sys.executable, "-c", program], check=True, env=environment())


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    found = {
        path.relative_to(ROOT).as_posix(): crossing
        for path in (ROOT / package).rglob("*.py")
        if (crossing := FORBIDDEN[package] & {name.split(".")[0] for name in imported(path)})
    }
    assert found == {
        name: allowed for name, allowed in EXCEPTIONS.items() if name.startswith(package)
    }


def without(libraries, *arguments, cwd):
    """Runs the command as if the libraries were not installed."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(libraries)}))"
    program = f"{hide}; import app.cli; app.cli.main()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [
        ["score", SAMPLE, "--reasons", 1, "-o", "scores.xlsx"],
        ["evaluate", SAMPLE, "--report", "report.html"],
        ["drift", SAMPLE],
        ["campaign", "plan", SAMPLE, "--budget=100", "--cost=5", "--value=500", "--save-rate=0.3"],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.process
def test_only_training_needs_the_training_libraries(command, tmp_path):
    result = without({*TRAINING_LIBRARIES, "training"}, *command, "--demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.process
def test_the_service_starts_without_the_table_libraries(tmp_path):
    result = without({*TRAINING_LIBRARIES, "polars", "pyarrow"}, "openapi", "--demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.process
def test_a_csv_is_scored_without_arrow_or_a_database_library(tmp_path):
    result = without({"pyarrow", "sqlalchemy"}, "score", SAMPLE, "--demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.process
def test_training_without_its_extra_says_what_to_install(tmp_path):
    result = without(TRAINING_LIBRARIES, "train", SAMPLE, cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "[train]" in result.stderr
