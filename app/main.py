"""The service as an ordinary FastAPI app, for `uvicorn app.main:app` or to build on.

It reads its settings from `CHURN_*` variables when it starts. Middleware and start-up handlers that
are added to it see every request. That costs speed: `churn serve` answers small requests several
times as fast, by answering them before they reach FastAPI.

>>> from app.main import app
>>> app.url_path_for("predict")
'/predict'
"""

from app.server.application import create_app

app = create_app()
