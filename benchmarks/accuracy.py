"""The default recipe against logistic regression and CatBoost, on the same five folds.

Each fold goes through the product's own training, as `--test`, with no option set.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import training
from benchmarks.common import header, public_table, row
from churn.statistics.metrics import measure

# Each table's target and its value for a leaver, which the rivals need and the product finds.
TABLES = {
    "Churn_Modelling.csv": ("Exited", 1),
    "mlc_churn.csv": ("churn", "yes"),
    "Telco-Customer-Churn.csv": ("Churn", "Yes"),
    "BankChurners.csv": ("Attrition_Flag", "Attrited Customer"),
}
QUIET = {"allow_writing_files": False, "logging_level": "Silent"}


def bagged_catboost(inputs, left, test, customers=None):
    splitter = StratifiedKFold if customers is None else StratifiedGroupKFold
    members = [
        CatBoostClassifier(
            iterations=2000, depth=5, learning_rate=0.05, early_stopping_rounds=100, **QUIET
        ).fit(inputs[fit], left[fit], eval_set=(inputs[stop], left[stop]))
        for fit, stop in splitter(5, shuffle=True, random_state=0).split(inputs, left, customers)
    ]
    return np.mean([member.predict_proba(test)[:, 1] for member in members], axis=0)


def rivals(features, left, fit, test):
    features = features.fillna(features.iloc[fit].median(numeric_only=True))
    inputs = pd.get_dummies(features).to_numpy(np.float32)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return {
        name: model.fit(inputs[fit], left[fit]).predict_proba(inputs[test])[:, 1]
        for name, model in {"logistic": logistic, "catboost": CatBoostClassifier(**QUIET)}.items()
    } | {"bagged": bagged_catboost(inputs[fit], left[fit], inputs[test])}


def product(table, fit, test, **options):
    """The model, and its scores for the test rows. A row that it refuses gets the churn rate."""
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "fit.csv"), Path(scratch, "test.csv")
        for file, rows in zip(files, (fit, test), strict=True):
            table.iloc[rows].to_csv(file, index=False)
        store = Path(scratch, "models")
        model = training.train(
            files[0], training.Options(**options), test=files[1], models=store
        ).model
        rate = model.manifest.provenance.training_leavers / len(fit)
        return model, model.score(files[1])["churn_probability"].fill_null(rate).to_numpy()


def compare(name, table, left, fold_seed):
    areas, pooled = {}, np.empty(len(left))
    for fit, test in StratifiedKFold(5, shuffle=True, random_state=fold_seed).split(table, left):
        model, pooled[test] = product(table, fit, test)
        scores = rivals(table[model.schema.names], left, fit, test) | {"product": pooled[test]}
        for rival, each in scores.items():
            areas.setdefault(rival, []).append(roc_auc_score(left[test], each))
    error = measure(left, pooled, 0.5).calibration_error
    row([name, *(f"{np.mean(each):.4f}" for each in areas.values()), f"{error:.4f}"])


def read(name):
    table = pd.read_csv(public_table(name), na_values=" ")
    target, leaver = TABLES[name]
    return table, (table[target] == leaver).to_numpy()


def hard_tables():
    """The main table made small, rare, gappy and wide."""
    table, left = read("Churn_Modelling.csv")
    random = np.random.default_rng(0)
    yield "500 rows", table.head(625)
    yield "2% churn", table[~left | (left.cumsum() <= 0.02 / 0.98 * (~left).sum())]
    features = table.columns[3:-1]
    blanks = random.random((len(table), len(features))) < 0.3
    yield "30% of cells blank", table.assign(**table[features].mask(blanks))
    branches = table["Geography"] + random.integers(100, size=len(table)).astype(str)
    yield "300 branches for 3 countries", table.assign(Geography=branches)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fold-seed", type=int, default=0, help="try ideas on other folds")
    parser.add_argument("--hard", action="store_true", help="small, rare, gappy and wide tables")
    options = parser.parse_args()
    header("table", "logistic", "CatBoost", "bagged CatBoost", "churn", "calibration error")
    if options.hard:
        for name, table in hard_tables():
            compare(name, table, table["Exited"].to_numpy() == 1, options.fold_seed)
    else:
        for name in TABLES:
            compare(name, *read(name), options.fold_seed)


if __name__ == "__main__":
    main()
