"""Scores a CSV with pandas, the pickled transformer and Keras: `file_with_pandas.py IN OUT`."""

import sys
from pathlib import Path

import joblib
import keras
import pandas as pd

DEMO = Path(__file__).parents[2] / "models" / "demo"

table = pd.read_csv(sys.argv[1], dtype={"CustomerId": str})
inputs = joblib.load(DEMO / "preprocessor.joblib").transform(table)
scores = keras.saving.load_model(DEMO / "model.keras").predict(inputs, 8192, verbose=0)[:, 0]
scored = {"customer_id": table["CustomerId"], "churn_probability": scores, "churn": scores > 0.5}
pd.DataFrame(scored).to_csv(sys.argv[2], index=False)
