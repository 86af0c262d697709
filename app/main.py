"""The service, for `uvicorn app.main:app`. It reads its settings from `CHURN_*` variables."""

from app.service import Service

app = Service()
