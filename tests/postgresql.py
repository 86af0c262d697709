"""A PostgreSQL server of its own, on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

PASSWORD = "s3cret-pass"
# The parameters of a test that runs on each kind of database.
KINDS = "sqlite", pytest.param("postgresql", marks=pytest.mark.postgresql)


def programs():
    """The folder of initdb and pg_ctl, which Debian keeps off PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class PostgreSQL:
    def __init__(self, folder, settings):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self._folder, self._numbers = folder, itertools.count()
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' {settings}"
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
        how = "-U", "bank", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"
        self._run("initdb", *how, "--locale=C.UTF-8")

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", self._options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def url(self, name):
        return f"postgresql://bank:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"bank{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        user = "nobody" if os.geteuid() == 0 else None
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running(settings=""):
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(Path(folder), settings)
        server.start()
        try:
            yield server
        finally:
            server.stop()
