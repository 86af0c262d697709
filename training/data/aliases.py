"""The other names under which callers may send a field or the id."""

from collections.abc import Collection, Mapping

from churn.errors import InputError
from churn.records.ids import ID_KEY
from churn.records.spelling import fold_key
from churn.tables.table import Column
from training.data.source import Source


def aliases_of(
    source: Source, features: Collection[Column], asked: Mapping[str, str]
) -> tuple[dict[Column, tuple[str, ...]], tuple[str, ...]]:
    """The aliases of each feature, and those of the id. `asked` maps each alias to its column."""
    of_features: dict[Column, tuple[str, ...]] = dict.fromkeys(features, ())
    of_id: list[str] = []
    in_use = {*map(fold_key, (*source.table.names, ID_KEY))}
    for alias, name in asked.items():
        is_id_key = fold_key(name) == fold_key(ID_KEY)
        column = source.roles.id if is_id_key else source.table.require(name)
        if column == source.roles.id:
            of_id.append(alias)
        elif column in of_features:
            of_features[column] += (alias,)
        else:
            fact = f"{name} is neither a feature nor the id"
            raise InputError(fact, "check {aliases}", code="alias_of_unused_column")
        if fold_key(alias) in in_use or not fold_key(alias):
            fact = f"the name {alias} is already in use"
            raise InputError(fact, "check {aliases}", code="alias_in_use")
        in_use.add(fold_key(alias))
    if source.history:
        # Callers and skip lists may use the bank's own names for a history's id.
        tables = source.history.definition.tables.values()
        names = sorted(table.id for table in tables if not table.via)
        by_key = {fold_key(name): name for name in names}
        of_id += [name for key, name in by_key.items() if key not in in_use]
    return of_features, tuple(of_id)
