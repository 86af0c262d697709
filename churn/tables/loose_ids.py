"""The loose match of ids, for whole columns. `churn.records.loose_ids` states the rule."""

from collections.abc import Iterator

import polars as pl

from churn.records.loose_ids import DATE_OR_AMOUNT, MOST_GROUPS, PARTS, SHORT_NUMBER
from churn.tables.ids import canonical_ids

_KEY = pl.col("key")
_FOLDED = (
    _KEY.str.to_lowercase()
    .str.replace_all(r"[^\pL\pN]", "")
    .str.replace_all("ς", "\N{GREEK SMALL LETTER SIGMA}", literal=True)
)
_FOLDED_IF_ANY = pl.when(_FOLDED != "").then(_FOLDED).otherwise(_KEY)


def loose_keys(texts: pl.Series) -> pl.Series:
    """The letters and digits of each id in lower case, or the id itself if it has none."""
    return canonical_ids(texts).to_frame("key").select(_FOLDED_IF_ANY).to_series()


def unpadded_keys(texts: pl.Series) -> pl.Series:
    """The loose keys without leading zeros."""
    return loose_keys(texts).str.strip_chars_start("0")


def keys_by_row(texts: pl.Series, known_keys: pl.Series) -> pl.DataFrame:
    """The `row` and `key` of every id that the texts may name, whole or in a part.

    A text that is as a whole one of the `known_keys` names that customer alone. A part's key is
    given both with and without its leading zeros.
    """
    cells = canonical_ids(texts).to_frame("key").with_row_index("row").drop_nulls()
    whole = cells.with_columns(_FOLDED_IF_ANY)
    notes = cells.filter(
        ~whole["key"].is_in(known_keys.implode()), ~_KEY.str.contains(DATE_OR_AMOUNT)
    )
    parts = pl.concat([*(_parts(notes, pattern) for pattern in PARTS), *_runs(notes)])
    return pl.concat([whole, parts, parts.with_columns(_KEY.str.strip_chars_start("0"))])


def named_by(texts: pl.Series, customers: pl.Series) -> pl.Series:
    """Whether each customer is matched loosely by any of the texts."""
    known_keys = loose_keys(customers)
    named = keys_by_row(texts, known_keys)["key"].str.strip_chars_start("0")
    return known_keys.str.strip_chars_start("0").is_in(named.implode()).fill_null(False)


def _parts(notes: pl.DataFrame, pattern: str) -> pl.DataFrame:
    parts = notes.with_columns(_KEY.str.extract_all(pattern)).explode("key", empty_as_null=False)
    return parts.with_columns(_FOLDED_IF_ANY)


def _runs(notes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each group of letters and digits, then each two neighbours joined, then three, and so on."""
    groups = _parts(notes, r"[\pL\pN]+")
    yield groups
    runs = groups.with_row_index("last")
    for _ in range(MOST_GROUPS - 1):
        runs = runs.with_columns(pl.col("last") + 1).filter(pl.col("last") < len(groups))
        following = groups[runs["last"]]
        runs = runs.with_columns(_KEY + following["key"]).filter(following["row"] == runs["row"])
        yield runs.drop("last").filter(~_KEY.str.contains(SHORT_NUMBER))
