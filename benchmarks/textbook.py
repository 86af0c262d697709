"""The textbook recipes on the textbooks' split, beside "everyone stays"."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.accuracy import product
from benchmarks.common import header, public_table, row
from churn.evaluation.baselines import EVERYONE_STAYS

RECIPES = {
    "Churn_Modelling.csv": ["mlp-6-6", "distilled"],
    "BankCustomer.csv": ["logistic", "mlp-12-24", "distilled"],
}

if __name__ == "__main__":
    header("table", "recipe", "parameters", "accuracy", "everyone stays", "AUC")
    for name, recipes in RECIPES.items():
        table = pd.read_csv(public_table(name))
        fit, test = train_test_split(np.arange(len(table)), test_size=0.2, random_state=0)
        for recipe in recipes:
            manifest = product(table, fit, test, recipe=recipe)[0].manifest
            parameters = sum(layer.parameters for layer in manifest.layers if layer.trained)
            accuracies = (
                m.accuracy for m in (manifest.metrics, manifest.baselines[EVERYONE_STAYS])
            )
            row(
                [
                    name,
                    recipe,
                    parameters,
                    *map("{:.2%}".format, accuracies),
                    f"{manifest.metrics.auc:.4f}",
                ]
            )
