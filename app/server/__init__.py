"""The FastAPI application, and the faster HTTP protocol that `churn serve` adds."""
