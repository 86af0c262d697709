"""Drives the system's Firefox by WebDriver BiDi. Playwright drives only a build of its own."""

import json
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest
from websocket import create_connection

from tests.support import eventually, free_port


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, script):
        how = {"expression": script, "target": {"context": self._tab}, "awaitPromise": True}
        return self._send("script.evaluate", **how)["result"].get("value")

    def type(self, text):
        keys = [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": keys}
        self._send("input.performActions", context=self._tab, actions=[keyboard])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv())["result"]


@contextmanager
def firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox")
    port = free_port()

    def connect():
        with suppress(OSError):
            return create_connection(f"ws://127.0.0.1:{port}/session", 60, suppress_origin=True)

    command = program, "--headless", "--profile", profile, f"--remote-debugging-port={port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with closing(eventually(connect, 60)) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
