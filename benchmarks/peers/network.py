"""What every peer runs: the demo's network in ONNX Runtime, behind a hand-written encoder."""

import json
import os
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

DEMO = Path(__file__).parents[2] / "models" / "demo"
PORT = int(os.environ.get("PORT", 0))
MANIFEST = json.loads((DEMO / "manifest.json").read_text())
FIELDS, INPUTS = MANIFEST["record_schema"]["fields"], MANIFEST["inputs"]
NAMES = [field["name"] for field in FIELDS]
CODES = {
    field["name"]: {value: code for code, value in enumerate(field["values"])}
    for field in FIELDS
    if field["kind"] == "category"
}


class Network:
    def __init__(self, threads=1):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(DEMO / "model.onnx", options)
        self.sources = [one["field"] for one in INPUTS]
        self.is_level = np.array([[one["kind"] == "level"] for one in INPUTS])
        self.level, self.center, self.scale = (
            np.array([[one[key] or 0] for one in INPUTS]) for key in ("level", "center", "scale")
        )

    def run(self, inputs):
        return self.session.run(None, {"inputs": inputs})[0][:, 0]

    def score_columns(self, columns):
        """Takes one sequence for each field, in order. An unknown category raises KeyError."""
        coded = [
            [CODES[name][cell] for cell in cells] if name in CODES else cells
            for name, cells in zip(NAMES, columns, strict=True)
        ]
        return self.score_values(np.array(coded, float))

    def score_values(self, by_field):
        values = by_field.take(self.sources, axis=0)
        values = np.where(self.is_level, values == self.level, values)
        values -= self.center
        values /= self.scale
        return self.run(values.T.astype(np.float32, order="C"))

    def score(self, customers):
        scores = self.score_columns(zip(*map(attrgetter(*NAMES), customers), strict=True))
        return replies(customers, scores)


def replies(customers, scores):
    return [
        {"customer_id": customer.CustomerId, "churn_probability": score, "churn": score > 0.5}
        for customer, score in zip(customers, scores.tolist(), strict=True)
    ]


def annotations(bounded):
    """The record's types. `bounded` makes a library's own annotation for a number's limits."""
    return {"CustomerId": str} | {
        field["name"]: Annotated[float, bounded(ge=field["minimum"], le=field["maximum"])]
        if field["kind"] == "number"
        else Literal[tuple(field["values"])]
        for field in FIELDS
    }
