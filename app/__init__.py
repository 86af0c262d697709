"""The ways in: the HTTP service (`app.main:app`), its page, and the `churn` command."""

import gc

# Imports and batches make objects by the thousand, and almost no cycles. Python's own threshold of
# 700 would keep interrupting both to look for some.
gc.set_threshold(50_000)
