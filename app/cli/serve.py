import errno
import gc
import os
import shutil
import signal
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli.collector import collect_garbage_seldom
from app.cli.options import Demo, Models
from app.cli.terminal import say
from app.settings import Settings, announce
from churn.errors import InputError

if TYPE_CHECKING:
    from fastapi import FastAPI


def serve(
    models: Models = None,
    demo: Demo = False,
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
    import ssl

    import uvicorn

    from app.server.application import create_app
    from app.server.supervisor import Supervisor
    from app.telemetry import logs
    from app.telemetry.counters import workers_folder

    settings = Settings.read(models=models, demo=demo)
    app = create_app(settings)
    app.state.runtime.access.refuse_address(host)
    if (ssl_keyfile or ssl_ca_certs) and not ssl_certfile:
        raise InputError("TLS needs --ssl-certfile")
    config = uvicorn.Config(
        app if workers == 1 else f"{__name__}:worker_app",
        factory=workers > 1,
        workers=workers,
        http=_protocol(fast_protocol),
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # Longer than load balancers keep an idle connection, so that they close it first.
        timeout_keep_alive=75,
        # A worker that is loading TensorFlow, or parsing the largest body, has not hung.
        timeout_worker_healthcheck=60,
        ssl_certfile=ssl_certfile,
        ssl_keyfile=ssl_keyfile,
        ssl_ca_certs=ssl_ca_certs,
        ssl_cert_reqs=ssl.CERT_REQUIRED if ssl_ca_certs else ssl.CERT_NONE,
    )
    try:
        if ssl_certfile:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(ssl_certfile, ssl_keyfile)
            ssl.create_default_context(cafile=ssl_ca_certs)
    except OSError as error:
        raise InputError(f"cannot use the TLS files: {error.strerror or error}") from None

    with _listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        url = f"{'https' if ssl_certfile else 'http'}://{name}:{listener.getsockname()[1]}"
        say(announce(app.state.runtime.served.model), f"Serving on {url} (Swagger UI: {url}/docs)")
        logs.start()
        # Uvicorn stops gracefully, then raises the signal again. By then, stopping is a success.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if workers == 1:
            gc.freeze()  # What start-up made stays, so no collection need look at it.
            uvicorn.Server(config).run([listener])
            return
        # Workers are new processes, which read their settings from the environment.
        os.environ.update(CHURN_MODELS=str(settings.models or ""), CHURN_DEMO=str(settings.demo))
        try:
            Supervisor(config, sockets=[listener]).run()
        finally:
            shutil.rmtree(workers_folder(), ignore_errors=True)


def worker_app() -> "FastAPI":
    """The app of one of several workers, each of which is a new process."""
    collect_garbage_seldom()
    from app.main import app

    gc.freeze()
    return app


def _protocol(fast: bool) -> str:
    from uvicorn import __version__ as installed

    from app.server.uvicorn_fit import misfit

    if fast and (cause := misfit()):
        say(f"Serving without the fast protocol, which does not fit uvicorn {installed}: {cause}")
        fast = False
    return "app.server.fast_protocol:FastProtocol" if fast else "auto"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        cure = "; stop what is there, or add --port" if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"cannot listen on {host} port {port}: {cause}{cure}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
