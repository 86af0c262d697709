"""Runs each page's `sh` and `python` blocks, in order, in an empty folder that has the sample.

A `text` or `json` block right after one is what it prints. There, `…` stands for anything.
Blocks marked `bash` install things or need other programs; `test_install.py` covers the README's.
"""

import doctest
import importlib
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from app.settings import Settings
from tests.support import ROOT, environment, serving

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```(sh|python)\n(.*?)^```(?:\n\n```(?:text|json)\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)
SERVES = re.compile(r"^(\w+=\S+ )*(churn serve|uvicorn) ?.*")


@pytest.mark.manual
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data" / "synthetic_customers.csv", tmp_path / "data")
    with ExitStack() as stack:
        server = stack.enter_context(serving("--demo"))
        for language, block, shown in BLOCK.findall(page.read_text()):
            if SERVES.match(block):
                for line in block.splitlines():
                    stack.close()
                    command = "sh", "-c", f"exec env {line}"
                    server = stack.enter_context(serving(command=command, cwd=tmp_path))
                continue
            code = block.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
            strict = 'curl() { command curl -sS --fail-with-body "$@"; }\n'
            command = ["bash", "-eo", "pipefail", "-c", strict + code]
            if language == "python":
                command = [sys.executable, "-c", code]
            result = subprocess.run(
                command,
                cwd=tmp_path,
                env=environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert result.returncode == 0, block + result.stdout
            pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("…"))
            assert shown, f"this example does not show what it prints: {block}"
            assert re.fullmatch(".*".join(pieces), " ".join(result.stdout.split())), result.stdout


@pytest.mark.parametrize(
    "name",
    [
        "app.main",
        "churn.api",
        "churn.errors",
        "churn.models.store",
        "churn.workspace.actor",
        "churn.workspace.workspace",
        "training.options",
        "training.pipeline",
    ],
)
@pytest.mark.training
def test_the_docstrings_examples_run(name):
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"CHURN_{name.upper()}" not in text] == []
