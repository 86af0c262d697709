"""From nothing to a served demo, each way that the README gives. These use the committed tree."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BIN, RECORD, ROOT, SAMPLE, environment, says, serving

pytestmark = pytest.mark.install


def sh(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def assert_serves_the_demo(server):
    assert server.post("/predict", json=RECORD).json()["model_version"] == "demo"
    for path in (
        "/",
        "/static/vendor/preact.js",
        "/docs/assets/swagger-ui-bundle.js",
        "/model/report",
    ):
        assert server.get(path).is_success


@pytest.fixture
def clone(tmp_path):
    sh("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def test_make_serve_sets_up_and_serves_whatever_python3_is(clone, tmp_path):
    """`python3` is the machine's own, no pyenv is on the path, and `.venv` is of another Python."""
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".venv/pyvenv.cfg").write_text("version = 3.11.7\n")
    (clone / ".venv/bin/python").write_text("#!/bin/sh\necho Python 3.11.7\n")
    (clone / ".venv/bin/python").chmod(0o755)
    for name in ("bin/uv", "serve.installed"):
        (clone / ".venv" / name).touch()
    python3 = sh("python3", "-c", "import sys; print(sys.executable)", cwd="/").strip()
    path = programs_in(tmp_path, python3=python3, **{"python3.14": Path(sys.executable).resolve()})
    with serving(command=("make", "serve"), cwd=clone, wait=400, MAKEFLAGS="", PATH=path) as server:
        assert_serves_the_demo(server)
    assert not sh("git", "status", "--porcelain", cwd=clone)


def test_a_python_that_cannot_be_had_is_one_line_and_the_old_environment_stays(clone, tmp_path):
    (clone / ".python-version").write_text("3.99\n")
    (clone / ".venv").mkdir()
    (clone / ".venv/pyvenv.cfg").touch()
    variables = environment(PATH=programs_in(tmp_path, uv=BIN / "uv"), UV_PYTHON_DOWNLOADS="never")
    command = "scripts/make-venv", ".venv"
    result = subprocess.run(command, cwd=clone, env=variables, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, says(line, "Install Python 3.99")) == (1, True)
    assert (clone / ".venv/pyvenv.cfg").exists()


def programs_in(folder, **programs):
    """A value for PATH that has these programs, and otherwise only the system's."""
    (folder / "bin").mkdir()
    for name, program in programs.items():
        (folder / "bin" / name).symlink_to(program)
    return f"{folder / 'bin'}:/usr/bin:/bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_with_no_lock_an_installed_copy_serves_and_with_its_extra_trains(clone, tmp_path, source):
    """Users who install this way get each library's newest release, so this fails when they do."""
    address = f"git+{clone.as_uri()}"
    if source == "wheel":
        sh(BIN / "uv", "build", "--quiet", "--wheel", cwd=clone)
        address = next(clone.glob("dist/*.whl")).as_uri()
    programs, empty = tmp_path / "environment" / "bin", tmp_path / "empty"
    empty.mkdir()
    sh(sys.executable, "-m", "venv", programs.parent)
    sh(programs / "pip", "install", "--quiet", "--no-compile", address)
    with serving(command=(programs / "churn", "serve"), cwd=empty) as server:
        assert_serves_the_demo(server)

    train = programs / "churn", "train", SAMPLE, "--name=own"
    refused = subprocess.run(train, cwd=empty, capture_output=True, text=True)
    assert (refused.returncode, "[train]" in refused.stderr) == (2, True)
    # uv resolves the extra as pip would, and installs TensorFlow in seconds rather than minutes.
    install = BIN / "uv", "pip", "install", "--quiet", "--upgrade", "--python", programs / "python"
    sh(*install, f"churn[train] @ {address}", cwd=empty)
    assert re.search(r"distilled +0\.[78]", sh(*train, cwd=empty))
    engine = "onnx" if source == "wheel" else "keras"
    with serving(command=(programs / "churn", "serve"), cwd=empty, CHURN_ENGINE=engine) as server:
        assert server.post("/predict", json=RECORD).json()["model_version"] == "own"
