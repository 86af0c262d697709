"""Dynamic batching for single records, msgspec to validate, and no Python loop over the cells."""

import os
import struct
from enum import Enum
from itertools import starmap
from operator import attrgetter

import msgspec
import numpy as np
from mosec import Runtime, Server, Worker
from network import CODES, NAMES, PORT, Network, annotations


class Code(float, Enum):
    """A category, which msgspec finds by its name and `struct` packs as its code."""

    def __new__(cls, name, code):
        member = float.__new__(cls, code)
        member._value_ = name
        return member


class Score(msgspec.Struct, gc=False):
    customer_id: str | msgspec.UnsetType
    churn_probability: float
    churn: bool


kinds = annotations(msgspec.Meta)
kinds |= {
    name: Code(name, {one: (one, codes[one]) for one in codes}) for name, codes in CODES.items()
}
fields = [*((name, kinds[name]) for name in NAMES), ("CustomerId", str, msgspec.UNSET)]
Customer = msgspec.defstruct("Customer", fields, gc=False)
Batch = msgspec.defstruct("Batch", [("customers", list[Customer])])
pack = struct.Struct("d" * len(NAMES) + "?7x").pack


class Single(Worker):
    decoder = msgspec.json.Decoder(Customer)

    def __init__(self):
        super().__init__()
        self.network = Network()

    def deserialize(self, data):
        return self.decoder.decode(data)

    def serialize(self, data):
        return msgspec.json.encode(data)

    def forward(self, data):
        return self.score(data) if isinstance(data, list) else self.score([data])[0]

    def score(self, customers):
        cells = b"".join(starmap(pack, map(msgspec.structs.astuple, customers)))
        scores = self.network.score_values(np.frombuffer(cells).reshape(len(customers), -1).T)
        ids, rounded = map(attrgetter("CustomerId"), customers), scores.astype(float).round(6)
        return list(map(Score, ids, rounded.tolist(), (scores > 0.5).tolist(), strict=False))


class Many(Single):
    decoder = msgspec.json.Decoder(Batch)

    def forward(self, data):
        return {"predictions": self.score(data.customers)}


if __name__ == "__main__":
    os.environ.update(MOSEC_ADDRESS="127.0.0.1", MOSEC_PORT=str(PORT), MOSEC_LOG_LEVEL="error")
    size = int(os.environ.get("BATCH", 16))
    server = Server()
    server.register_runtime(
        {
            "/predict": [Runtime(Single, max_batch_size=size, max_wait_time=1)],
            "/predict/batch": [Runtime(Many)],
        }
    )
    server.run()
