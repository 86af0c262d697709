"""Checks whether a new version takes the records that an old one took, and returns their ids."""

from collections.abc import Iterator

from churn.phrases import figure, listed
from churn.records.ids import ID_KEY
from churn.records.rules import rule_for
from churn.records.schema import Category, Field, Number, Schema
from churn.records.spelling import fold_key


def breaking_changes(new: Schema, old: Schema) -> list[str]:
    """What would go wrong for callers of `old` if `new` took its place, each as a clause."""
    needed, changes = [], []
    for field in new.fields:
        before = next((earlier for earlier in old.fields if _keys(earlier) <= _keys(field)), None)
        if before is None or (before.may_be_blank and not field.may_be_blank):
            needed.append(field.name)
        elif lost := list(_lost_values(field, before)):
            changes.append(f"its {field.name} no longer takes {listed(lost)}")
    if needed:
        changes.insert(0, f"it needs new fields ({listed(needed)})")
    id_keys = {fold_key(name) for name in (ID_KEY, *_id_names(new))}
    if lost := [name for name in _id_names(old) if fold_key(name) not in id_keys]:
        changes.append(f"it no longer takes the id as {listed(lost)}")
    return changes


def fields_dropped(earlier: Schema, later: Schema) -> list[str]:
    """The fields of `earlier` that callers may have stopped sending while `later` was serving."""
    return [
        field.name
        for field in earlier.fields
        if not any(
            _keys(kept) & _keys(field) and (field.may_be_blank or not kept.may_be_blank)
            for kept in later.fields
        )
    ]


def _keys(field: Field) -> set[str]:
    return {fold_key(name) for name in (field.name, *field.aliases)}


def _id_names(schema: Schema) -> list[str]:
    return [name for name in (schema.id_column, *schema.id_aliases) if name]


def _lost_values(new: Field, old: Field) -> Iterator[str]:
    """Yields, in words, the values that the old field took and the new one refuses."""
    rule, takes_any = rule_for(new), isinstance(new, Category) and new.pooled
    for cell in (*(() if isinstance(old, Number) else old.values), *old.blank_markers):
        if (note := rule.read(cell)[1]) and note.refuses:
            yield str(cell)
    if isinstance(old, Number) and not (isinstance(new, Number) or takes_any):
        yield "any number"
    if isinstance(old, Number) and isinstance(new, Number):
        if new.minimum is not None and new.minimum > old.low:
            yield f"numbers under {figure(new.minimum)}"
        if new.maximum is not None and new.maximum < old.high:
            yield f"numbers over {figure(new.maximum)}"
    if isinstance(old, Category) and old.pooled and not takes_any:
        yield "rare values"
