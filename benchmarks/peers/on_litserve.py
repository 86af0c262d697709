"""Dynamic batching for single records, and the fast queue."""

import litserve
from network import PORT, Network
from shapes import Batch, Customer


class Single(litserve.LitAPI):
    def setup(self, device):
        self.network = Network()

    def decode_request(self, request):
        return Customer.model_validate(request)

    def predict(self, customers):
        return self.network.score(customers)


class Many(Single):
    def decode_request(self, request):
        return Batch.model_validate(request)

    def predict(self, batch):
        return {"predictions": self.network.score(batch.customers)}


if __name__ == "__main__":
    routes = [
        Single(max_batch_size=16, batch_timeout=0.001, api_path="/predict"),
        Many(api_path="/predict/batch"),
    ]
    server = litserve.LitServer(routes, accelerator="cpu", fast_queue=True)
    server.run("127.0.0.1", PORT, log_level="warning", generate_client_file=False)
