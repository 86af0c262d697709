"""Imports run one way, and the plain install needs no training library."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT, SAMPLE

TRAINING_LIBRARIES = {
    "catboost",
    "joblib",
    "keras",
    "onnx",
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
    "churn/stock.py": {"joblib", "pandas"},
    "churn/quiet_keras.py": {"keras", "tensorflow"},
    "app/commands/train.py": {"training"},
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    found = {
        path.relative_to(ROOT).as_posix(): crossing
        for path in (ROOT / package).rglob("*.py")
        if (crossing := FORBIDDEN[package] & {*imported(path)})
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
def test_only_training_needs_the_training_libraries(command, tmp_path):
    result = without({*TRAINING_LIBRARIES, "training"}, *command, "--demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_the_service_starts_without_the_table_libraries(tmp_path):
    result = without({*TRAINING_LIBRARIES, "polars", "pyarrow"}, "openapi", "--demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_training_without_its_extra_says_what_to_install(tmp_path):
    result = without(TRAINING_LIBRARIES, "train", SAMPLE, cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "[train]" in result.stderr
