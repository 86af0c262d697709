"""Dynamic batching for single records, and msgspec to validate."""

import os

import msgspec
from mosec import Runtime, Server, Worker
from network import PORT, Network, annotations

Customer = msgspec.defstruct("Customer", annotations(msgspec.Meta).items(), gc=False)
Batch = msgspec.defstruct("Batch", [("customers", list[Customer])])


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
        return self.network.score(data)


class Many(Single):
    decoder = msgspec.json.Decoder(Batch)

    def forward(self, data):
        return {"predictions": self.network.score(data.customers)}


if __name__ == "__main__":
    os.environ.update(MOSEC_ADDRESS="127.0.0.1", MOSEC_PORT=str(PORT), MOSEC_LOG_LEVEL="error")
    server = Server()
    server.register_runtime(
        {
            "/predict": [Runtime(Single, max_batch_size=16, max_wait_time=1)],
            "/predict/batch": [Runtime(Many)],
        }
    )
    server.run()
