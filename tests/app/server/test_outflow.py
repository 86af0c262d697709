"""A large reply reaches a slow reader whole, and counts against the budget until it has."""

import json
import socket
import ssl
import sys
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import pytest

from tests.support import RECORD, serving

REFUSED = dict.fromkeys(RECORD, "x") | {"CustomerId": "x" * 100}
# Its reply, of about 9 MB, is more than the kernel holds.
BODY = json.dumps({"customers": [REFUSED] * 10_000}).encode()
HEAD = b"POST /predict/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n" % len(BODY)


@contextmanager
def asking(tls_files, **settings):
    """Yields a function that sends the batch on a new connection, and returns the reply unread."""
    flags, client, trust = (), {}, None
    if tls_files:
        flags = "--ssl-keyfile", tls_files[0], "--ssl-certfile", tls_files[1]
        client["verify"] = trust = ssl.create_default_context(cafile=tls_files[1])
    with serving(*flags, client=client, **settings) as server, ExitStack() as stack:

        def ask(headers=b""):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
            connection.settimeout(60)
            connection.connect(("127.0.0.1", server.port))
            if trust:
                connection = trust.wrap_socket(connection, server_hostname="127.0.0.1")
                stack.enter_context(connection)
            connection.sendall(HEAD + headers + b"\r\n" + BODY)
            reply = stack.enter_context(HTTPResponse(connection))
            reply.begin()
            return reply

        yield ask


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's counts of a socket's bytes")
@pytest.mark.parametrize("secure", [False, True])
def test_a_slow_reader_gets_the_whole_reply(tls_files, secure):
    with asking(secure and tls_files, CHURN_TIMEOUT_SECONDS=2) as ask:
        reply, received = ask(b"Connection: close\r\n"), b""
        for _ in range(50):
            received += reply.read(16_384)
            time.sleep(0.1)
        assert (
            json.loads(received + reply.read())["predictions"][-1]["customer_id"]
            == REFUSED["CustomerId"]
        )


def test_unread_replies_count_under_tls(tls_files):
    with asking(tls_files, CHURN_MAX_BUFFER_MB=32) as ask:
        assert ask().status == 200
        assert any(ask().status == 503 for _ in range(30))
