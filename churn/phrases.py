"""Spells numbers and lists for messages."""

from collections.abc import Iterable


def figure(value: float) -> str:
    """The shortest exact spelling: 42 for 42.0."""
    return repr(float(value)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
