"""A killed process leaves no customer's data that others can read, nor any for long."""

import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from churn import scratch
from churn.atomic import staged_file
from tests.support import BIN, SAMPLE, environment, eventually, run_process
from training import synthetic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has unnamed files")


def unnamed_files(process, folder):
    with suppress(OSError):  # A file may be closed meanwhile.
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return [link for link in links if link.readlink().match(f"{folder}/#* (deleted)")]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.process
def test_a_killed_command_leaves_nothing_once_another_has_run(tmp_path, form):
    work, temporary = tmp_path / "work", tmp_path / "temporary"
    work.mkdir(), temporary.mkdir()
    (work / "in.gz").write_bytes(gzip.compress(synthetic.customers(60_000).write_csv().encode()))
    reasons = "--reasons=1" if form == "csv" else "--reasons=0"
    command = [BIN / "churn", "score", "in.gz", "--demo", reasons, "-o", f"out.{form}"]
    with subprocess.Popen(command, cwd=work, env=environment(TMPDIR=temporary)) as process:
        if form == "csv":
            eventually(lambda: unnamed_files(process, work) and unnamed_files(process, temporary))
        else:
            eventually(lambda: any(temporary.glob("*/contents/*")))
        process.kill()
    assert [path.name for path in work.iterdir()] == ["in.gz"]
    left = list(temporary.iterdir())
    assert [path.stat().st_mode & 0o777 for path in left] == ([0o700] if form == "xlsx" else [])
    assert (
        run_process(
            "score", SAMPLE, "--demo", "-o", "out.csv", cwd=work, TMPDIR=temporary
        ).returncode
        == 0
    )
    assert list(temporary.iterdir()) == []


def test_a_file_that_is_held_open_as_on_windows_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(13, "in use")] * 3

    def in_use(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", in_use)
    with staged_file(tmp_path / "active.json") as draft:
        draft.write_text("new")
    assert ((tmp_path / "active.json").read_text(), refusals) == ("new", [])


@pytest.mark.process
def test_without_unnamed_files_a_draft_is_private_and_only_the_dead_are_cleared(
    tmp_path, monkeypatch
):
    monkeypatch.delattr(os, "O_TMPFILE")
    killed = "import os, sys, pathlib; del os.O_TMPFILE; from churn.atomic import staged_file\n"
    killed += (
        "with staged_file(pathlib.Path('dead')) as d: d.write_text('x'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", killed], cwd=tmp_path)
    [dead] = tmp_path.iterdir()
    with staged_file(tmp_path / "out", 0o640) as draft:
        draft.write_text("alive")
        scratch.clear_abandoned(tmp_path)
        assert not dead.exists()
        assert [path.stat().st_mode & 0o777 for path in (*tmp_path.iterdir(), draft)] == [
            0o700,
            0o600,
        ]
    [out] = tmp_path.iterdir()
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("alive", 0o640)


def test_live_folders_in_one_place_do_not_disturb_each_other(tmp_path):
    def use(_):
        with scratch.scratch_folder(tmp_path) as folder:
            (folder / "file").write_text("kept")
            return (folder / "file").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(use, range(1000))) == {"kept"}
    assert not list(tmp_path.glob("*/contents"))
