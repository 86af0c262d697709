"""The ways in: the HTTP service (`app.main:app`), its page, and the `churn` command."""
