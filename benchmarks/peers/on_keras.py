"""As tutorials write it: a DataFrame, the pickled transformer and `keras.predict`."""

import joblib
import keras
import pandas as pd
import uvicorn
from fastapi import FastAPI
from network import DEMO, PORT, replies
from shapes import Batch, Customer

app = FastAPI()
transformer = joblib.load(DEMO / "preprocessor.joblib")
network = keras.saving.load_model(DEMO / "model.keras")


def score(customers):
    inputs = transformer.transform(pd.DataFrame([customer.model_dump() for customer in customers]))
    return replies(customers, network.predict(inputs, verbose=0)[:, 0])


@app.post("/predict")
def predict(customer: Customer):
    return score([customer])[0]


@app.post("/predict/batch")
def predict_batch(batch: Batch):
    return {"predictions": score(batch.customers)}


if __name__ == "__main__":
    uvicorn.run(app, port=PORT, access_log=False, log_level="warning")
