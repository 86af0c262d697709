"""`app.main:app` is an ordinary FastAPI app."""

import pytest

from tests.support import BIN, RECORD, serving

pytestmark = pytest.mark.process

EXTENDED = """
from starlette.responses import PlainTextResponse

from app.main import app

started = []
app.router.on_startup.append(lambda: started.append("yes"))


@app.middleware("http")
async def sign_on(request, call_next):
    if "X-Blocked" in request.headers:
        return PlainTextResponse("not signed on", 418)
    response = await call_next(request)
    response.headers["X-Started"] = "".join(started)
    return response
"""


def test_middleware_sees_every_route_and_start_up_handlers_run(tmp_path):
    (tmp_path / "extended.py").write_text(EXTENDED)
    requests = {
        "/predict": RECORD,
        "/predict/batch": {"customers": [RECORD]},
        "/v2/models/churn/infer": {
            "inputs": [
                {"name": name, "shape": [1], "datatype": "BYTES", "data": [str(cell)]}
                for name, cell in RECORD.items()
            ]
        },
    }
    with serving(command=(BIN / "uvicorn", "extended:app"), cwd=tmp_path) as server:
        for path, body in requests.items():
            reply = server.post(path, json=body)
            assert (reply.status_code, reply.headers["X-Started"]) == (200, "yes")
            assert server.post(path, json=body, headers={"X-Blocked": "1"}).status_code == 418
