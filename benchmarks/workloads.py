"""Request bodies of synthetic customers, with the scores that a right reply holds."""

import json
import logging
import struct
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import churn
from training import synthetic

logging.getLogger("churn").setLevel(logging.ERROR)  # Some workloads lack ids on purpose.

DEMO = churn.load(churn.demo_folder())
INFER = "/v2/models/churn/infer"
JSON_LENGTH = "Inference-Header-Content-Length"


@dataclass
class Work:
    """`expected` holds the scores for the first body."""

    path: str
    bodies: list[bytes]
    expected: np.ndarray
    headers: dict[str, str] = field(default_factory=dict)
    connections: int = 16

    def check(self, reply):
        reply.raise_for_status()
        if JSON_LENGTH in reply.headers:
            start = int(reply.headers[JSON_LENGTH])
            scores = np.frombuffer(reply.content, "<f8", len(self.expected), start)
        elif self.path == INFER:
            scores = reply.json()["outputs"][0]["data"]
        else:
            predictions = reply.json().get("predictions", [reply.json()])
            scores = [each.get("churn_probability", np.nan) for each in predictions]
        np.testing.assert_allclose(scores, self.expected, atol=1e-5)


def customers(rows):
    table = synthetic.customers(rows, seed=77).select("CustomerId", *DEMO.schema.names)
    return table.cast({"CustomerId": pl.String})


def troubled(table):
    """A tenth of the customers earn a warning, and another tenth a refusal."""
    turn = pl.int_range(pl.len()) % 10
    return table.with_columns(Age=pl.when(turn == 0).then(110).when(turn > 1).then("Age"))


def _expected(table, model=DEMO):
    return model.score(table)["churn_probability"].to_numpy()


def singles(table, model=DEMO):
    bodies = [json.dumps(record).encode() for record in table.to_dicts()]
    return Work("/predict", bodies, _expected(table.head(1), model))


def batches(table, size, model=DEMO):
    bodies = [
        json.dumps({"customers": part.to_dicts()}).encode() for part in table.iter_slices(size)
    ]
    return Work("/predict/batch", bodies, _expected(table.head(size), model))


def lacking(table, size):
    """A tenth of the records have no key for Tenure, and so are refused."""
    work = batches(
        table.with_columns(Tenure=pl.when(pl.int_range(pl.len()) % 10 < 9).then("Tenure")), size
    )
    work.bodies = [body.replace(b'"Tenure": null, ', b"") for body in work.bodies]
    return work


def of_two_callers(table):
    work, theirs = singles(table), singles(table.rename(str.lower))
    work.bodies[1::2] = theirs.bodies[1::2]
    return work


def tensors(table, binary=False):
    inputs, tail = [], b""
    for cells in table.drop("CustomerId"):
        datatype = {pl.String: "BYTES", pl.Int64: "INT64", pl.Float64: "FP64"}[cells.dtype]
        inputs.append({"name": cells.name, "shape": [len(cells)], "datatype": datatype})
        if not binary:
            inputs[-1]["data"] = cells.to_list()
            continue
        if datatype == "BYTES":
            data = b"".join(struct.pack("<I", len(cell)) + cell.encode() for cell in cells)
        else:
            data = cells.to_numpy().tobytes()
        inputs[-1]["parameters"], tail = {"binary_data_size": len(data)}, tail + data
    options = {"parameters": {"binary_data_output": True}} if binary else {}
    head = json.dumps({"inputs": inputs} | options).encode()
    return Work(
        INFER, [head + tail], _expected(table), {JSON_LENGTH: str(len(head))} if binary else {}
    )
