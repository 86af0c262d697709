"""From nothing to a served demo, each way that the README gives. These use the committed tree."""

import re
import subprocess
import sys

import pytest

from tests.support import BIN, RECORD, ROOT, SAMPLE, serving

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


def test_make_serve_sets_up_and_serves(clone):
    with serving(command=("make", "serve"), cwd=clone, wait=400, MAKEFLAGS="") as server:
        assert_serves_the_demo(server)
    assert not sh("git", "status", "--porcelain", cwd=clone)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_and_with_its_extra_trains(clone, tmp_path, source):
    if source == "wheel":
        sh(BIN / "uv", "build", "--quiet", "--wheel", cwd=clone)
    address = (
        next(clone.glob("dist/*.whl")).as_uri() if source == "wheel" else f"git+{clone.as_uri()}"
    )
    programs, empty = tmp_path / "environment" / "bin", tmp_path / "empty"
    empty.mkdir()
    sh(sys.executable, "-m", "venv", programs.parent)
    pinned = "--quiet", "--constraint", ROOT / "requirements" / "train.txt"
    sh(programs / "pip", "install", "--no-compile", *pinned, address)
    with serving(command=(programs / "churn", "serve"), cwd=empty) as server:
        assert_serves_the_demo(server)

    train = programs / "churn", "train", SAMPLE
    refused = subprocess.run(train, cwd=empty, capture_output=True, text=True)
    assert (refused.returncode, "[train]" in refused.stderr) == (2, True)
    # uv resolves the extra as pip would, and installs TensorFlow in seconds rather than minutes.
    sh(
        BIN / "uv",
        "pip",
        "install",
        "--python",
        programs / "python",
        *pinned,
        f"churn[train] @ {address}",
    )
    assert re.search(r"distilled +0\.[78]", sh(*train, cwd=empty))
