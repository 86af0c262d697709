"""Matches a record's keys, or a table's columns, to the model's fields by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from churn.records.ids import ID_KEY
from churn.records.rules import Note
from churn.records.schema import Schema
from churn.records.spelling import fold_key

_TWICE = "is given more than once"
# This is enough for a thousand keys of 20 characters. Chosen by judgement.
_MOST_CACHED_CHARACTERS = 20_000
# A key is a near miss of a field's name if it adds at most this many characters, as `Tenure__c`
# does, or if difflib finds it this similar, as `Tenrue` is. Both were chosen by judgement.
_MAX_SUFFIX_LENGTH, _MIN_SIMILARITY = 2, 0.75


@dataclass(frozen=True, slots=True)
class KeyMatch:
    """For each field, and for the id, the position of the key that holds it."""

    fields: tuple[int | None, ...]
    id: int | None
    problems: tuple[Note, ...]


class KeyMatcher:
    """Finds the key that holds each field, in any case or spacing, or under an alias.

    `ignored` are the training table's other columns, which are never taken for a misspelt field.
    """

    def __init__(self, schema: Schema, ignored: Sequence[str] = ()) -> None:
        self._fields = schema.fields
        self._places = {
            fold_key(name): place
            for place, field in enumerate(schema.fields)
            for name in (field.name, *field.aliases)
        }
        self._id_keys = {fold_key(name) for name in (schema.id_column, *schema.id_aliases) if name}
        self._known = {*self._places, *self._id_keys, *map(fold_key, ignored)}
        # An object that is null, such as `account` for `account.balance`, is no misspelling.
        self._known |= {key[:at] for key in self._places for at, c in enumerate(key) if c == "."}

    def id_positions(self, keys: Sequence[str]) -> list[int]:
        """The positions of all the keys that are named like the id."""
        return self._ids_among([fold_key(key) for key in keys])

    def _ids_among(self, folded: list[str]) -> list[int]:
        ids = [position for position, key in enumerate(folded) if key in self._id_keys]
        return ids or [position for position, key in enumerate(folded) if key == "customerid"]

    def match(self, keys: Sequence[object]) -> KeyMatch:
        folded = [fold_key(str(key)) for key in keys]
        positions: list[int | None] = [None] * len(self._fields)
        problems: dict[str, Note] = {}
        for position, key in enumerate(folded):
            if (place := self._places.get(key)) is not None:
                if positions[place] is not None:
                    problems[self._fields[place].name] = Note(self._fields[place].name, _TWICE)
                positions[place] = position

        unknown = [key for key in folded if key not in self._known]
        for field, held_at in zip(self._fields, positions, strict=True):
            if held_at is None and field.may_be_blank and _resembled(field.name, unknown):
                problem = "is absent, and an unknown key looks like a misspelling of it"
                problems[field.name] = Note(field.name, problem)

        ids = self._ids_among(folded)
        if len(ids) > 1:
            problems[ID_KEY] = Note(ID_KEY, _TWICE)
        return KeyMatch(
            tuple(positions), ids[0] if len(ids) == 1 else None, tuple(problems.values())
        )


def may_be_cached(keys: Sequence[object]) -> bool:
    """Whether keys may be cached. Huge ones may not, so that callers cannot fill memory."""
    return len("".join(map(str, keys))) < _MOST_CACHED_CHARACTERS


def _resembled(name: str, keys: list[str]) -> bool:
    """Whether a key is a near miss, or the name with a little more (`Tenure__c`, `Tenure.x`)."""
    name = fold_key(name)
    endings = [key.removeprefix(name) for key in keys if key.startswith(name)]
    affixed = any(len(ending) <= _MAX_SUFFIX_LENGTH or ending.startswith(".") for ending in endings)
    return affixed or bool(get_close_matches(name, keys, n=1, cutoff=_MIN_SIMILARITY))
