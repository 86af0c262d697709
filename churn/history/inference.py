"""Guesses what each of a bank's exports is, for `history init`: its id, time, kind and dates.

Each guess is written into the history file, where the user can correct it, and is obeyed from then
on. Where the evidence is not plain, the key is left unsettled. The thresholds were chosen by
judgement.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import polars as pl

from churn.history.dates import NEVER, AmbiguousDatesError, find_layout
from churn.history.file import UNSETTLED
from churn.history.panels import are_snapshots, dated_columns, is_closing_name, rough_days
from churn.history.reading import BATCH_CELLS, batches
from churn.phrases import listed
from churn.records.spelling import fold_key, is_customer_id_name, is_id_name, words
from churn.tables.appearance import CODE_WORDS, filled_texts, is_row_number_name, shape_of
from churn.tables.ids import canonical_ids
from churn.tables.table import Chunk, Table, as_text

_PEOPLE = {"customer", "cust", "client", "cif", "party", "person", "holder", "household", "member"}
_ACCOUNTS = {"account", "acct", "acc", "konto", "contract", "iban"}
_KEY_WORDS = {*CODE_WORDS, "no", "nr", "nbr", "num", "number", "ref"}
_OPENING = re.compile(r"open|join|since|start|creat|sign.?up|onboard|regist|er(ö|oe)ffn|ouvert|doj")
_BIRTH = re.compile(r"birth|born|dob|geburt|naiss")
# Names of the column that dates a row, with the preferred ones first. A row is known from its
# booking, whatever its value date, and a case is known from its start.
_TIMES = (
    re.compile(r"post|book|buchung|snapshot|as.?of|receiv|open|creat"),
    re.compile(r"trans|txn"),
)
_NEVER_CHANGING = re.compile(rf"{_BIRTH.pattern}|^(sex|gender|geschlecht|sexe)$")
_BANKS_OWN = re.compile(
    r"(?i)\b(interest|fees?|charges?|commission|tax|zins\w*|geb(ü|ue)hr\w*|entgelt|frais|intérêts?)\b"
)

# How much is looked at, so that `init` is quick on a table of any size: batches of the table,
# rows to tell ids by, and rows to tell amounts by.
_SAMPLE_BATCHES = 2
SAMPLE_CELLS = _SAMPLE_BATCHES * BATCH_CELLS
_ROWS_FOR_IDS = 100_000
_ROWS_FOR_AMOUNTS = 1_000

# A column of ids or of times is filled in this share of rows, which allows for faulty ones.
_FILLED_SHARE = 0.9
# A column is unique if this share of its values is distinct, which allows for repeated rows.
_UNIQUE_SHARE = 0.98
# In a table of accounts, this share is distinct, since a joint account has a row for each holder.
_UNIQUE_ACCOUNTS_SHARE = 0.7
# A column that is not named like an id needs this many values, or it may be a category.
_FEWEST_IDS = 20
# A column holds another table's ids if most of its values are among them. It must also have some
# share of those ids, since a few small whole numbers are found among any.
_KNOWN_SHARE = 0.8
_COVERED_SHARE = 0.05
# A list of customers has this share of each other table's ids. A few complaints have far fewer.
_ROSTER_SHARE = 0.3
# With no more different dates than this, a column such as `period_end` dates snapshots.
_MOST_PERIOD_ENDS = 3

# The bank's own postings are sought in columns of up to this many values, such as types of entry.
_MOST_VALUES = 60
# A value that is in this share of the rows tells no kind of row from another.
_CONSTANT_SHARE = 0.98
# A regular posting reaches this share of the customers, on at most this share of the days (about
# four a month), with at least so many rows on each.
_REGULAR_CUSTOMERS_SHARE = 0.8
_REGULAR_DAYS_SHARE = 1 / 8
_FEWEST_REGULAR_ROWS = 20

# A comment names up to this many columns.
_MOST_NAMED = 20


class Setting(NamedTuple):
    """The value of a key, and the comment above it. An offer is written as a comment only."""

    value: object
    comment: str = ""
    is_offer: bool = False


@dataclass
class Proposal:
    """A table's proposed settings, its column of closing dates, and the rows in its sample."""

    settings: dict[str, Setting] = field(default_factory=dict)
    closed: str | None = None
    rows: int = 0

    def value(self, key: str) -> object:
        return self.settings[key].value if key in self.settings else None

    def set(self, key: str, value: object, comment: str = "", *, is_offer: bool = False) -> None:
        self.settings[key] = Setting(value, comment, is_offer)

    def choose(
        self, key: str, candidates: Sequence[str], role: str, columns: Sequence[str] = ()
    ) -> str | None:
        """Sets the key to the only candidate. Otherwise it asks among them, or among `columns`."""
        if len(candidates) == 1:
            self.set(key, candidates[0])
            return candidates[0]
        choices = listed(candidates or columns, _MOST_NAMED)
        self.set(key, UNSETTLED, f"Cannot tell which column {role}: {choices}.")
        return None


class Sample:
    """A table's first rows.

    Attributes:
        cells: Each column, by its name.
        dates: The days in each column of dates.
        keys: The texts in each column that could hold ids.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        chunk = Chunk.joined(list(islice(batches(table), _SAMPLE_BATCHES)))
        free = [column for column in table.readable if not is_row_number_name(column.name)]
        self.size, self.cells = chunk.size, {column.name: chunk[column] for column in free}
        dated = dated_columns(chunk, (column for column in free if not _is_key(column.name)))
        self.dates = {column.name: rough_days(chunk[column], None) for column in dated}
        self.keys = {
            name: canonical_ids(as_text(cells))
            for name, cells in self.cells.items()
            if name not in self.dates and _could_be_ids(name, cells)
        }

    def is_unique(self, key: str, share: float = _UNIQUE_SHARE) -> bool:
        return self.keys[key].n_unique() >= share * self.size

    @property
    def customer_keys(self) -> list[str]:
        """The keys that are named like a customer's id."""
        return [key for key in self.keys if is_customer_id_name(key)] or [
            key
            for key in self.keys
            if {*words(key)} & _PEOPLE and {*words(key)} <= _PEOPLE | _KEY_WORDS
        ]

    @property
    def account_keys(self) -> list[str]:
        """The keys that are named like an account's id."""
        return [key for key in self.keys if {*words(key)} & _ACCOUNTS]

    def keys_holding(self, ids: pl.Series) -> list[str]:
        """The keys whose values are these ids of another table."""
        return [
            key
            for key, cells in self.keys.items()
            if _share_in(cells, ids) > _KNOWN_SHARE and _share_in(ids, cells) > _COVERED_SHARE
        ]


def propose(samples: Mapping[str, Sample]) -> dict[str, Proposal]:
    """A proposal for each table. They are judged together, since they share their ids."""
    proposals = {name: Proposal(rows=sample.size) for name, sample in samples.items()}
    # A table of accounts has each account about once, with its customer.
    account_keys = {
        name: key
        for name, sample in samples.items()
        for key in sample.account_keys
        if sample.customer_keys and sample.is_unique(key, _UNIQUE_ACCOUNTS_SHARE)
    }
    id_keys = {name: _propose_id(name, samples, account_keys, proposals[name]) for name in samples}
    customer_ids = {
        name: samples[name].keys[key]
        for name, key in id_keys.items()
        if key is not None and not proposals[name].value("via")
    }
    for name, sample in samples.items():
        key = id_keys[name]
        others = [ids for other, ids in customer_ids.items() if other != name]
        is_list = key is not None and _is_list_of_customers(sample, key, others)
        if name in account_keys or is_list or not sample.dates:
            _propose_undated(sample, proposals[name], account_keys.get(name))
        else:
            _propose_dated(sample, proposals[name], None if key is None else sample.keys[key])
    return proposals


def _is_list_of_customers(sample: Sample, key: str, others: Sequence[pl.Series]) -> bool:
    """Whether the table has each id once, and lists either the customers or their closings."""
    if not sample.is_unique(key):
        return False
    lists_everyone = all(_share_in(ids, sample.keys[key]) > _ROSTER_SHARE for ids in others)
    return lists_everyone or all(
        is_closing_name(name) and days.n_unique() > _MOST_PERIOD_ENDS
        for name, days in sample.dates.items()
    )


def _is_key(name: str) -> bool:
    return is_id_name(name) or bool({*words(name)[-1:]} & _KEY_WORDS)


def _could_be_ids(name: str, cells: pl.Series) -> bool:
    if cells.dtype.is_nested():
        return False
    cells = cells.head(_ROWS_FOR_IDS)
    filled = filled_texts(cells)
    if _is_key(name) or fold_key(name) in _PEOPLE | _ACCOUNTS:
        return len(filled) >= _FILLED_SHARE * len(cells)
    return filled.n_unique() >= _FEWEST_IDS and shape_of(name, filled) in ("sure", "maybe")


def _share_in(ids: pl.Series, others: pl.Series) -> float:
    """The share of the distinct `ids` that are among `others`."""
    distinct = ids.unique()
    return int(distinct.is_in(others.unique().implode()).sum()) / len(distinct)


def _propose_id(
    name: str, samples: Mapping[str, Sample], account_keys: Mapping[str, str], proposal: Proposal
) -> str | None:
    """Sets `id`, and `via` if the ids are of accounts. Gives the column, if that is settled."""
    sample = samples[name]
    candidates = sample.customer_keys
    if not candidates:
        for via, account_key in account_keys.items():
            if keys := sample.keys_holding(samples[via].keys[account_key]):
                named = [key for key in keys if key in sample.account_keys]
                chosen = proposal.choose("id", named or keys, "holds the account's id")
                proposal.set("via", via, f"The id is an account's, and {via} has its customer.")
                return chosen
        others = [other for other in samples.values() if other is not sample]
        candidates = _unnamed_customer_keys(sample, others)
    return proposal.choose("id", candidates, "holds the customer's id", list(sample.cells))


def _unnamed_customer_keys(sample: Sample, others: Sequence[Sample]) -> list[str]:
    """The keys that may hold customers' ids though no name says so, by the best evidence."""
    by_values = [
        key
        for other in others
        for other_key in other.customer_keys
        for key in sample.keys_holding(other.keys[other_key])
    ]
    in_every_table = [
        key for key in sample.keys if others and all(other.table.find(key) for other in others)
    ]
    repeated = [key for key in sample.keys if not sample.is_unique(key)]
    called_id = [key for key in repeated if fold_key(key) == "id"]
    return list(dict.fromkeys(by_values or in_every_table or called_id or repeated or sample.keys))


def _propose_undated(sample: Sample, proposal: Proposal, account: str | None) -> None:
    if account:
        proposal.set("account", account)
    closings = [name for name in sample.dates if is_closing_name(name)]
    other_dates = [
        name for name in sample.dates if name not in closings and not _BIRTH.search(name.lower())
    ]
    # A date that is only called "date" is taken for the opening.
    plain = [name for name in other_dates if fold_key(name) in ("date", "datum")]
    openings = [name for name in other_dates if _OPENING.search(name.lower())] or plain
    if other_dates:
        role = "is the opening date (if none is, delete this key)"
        proposal.choose("opened", openings, role, other_dates)
    if closings:
        proposal.closed = closings[0] if len(closings) == 1 else UNSETTLED
    fixed = [name for name in sample.cells if _NEVER_CHANGING.search(name.lower())]
    used = (*fixed, *openings, *closings, *map(proposal.value, proposal.settings))
    comment = "This table shows today, so only columns that never change can be features."
    if unused := [name for name in sample.cells if name not in used]:
        comment += f" Not used: {listed(unused, _MOST_NAMED)}."
    proposal.set("fixed", fixed, comment)
    _ask_about_dates(sample, proposal, [*openings, *closings, *fixed])


def _propose_dated(sample: Sample, proposal: Proposal, ids: pl.Series | None) -> None:
    filled = [
        name
        for name, days in sample.dates.items()
        if (days < NEVER).sum() > _FILLED_SHARE * sample.size and not _BIRTH.search(name.lower())
    ]
    snapshots = [
        name for name in filled if ids is not None and are_snapshots(ids, sample.dates[name])
    ]
    named = ([name for name in filled if hint.search(name.lower())] for hint in _TIMES)
    candidates = snapshots or next(filter(None, named), filled)
    time = proposal.choose("time", candidates, "says when each row happened", list(sample.dates))
    account = _account_of_snapshots(sample, time) if time else None
    if snapshots or account:
        proposal.set("kind", "states", "Snapshots: each row says how things stood on its day.")
        if account and account != proposal.value("id"):
            proposal.set("account", account, "A customer's accounts are added up.")
        if time and (sample.dates[time].cast(pl.Date).dt.day() == 1).all():
            comment = (
                "Every date is the 1st, which may stand for the whole month; so a row is used"
                " only once that has ended. If it shows the 1st itself, delete this key."
            )
            proposal.set("lag", "1 month", comment)
    else:
        proposal.set("kind", "events", "Each row is something that happened.")
        # Only a ledger has postings. A complaint about fees is the customer's own doing.
        if time and ids is not None and _has_amounts(sample):
            _propose_ignored(sample, proposal, ids, sample.dates[time])
    if time:
        _ask_about_dates(sample, proposal, [time])


def _has_amounts(sample: Sample) -> bool:
    """Whether some column that holds neither ids nor dates has a digit in every cell."""
    return any(
        as_text(cells.head(_ROWS_FOR_AMOUNTS)).str.contains(r"\d").mean() == 1
        for name, cells in sample.cells.items()
        if name not in sample.keys and name not in sample.dates
    )


def _account_of_snapshots(sample: Sample, time: str) -> str | None:
    """The key of accounts, if the table has a row for each account on each of its dates."""
    days = sample.dates[time]
    return next((key for key in sample.account_keys if are_snapshots(sample.keys[key], days)), None)


def _ask_about_dates(sample: Sample, proposal: Proposal, names: Sequence[str]) -> None:
    """Leaves the key `dates` unsettled if one of these columns can be read in two ways."""
    for name in names:
        if name in sample.dates:
            try:
                find_layout([sample.cells[name]], None, name)
            except AmbiguousDatesError as error:
                comment = f'{error}. Write "day first", "month first" or "year first".'
                proposal.set("dates", UNSETTLED, comment)


def _propose_ignored(sample: Sample, proposal: Proposal, ids: pl.Series, days: pl.Series) -> None:
    """Ignores the values named like the bank's own postings, and offers the merely regular ones."""
    named: dict[str, list[str]] = {}
    regular: dict[str, list[str]] = {}
    for column, value, is_regular in _values(sample, ids, days):
        if _BANKS_OWN.search(value.replace("_", " ")):
            named.setdefault(column, []).append(value)
        elif is_regular:
            regular.setdefault(column, []).append(value)
    comments = []
    if named:
        comments.append(
            "These look like the bank's own postings. They give features, but are not activity."
        )
    if regular:
        shown = listed(f"{column} {value}" for column in regular for value in regular[column])
        comments.append(
            f"Nearly everyone gets {shown}, on a set day: if the bank posts that, ignore it too."
        )
    if comments:
        proposal.set("ignore", named or regular, " ".join(comments), is_offer=not named)


def _values(sample: Sample, ids: pl.Series, days: pl.Series) -> Iterator[tuple[str, str, bool]]:
    """Each value of each column of few values, and whether nearly everyone gets it on a set day."""
    fewest_customers = _REGULAR_CUSTOMERS_SHARE * ids.n_unique()
    most_days = _REGULAR_DAYS_SHARE * days.n_unique()
    for column, cells in sample.cells.items():
        if cells.dtype.is_nested() or column in sample.dates:
            continue
        if not 1 < cells.n_unique() <= _MOST_VALUES:
            continue
        rows = pl.DataFrame({"value": as_text(cells).str.strip_chars(), "id": ids, "day": days})
        by_value = rows.drop_nulls().group_by("value").agg(pl.all().n_unique(), rows=pl.len())
        for value, customers, day_count, row_count in by_value.sort("value").iter_rows():
            on_set_days = day_count <= most_days and row_count >= _FEWEST_REGULAR_ROWS * day_count
            if value and row_count < _CONSTANT_SHARE * len(rows):
                yield column, value, on_set_days and customers >= fewest_customers
