"""Runs each page's `sh` and `python` blocks, in order, in an empty folder that has the sample.

Blocks marked `bash` install things or need other programs; `test_install.py` covers the README's.
"""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from app.settings import Settings
from tests.support import ROOT, environment, serving

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SERVES = re.compile(r"^(\w+=\S+ )*(churn serve|uvicorn) ?.*")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data" / "synthetic_customers.csv", tmp_path / "data")
    with ExitStack() as stack:
        server = stack.enter_context(serving("--demo"))
        for language, block in BLOCK.findall(page.read_text()):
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
                command, cwd=tmp_path, env=environment(), capture_output=True, text=True
            )
            assert result.returncode == 0, block + result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"CHURN_{name.upper()}" not in text] == []
