"""Scores a CSV with Polars and ONNX Runtime, checking nothing: `file_with_polars.py IN OUT`."""

import sys

import numpy as np
import polars as pl
from network import FIELDS, INPUTS, NAMES, Network


def encoded(place, one):
    cells = pl.col(NAMES[one["field"]])
    if one["kind"] == "level":
        cells = cells == FIELDS[one["field"]]["values"][one["level"]]
    return (
        ((cells.cast(pl.Float64) - one["center"]) / one["scale"]).cast(pl.Float32).alias(str(place))
    )


types = {"CustomerId": pl.String, "Balance": pl.Float64}
table = pl.read_csv(sys.argv[1], columns=["CustomerId", *NAMES], schema_overrides=types)
inputs = table.select(*(encoded(*each) for each in enumerate(INPUTS))).to_numpy(order="c")
network = Network(threads=0)
scores = np.concatenate([network.run(inputs[at : at + 8192]) for at in range(0, len(inputs), 8192)])
scored = {"customer_id": table["CustomerId"], "churn_probability": scores, "churn": scores > 0.5}
pl.DataFrame(scored).write_csv(sys.argv[2])
