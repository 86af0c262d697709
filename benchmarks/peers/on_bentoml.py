"""Async routes, with the access log and metrics off."""

import bentoml
from network import Network
from shapes import Batch, Customer


@bentoml.service(logging={"access": {"enabled": False}}, metrics={"enabled": False})
class Churn:
    def __init__(self):
        self.network = Network()

    @bentoml.api(route="/predict")
    async def predict(self, customer: Customer, /) -> dict:
        return self.network.score([customer])[0]

    @bentoml.api(route="/predict/batch")
    async def predict_batch(self, batch: Batch, /) -> dict:
        return {"predictions": self.network.score(batch.customers)}
