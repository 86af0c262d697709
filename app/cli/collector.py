"""The garbage collector's setting, for processes that are churn's own."""

import gc


def collect_garbage_seldom() -> None:
    """Imports and batches make objects by the thousand, and almost no cycles."""
    gc.set_threshold(50_000)
