"""The other names under which callers may send a field or the id."""

from collections.abc import Collection, Mapping

from churn.errors import InputError
from churn.records.ids import ID_KEY
from churn.records.spelling import fold_key
from training.data.source import Source


def aliases_of(
    source: Source, features: Collection[int], asked: Mapping[str, str]
) -> dict[int | None, tuple[str, ...]]:
    """By the position of each feature, and of the id, which is None if the table has no ids."""
    table, id_position = source.table, source.id_position
    found: dict[int | None, tuple[str, ...]] = dict.fromkeys((*features, id_position), ())
    in_use = {*map(fold_key, (*table.columns, ID_KEY))}
    for alias, name in asked.items():
        position = id_position if fold_key(name) == fold_key(ID_KEY) else table.require(name)
        if position not in found:
            raise InputError(f"{name} is neither a feature nor the id", "check {aliases}")
        if fold_key(alias) in in_use or not fold_key(alias):
            raise InputError(f"the name {alias} is already in use", "check {aliases}")
        in_use.add(fold_key(alias))
        found[position] += (alias,)
    # Callers and skip lists may use the bank's own names for a history's id.
    tables = source.history.definition.tables.values() if source.history else ()
    names = {fold_key(name): name for name in sorted(one.id for one in tables if not one.via)}
    found[id_position] += tuple(name for key, name in names.items() if key not in in_use)
    return found
