"""The Open Inference Protocol, in one process, with metrics, compression and debug logs off."""

import asyncio

import numpy as np
import uvloop
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse
from network import FIELDS, PORT, Network


class Churn(MLModel):
    async def load(self):
        self.network = Network()
        return True

    async def predict(self, payload):
        tensors = {tensor.name: tensor.data.root for tensor in payload.inputs}
        scores = self.network.score_columns([valid(f, tensors[f["name"]]) for f in FIELDS])
        outputs = {"churn_probability": scores, "churn": scores > 0.5}
        encoded = [NumpyCodec.encode_output(name, cells) for name, cells in outputs.items()]
        return InferenceResponse(model_name=self.name, outputs=encoded)


def valid(field, cells):
    if field["kind"] == "category":
        return cells
    values = np.array(cells, float)
    low, high = (0, 1) if field["kind"] == "flag" else (field["minimum"], field["maximum"])
    if not (values.min() >= (-1e30 if low is None else low) and values.max() <= (high or 1e30)):
        raise ValueError(field["name"])
    return values


async def main():
    quiet = {"debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    settings = Settings(host="127.0.0.1", http_port=PORT, grpc_port=0, parallel_workers=0, **quiet)
    await MLServer(settings).start([ModelSettings(name="churn", implementation=Churn)])


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(main())
