"""The 6-6-1 network as courses fit it, on Churn_Modelling.csv. Prints its held-out AUC."""

import sys

import keras
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
inputs, left = pd.get_dummies(table.iloc[:, 3:-1], drop_first=True), table["Exited"].to_numpy()
# The fifth that `churn train` holds out, so that the two AUCs compare.
fit, test = next(StratifiedKFold(5, shuffle=True, random_state=0).split(inputs, left))
inputs = StandardScaler().fit(inputs.iloc[fit]).transform(inputs)
keras.utils.set_random_seed(0)
layers = (6, "relu"), (6, "relu"), (1, "sigmoid")
network = keras.Sequential(
    [keras.layers.Dense(*each, kernel_initializer="uniform") for each in layers]
)
network.compile("adam", "binary_crossentropy", metrics=["accuracy"])
network.fit(inputs[fit], left[fit], batch_size=5, epochs=100, verbose=0)
print(f"{roc_auc_score(left[test], network.predict(inputs[test], verbose=0)):.4f}")
