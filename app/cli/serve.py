"""`churn serve`."""

import errno
import os
import re
import secrets
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import SecretStr
from typer import Option

from app.cli.collector import collect_garbage_seldom
from app.cli.options import Demo, Journal, Models
from app.cli.terminal import say
from app.settings import Settings
from churn.errors import ChurnError, InputError
from churn.models.store import user
from churn.workspace.model_finder import announce

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_BACKLOG = 2_048
_FAST = "app.server.fast_protocol:FastProtocol"
_GUARDED = "app.server.guarded_protocol:GuardedProtocol"


class _Loaded(NamedTuple):
    remarks: list[str]
    has_journal: bool


def serve(
    models: Models = None,
    demo: Demo = False,
    journal: Journal = None,
    host: Annotated[
        str, Option(envvar="CHURN_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(envvar="CHURN_PORT", min=0, max=65535, help="0 takes any.")] = 8000,
    workers: Annotated[
        int, Option(envvar="CHURN_WORKERS", min=1, help="Processes: one a core.")
    ] = 1,
    fast_protocol: Annotated[
        bool,
        Option(
            envvar="CHURN_FAST_PROTOCOL", help="Answer small requests before FastAPI sees them."
        ),
    ] = True,
    ssl_certfile: Annotated[
        Path | None, Option(envvar="CHURN_SSL_CERTFILE", help="Serve HTTPS.")
    ] = None,
    ssl_keyfile: Annotated[
        Path | None, Option(envvar="CHURN_SSL_KEYFILE", help="Its private key.")
    ] = None,
    ssl_ca_certs: Annotated[
        Path | None,
        Option(envvar="CHURN_SSL_CA_CERTS", help="Require client certificates from this CA."),
    ] = None,
) -> None:
    """Serve the active model over HTTP, or the demo if there is none."""
    from app.http.access import Access, is_loopback
    from app.server.supervisor import supervise
    from app.telemetry import logs
    from app.telemetry.counters import SharedFolder

    settings, key = Settings.read(models, demo, journal), None
    # It is shown only to someone at a terminal, so that it reaches no log.
    if (
        is_loopback(host)
        and sys.stderr.isatty()
        and not (settings.journal_keys or settings.journal_keys_file)
    ):
        key = secrets.token_urlsafe(24)
        listed = SecretStr(f"{re.sub('[:,]', ' ', user())} at the terminal:write:{key}")
        settings = settings.model_copy(update={"journal_keys": listed})
    Access(settings).refuse_address(host)
    options = _tls(ssl_certfile, ssl_keyfile, ssl_ca_certs)

    with _bind(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        url = f"{'https' if ssl_certfile else 'http'}://{name}:{listener.getsockname()[1]}"

        def greet(loaded: _Loaded) -> None:
            say(*loaded.remarks, f"Serving on {url} (Swagger UI: {url}/docs)")
            if loaded.has_journal and key:
                say(f"The journal's key for this run is in this link: {url}/#key={key}")
            logs.start()

        if workers == 1:
            _run(settings, options, fast_protocol, listener, greet)
            return
        _exit_quietly_on_signals()
        try:  # Only the workers load the model.
            supervise(partial(_work, settings, options, fast_protocol), listener, workers, greet)
        finally:
            SharedFolder().remove()


def _work(
    settings: Settings,
    options: dict[str, Any],
    fast: bool,
    listener: socket.socket,
    parent: Connection,
) -> None:
    """Runs one of several workers, each of which is a new process."""
    collect_garbage_seldom()
    try:
        _run(settings, options, fast, listener, parent.send)
    except ChurnError as error:
        parent.send(error)


def _run(
    settings: Settings,
    options: dict[str, Any],
    fast: bool,
    listener: socket.socket,
    greet: Callable[[_Loaded], None],
) -> None:
    import uvicorn

    from app.server.application import create_app
    from app.server.draining import DrainingServer
    from app.server.uvicorn_fit import misfit
    from app.telemetry import logs

    app = create_app(settings)
    served, cause = app.state.runtime.served, misfit()
    remarks = [announce(served.model)]
    if cause:
        remarks.append(
            "Serving without the fast protocol and the limits on connections, which do not fit"
            f" uvicorn {uvicorn.__version__}: {cause}"
        )
    listener.listen(_BACKLOG)
    greet(_Loaded(remarks, served.writer is not None))
    del served  # It must not outlive a change of model.
    config = uvicorn.Config(
        app,
        http="auto" if cause else _FAST if fast else _GUARDED,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # Longer than load balancers keep an idle connection, so that they close it first.
        timeout_keep_alive=75,
        **options,
    )
    server: uvicorn.Server = DrainingServer(config, settings.shutdown_seconds)
    if cause:
        config.timeout_graceful_shutdown = round(settings.shutdown_seconds)
        server = uvicorn.Server(config)
    logs.start()
    _exit_quietly_on_signals()
    server.run([listener])


def _exit_quietly_on_signals() -> None:
    """Uvicorn stops gracefully, then raises the signal again. By then, stopping is a success."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))


def _tls(certfile: Path | None, keyfile: Path | None, ca_certs: Path | None) -> dict[str, Any]:
    import ssl

    if not certfile:
        if keyfile or ca_certs:
            raise InputError(advice="TLS needs {ssl_certfile}")
        return {}
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certfile, keyfile)
        ssl.create_default_context(cafile=ca_certs)
    except OSError as error:
        raise InputError(
            f"cannot use the TLS files: {error.strerror or error}", code="invalid_setting"
        ) from None
    return {
        "ssl_certfile": certfile,
        "ssl_keyfile": keyfile,
        "ssl_ca_certs": ca_certs,
        "ssl_cert_reqs": ssl.CERT_REQUIRED if ca_certs else ssl.CERT_NONE,
    }


def _bind(host: str, port: int) -> socket.socket:
    """Binds the socket. It listens only later, so that an open port means a working service."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    # On Windows this option would let two servers share the port.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    if ":" in host:
        listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        cure = "; stop what is there, or add --port" if error.errno == errno.EADDRINUSE else ""
        raise InputError(
            f"cannot listen on {host} port {port}: {cause}{cure}", code="cannot_listen"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
