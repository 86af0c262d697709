"""Looks at a bank's exports and proposes what each is: its id, its time, its kind, its dates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from churn.errors import InputError
from churn.history.dates import NEVER, find_layout
from churn.history.file import UNSETTLED
from churn.history.panels import are_snapshots, dated_columns, is_closing_name, rough_days
from churn.history.reading import BATCH_CELLS, batches
from churn.phrases import listed
from churn.records.spelling import fold_key, is_customer_id_name, is_id_name, words
from churn.tables.appearance import CODE_WORDS, filled_texts, is_row_number_name, shape_of
from churn.tables.table import Chunk, Table, as_text

_PEOPLE = {"customer", "cust", "client", "cif", "party", "person", "holder", "household", "member"}
_ACCOUNTS = {"account", "acct", "acc", "konto", "contract", "iban"}
_KEY_WORDS = {*CODE_WORDS, "no", "nr", "nbr", "num", "number", "ref"}
_OPENING = re.compile(r"open|join|since|start|creat|sign.?up|onboard|regist|er(ö|oe)ffn|ouvert|doj")
_BIRTH = re.compile(r"birth|born|dob|geburt|naiss")
# A row is known from its booking, whatever its value date; and a case from its start, not its end.
_TIMES = (
    re.compile(r"post|book|buchung|snapshot|as.?of|receiv|open|creat"),
    re.compile(r"trans|txn"),
)
_NEVER_CHANGING = re.compile(rf"{_BIRTH.pattern}|^(sex|gender|geschlecht|sexe)$")
_BANKS_OWN = re.compile(
    r"(?i)\b(interest|fees?|charges?|commission|tax|zins\w*|geb(ü|ue)hr\w*|entgelt|frais|intérêts?)\b"
)
_MOST_VALUES = 60
_SAMPLE_BATCHES = 2
SAMPLE_CELLS = _SAMPLE_BATCHES * BATCH_CELLS


@dataclass
class Proposal:
    """A table's keys, each with its comment. Those in `offered` are written as comments only."""

    keys: dict[str, object] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)
    closed: str | None = None
    rows: int = 0

    def set(self, key: str, value: object, comment: str = "") -> None:
        self.keys[key], self.comments[key] = value, comment

    def choose(
        self, key: str, names: Sequence[str], what: str, others: Sequence[str]
    ) -> str | None:
        """The only one of `names`. Otherwise the key is left to the user."""
        if len(names) == 1:
            self.set(key, names[0])
            return names[0]
        self.set(key, UNSETTLED, f"Cannot tell which column {what}: {listed(names or others, 20)}.")
        return None


class Sample:
    """A table's first rows. `dates` are the days in its date columns, and `keys` may be ids."""

    def __init__(self, table: Table) -> None:
        self.table = table
        chunk = Chunk.joined(list(islice(batches(table), _SAMPLE_BATCHES)))
        free = [at for at in chunk.columns if not is_row_number_name(table.columns[at])]
        self.size, self.cells = chunk.size, {table.columns[at]: chunk.columns[at] for at in free}
        dated = dated_columns(table, chunk, (at for at in free if not _is_key(table.columns[at])))
        self.dates = {table.columns[at]: rough_days(chunk.columns[at], None) for at in dated}
        self.keys = {
            name: as_text(cells).str.strip_chars()
            for name, cells in self.cells.items()
            if name not in self.dates and _could_be_ids(name, cells)
        }

    def is_unique(self, name: str) -> bool:
        return self.keys[name].n_unique() >= 0.98 * self.size


def propose(samples: Mapping[str, Sample]) -> dict[str, Proposal]:
    proposals = {name: Proposal(rows=sample.size) for name, sample in samples.items()}
    # A table of accounts has each account once, with its customer.
    bridges = {
        name: account
        for name, sample in samples.items()
        for account in sample.keys
        if {*words(account)} & _ACCOUNTS
        and _named_as_customers(sample)
        and sample.keys[account].n_unique() >= 0.7 * sample.size
    }
    for name in samples:
        _find_id(name, samples, bridges, proposals[name])
    ids = {n: samples[n].keys.get(str(p.keys["id"])) for n, p in proposals.items()}
    for name, sample in samples.items():
        proposal, own = proposals[name], ids[name]
        direct = (n for n in samples if n != name and "via" not in proposals[n].keys)
        others = [each for each in map(ids.get, direct) if each is not None]
        is_list = own is not None and sample.is_unique(str(proposal.keys["id"]))
        # A few complaints have unique ids too, but know few of the other tables' customers.
        is_list &= all(_known_share(each, own) > 0.3 for each in others)
        if name in bridges or is_list or not sample.dates or _lists_closings(sample, own):
            _propose_undated(sample, proposal, bridges.get(name))
        else:
            _propose_dated(sample, proposal, own)
    return proposals


def _lists_closings(sample: Sample, ids: pl.Series | None) -> bool:
    """Each customer once, and no date but that of closing."""
    dates = sample.dates.items()
    are_closings = all(is_closing_name(name) and days.n_unique() > 3 for name, days in dates)
    return are_closings and ids is not None and ids.n_unique() >= 0.98 * sample.size


def _is_key(name: str) -> bool:
    return is_id_name(name) or bool({*words(name)[-1:]} & _KEY_WORDS)


def _could_be_ids(name: str, cells: pl.Series) -> bool:
    if cells.dtype.is_nested():
        return False
    filled = filled_texts(cells.head(100_000))
    if _is_key(name) or fold_key(name) in _PEOPLE | _ACCOUNTS:
        return len(filled) >= 0.9 * min(len(cells), 100_000)
    return filled.n_unique() >= 20 and shape_of(name, filled) in ("sure", "maybe")


def _named_as_customers(sample: Sample) -> list[str]:
    return [name for name in sample.keys if is_customer_id_name(name)] or [
        name
        for name in sample.keys
        if {*words(name)} & _PEOPLE and {*words(name)} <= _PEOPLE | _KEY_WORDS
    ]


def _known_share(ids: pl.Series, others: pl.Series | None) -> float:
    if others is None:
        return 0
    distinct = ids.unique()
    return int(distinct.is_in(others.unique().implode()).sum()) / len(distinct)


def _find_id(
    name: str, samples: Mapping[str, Sample], bridges: Mapping[str, str], proposal: Proposal
) -> None:
    sample, others = samples[name], {n: other for n, other in samples.items() if n != name}

    def shared_with(ids: pl.Series) -> list[str]:
        """Small whole numbers are found among any ids, so the column must have many of them."""
        return [
            key
            for key, cells in sample.keys.items()
            if _known_share(cells, ids) > 0.8 and _known_share(ids, cells) > 0.05
        ]

    found = _named_as_customers(sample)
    for bridge, account in bridges.items() if not found else ():
        keys = shared_with(samples[bridge].keys[account])
        if keys := [key for key in keys if {*words(key)} & _ACCOUNTS] or keys:
            proposal.choose("id", keys, "holds the account's id", [])
            proposal.set("via", bridge, f"The id is an account's, and {bridge} has its customer.")
            return
    for other in others.values() if not found else ():
        found += [
            key for each in _named_as_customers(other) for key in shared_with(other.keys[each])
        ]
    in_all = [
        k
        for k in sample.keys
        if others and all(o.table.find(k) is not None for o in others.values())
    ]
    repeated = [key for key in sample.keys if not sample.is_unique(key)]
    plain = [key for key in repeated if fold_key(key) == "id"]
    found = list(dict.fromkeys(found)) or in_all or plain or repeated or list(sample.keys)
    proposal.choose("id", found, "holds the customer's id", list(sample.cells))


def _propose_undated(sample: Sample, proposal: Proposal, account: str | None) -> None:
    if account:
        proposal.set("account", account)
    closings = [n for n in sample.cells if is_closing_name(n) and n in sample.dates]
    others = [
        name for name in sample.dates if name not in closings and not _BIRTH.search(name.lower())
    ]
    # A date that is only called "date" is taken for the opening.
    plain = [name for name in others if fold_key(name) in ("date", "datum")]
    openings = [name for name in others if _OPENING.search(name.lower())] or plain
    if openings or others:
        proposal.choose(
            "opened", openings, "is the opening date (if none is, delete this key)", others
        )
    if closings:
        proposal.closed = closings[0] if len(closings) == 1 else UNSETTLED
    fixed = [name for name in sample.cells if _NEVER_CHANGING.search(name.lower())]
    rest = [
        n for n in sample.cells if n not in (*fixed, *openings, *closings, *proposal.keys.values())
    ]
    comment = "This table shows today, so only columns that never change can be features."
    proposal.set("fixed", fixed, comment + (f" Not used: {listed(rest, 20)}." if rest else ""))
    _check_dates(sample, proposal, [*openings, *closings, *fixed])


def _propose_dated(sample: Sample, proposal: Proposal, ids: pl.Series | None) -> None:
    full = [
        name
        for name, days in sample.dates.items()
        if (days < NEVER).sum() > 0.9 * sample.size and not _BIRTH.search(name.lower())
    ]
    snapshots = [
        name for name in full if ids is not None and are_snapshots(ids, sample.dates[name])
    ]
    named = ([name for name in full if hint.search(name.lower())] for hint in _TIMES)
    found = snapshots or next(filter(None, named), full)
    time = proposal.choose("time", found, "says when each row happened", list(sample.dates))
    account = _snapshots_account(sample, time) if time else None
    if snapshots or account:
        proposal.set("kind", "states", "Snapshots: each row says how things stood on its day.")
        if account and account != proposal.keys["id"]:
            proposal.set("account", account, "A customer's accounts are added up.")
        if time and (sample.dates[time].cast(pl.Date).dt.day() == 1).all():
            comment = (
                "Every date is the 1st, which may stand for the whole month; so a row is used"
                " only once that has ended. If it shows the 1st itself, delete this key."
            )
            proposal.set("lag", "1 month", comment)
    else:
        proposal.set("kind", "events", "Each row is something that happened.")
        if time and ids is not None and _has_amounts(sample):
            _propose_ignored(sample, proposal, ids, sample.dates[time])
    _check_dates(sample, proposal, [time] if time else [])


def _has_amounts(sample: Sample) -> bool:
    """Only a ledger has postings. A complaint about fees is the customer's own doing."""
    others = (name for name in sample.cells if name not in (*sample.keys, *sample.dates))
    return any(as_text(sample.cells[n].head(1_000)).str.contains(r"\d").mean() == 1 for n in others)


def _snapshots_account(sample: Sample, time: str) -> str | None:
    accounts = (name for name in sample.keys if {*words(name)} & _ACCOUNTS)
    return next((n for n in accounts if are_snapshots(sample.keys[n], sample.dates[time])), None)


def _check_dates(sample: Sample, proposal: Proposal, names: Sequence[str]) -> None:
    for name in filter(sample.dates.__contains__, names):
        try:
            find_layout([sample.cells[name]], None, name, "")
        except InputError as error:
            proposal.set(
                "dates", UNSETTLED, f'{error}. Write "day first", "month first" or "year first".'
            )


def _propose_ignored(sample: Sample, proposal: Proposal, ids: pl.Series, days: pl.Series) -> None:
    named: dict[str, list[str]] = {}
    regular: dict[str, list[str]] = {}
    for column, value, is_regular in _values(sample, ids, days):
        if _BANKS_OWN.search(value.replace("_", " ")):
            named.setdefault(column, []).append(value)
        elif is_regular:
            regular.setdefault(column, []).append(value)
    comment = "These look like the bank's own postings. They give features, but are not activity."
    if regular:
        shown = listed(
            f"{column} {value}" for column, values in regular.items() for value in values
        )
        hint = f"Nearly everyone gets {shown}, on a set day: if the bank posts that, ignore it too."
        comment = f"{comment} {hint}" if named else hint
    if named or regular:
        proposal.set("ignore", named or regular, comment)
        proposal.offered |= set() if named else {"ignore"}


def _values(sample: Sample, ids: pl.Series, days: pl.Series) -> Iterator[tuple[str, str, bool]]:
    """Each value of each column of few values, and whether nearly everyone gets it on a set day."""
    for column, cells in sample.cells.items():
        if (
            cells.dtype.is_nested()
            or column in sample.dates
            or not 1 < cells.n_unique() <= _MOST_VALUES
        ):
            continue
        rows = pl.DataFrame({"value": as_text(cells).str.strip_chars(), "id": ids, "day": days})
        everyone, spread = ids.n_unique(), days.n_unique()
        by_value = rows.drop_nulls().group_by("value").agg(pl.all().n_unique(), rows=pl.len())
        for value, holders, dates, count in by_value.sort("value").iter_rows():
            on_set_days = dates <= spread / 8 and count >= 20 * dates
            if value and count < 0.98 * len(rows):
                yield column, value, on_set_days and holders >= 0.8 * everyone
