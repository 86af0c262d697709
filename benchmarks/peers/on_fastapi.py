"""Async routes, so no thread hop, with return types, so that pydantic writes the JSON."""

import uvicorn
from fastapi import FastAPI
from network import PORT, Network
from shapes import Batch, Customer, Score, Scores

app, network = FastAPI(), Network()


@app.post("/predict")
async def predict(customer: Customer) -> Score:
    return network.score([customer])[0]


@app.post("/predict/batch")
async def predict_batch(batch: Batch) -> Scores:
    return {"predictions": network.score(batch.customers)}


if __name__ == "__main__":
    uvicorn.run(app, port=PORT, access_log=False, log_level="warning")
