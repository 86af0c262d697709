"""Builds the ColumnTransformer from scikit-learn's own classes, and exports what it has fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, RobustScaler, StandardScaler

from churn.errors import ModelError
from churn.models.encoder import Input
from churn.models.keras_engine import as_frame
from churn.records.schema import Category, Field, Flag, Floats, Number, Rows, Schema, Values
from churn.records.spelling import fold_key
from churn.statistics.histogram import rounded_quantiles

# The transformer is fitted on about this many rows, which is ample for medians and scales.
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Encoding:
    """How a recipe wants its inputs encoded.

    `drop` is OneHotEncoder's. `standard` standardises every input, as textbooks do.
    Otherwise only numbers are scaled, about their median, which keeps float32 precise for the bulk
    of a column that has a few huge values.
    """

    drop: str
    standard: bool


def fit_transformer(schema: Schema, values: Values, encoding: Encoding) -> ColumnTransformer:
    # By name, so that a table's column order has no say in the model.
    fields = sorted(schema.fields, key=lambda field: fold_key(field.name))
    numbers = [field for field in fields if isinstance(field, Number)]
    flags = [field for field in fields if isinstance(field, Flag) and field.values == (0, 1)]
    pooled = [field for field in fields if isinstance(field, Category) and field.pooled]
    closed = [f for f in fields if not isinstance(f, Number) and f not in (*flags, *pooled)]

    def steps(*first: Any) -> Pipeline:
        return make_pipeline(*first, *([StandardScaler()] if encoding.standard else []))

    def one_hot(group: list[Any], **options: str) -> Pipeline:
        levels = [_levels(field) for field in group]
        return steps(OneHotEncoder(categories=levels, sparse_output=False, **options))

    robust = [] if encoding.standard else [RobustScaler()]
    blankable = [field for field in (*numbers, *flags) if field.may_be_blank]
    parts: list[tuple[str, Pipeline, list[Any]]] = [
        ("numbers", steps(SimpleImputer(strategy="median"), *robust), numbers),
        ("flags", steps(SimpleImputer(strategy="median")), flags),
        ("blanks", steps(MissingIndicator(features="all")), blankable),
        ("categories", one_hot(closed, drop=encoding.drop), closed),
        # A rare value sets no input. Dropping a level here would make rare values score as it.
        ("pooled", one_hot(pooled, handle_unknown="ignore"), pooled),
    ]
    used = [(name, part, [field.name for field in group]) for name, part, group in parts if group]
    transformer = ColumnTransformer(used).fit(as_frame(schema, values[_enough_rows(values)]))
    if numbers:
        columns = [values[:, schema.names.index(field.name)] for field in numbers]
        _round_medians(transformer.named_transformers_["numbers"], columns)
    return transformer


def _enough_rows(values: Values) -> Rows:
    """A sample of a long table that leaves no field empty. Fitting on it all would copy it."""
    spread = np.arange(0, len(values), -(-len(values) // _MOST_ROWS))
    return np.union1d(spread, np.isnan(values).argmin(axis=0))


def _round_medians(pipeline: Pipeline, columns: list[Floats]) -> None:
    """Rounds the stored medians, since an exact one is a customer's own figure."""
    imputer, scaler = pipeline
    halfway = np.array([0.5])
    medians = np.concatenate(
        [rounded_quantiles(each[~np.isnan(each)], halfway) for each in columns]
    )
    imputer.statistics_ = medians
    if isinstance(scaler, RobustScaler):
        scaler.center_ = medians
        scaler.scale_ = np.array([float(f"{scale:.2g}") for scale in scaler.scale_])


def _levels(field: Flag | Category) -> Any:
    levels = [*field.values, *([np.nan] if field.may_be_blank else [])]
    return np.array(levels, object if isinstance(field.values[0], str) else float)


def export_inputs(transformer: ColumnTransformer, schema: Schema) -> tuple[Input, ...]:
    """The fitted transformer as the encoder's inputs. Raises `ModelError` on an unknown step."""
    inputs: list[Input] = []
    for _, pipeline, names in transformer.transformers_:
        if not isinstance(pipeline, Pipeline):
            raise _unknown(pipeline)
        places = [schema.names.index(name) for name in names]
        first, *scalers = (step for _, step in pipeline.steps)
        part = list(_unscaled(first, places, [schema.fields[place] for place in places]))
        for scaler in scalers:
            if type(scaler) not in (StandardScaler, RobustScaler) or len(scalers) > 1:
                raise _unknown(scaler)
            centers = scaler.mean_ if type(scaler) is StandardScaler else scaler.center_
            part = [
                unscaled.model_copy(update={"center": float(center), "scale": float(scale)})
                for unscaled, center, scale in zip(part, centers, scaler.scale_, strict=True)
            ]
        inputs += part
    return tuple(inputs)


def _unscaled(step: Any, places: list[int], fields: list[Field]) -> Iterator[Input]:
    for column, (place, field) in enumerate(zip(places, fields, strict=True)):
        if type(step) is SimpleImputer:
            yield Input(field=place, kind="value", if_blank=step.statistics_[column])
        elif type(step) is MissingIndicator:
            yield Input(field=place, kind="blank", if_blank=1)
        elif type(step) is OneHotEncoder and not isinstance(field, Number):
            dropped = None if step.drop_idx_ is None else step.drop_idx_[column]
            for level in range(len(step.categories_[column])):
                if level == dropped:
                    continue
                if level < len(field.values):
                    yield Input(field=place, kind="level", level=level)
                else:
                    yield Input(field=place, kind="blank", if_blank=1)
        else:
            raise _unknown(step)


def _unknown(step: object) -> ModelError:
    return ModelError(
        f"cannot export the transformer step {type(step).__name__}", code="cannot_export"
    )
