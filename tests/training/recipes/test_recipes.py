import re
from typing import get_args

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer

import churn
import training
from churn import ModelError
from churn.evaluation.baselines import LOGISTIC
from churn.models.keras_engine import as_frame
from churn.models.quiet_keras import keras
from tests.support import bank_table, public_table
from training import Options, synthetic
from training.options import Recipe
from training.recipes import distillation
from training.recipes.transformer import export_inputs


@pytest.fixture
def train(tmp_path):
    return lambda table, test=None, **options: (
        training.train(table, Options(**options), test=test, models=tmp_path / "models").model
    )


@pytest.fixture
def brief_teaching(monkeypatch):
    """For tests of how a network is stored and run, in which its accuracy plays no part."""
    monkeypatch.setattr(distillation, "_EXTRA_ROWS", 5_000)
    monkeypatch.setattr(distillation, "_EFFORTS", distillation._EFFORTS[:1])


def awkward_table(rows, seed):
    """With every kind of field, blanks in each kind, and a number of huge range."""
    row = pl.col("RowNumber")
    return bank_table(rows, seed).with_columns(
        Geography=pl.when(row % 17 > 0).then("Geography"),
        HasCrCard=pl.when(row % 13 > 0).then("HasCrCard"),
        Paperless=pl.when(row % 11 > 0).then((row % 2).replace_strict({0: "No", 1: "Yes"})),
        RegionID=pl.when(row % 19 > 0).then(row % 3 + 10),
        Turnover=np.random.default_rng(seed).lognormal(5, 3, rows),
    )


@pytest.mark.usefixtures("brief_teaching")
@pytest.mark.parametrize("recipe", get_args(Recipe))
def test_one_score_alone_in_a_batch_on_either_engine_and_from_stock_libraries(
    train, tmp_path, recipe
):
    model = train(awkward_table(500, seed=0), recipe=recipe)
    later = awkward_table(200, seed=0)
    later.write_csv(tmp_path / "later.csv")
    inputs = joblib.load(model.folder / "preprocessor.joblib").transform(
        pd.read_csv(tmp_path / "later.csv")
    )
    stock = keras.saving.load_model(model.folder / "model.keras").predict(inputs, verbose=0)[:, 0]
    assert np.ptp(stock) > 0.1
    for engine in ("onnx", "keras"):
        loaded = churn.load(model.folder, engine)
        alone = [
            loaded.score([record])["churn_probability"][0] for record in later.head(20).to_dicts()
        ]
        np.testing.assert_allclose(alone, stock[:20], atol=1e-5, rtol=0)
        np.testing.assert_allclose(
            loaded.score(later)["churn_probability"], stock, atol=1e-5, rtol=0
        )


@pytest.mark.usefixtures("brief_teaching")
def test_a_wide_model_gives_one_score_on_either_engine_and_reasons_that_add_up(train):
    noise = pl.DataFrame(np.random.default_rng(0).integers(9, size=(400, 110)))
    table = synthetic.customers(400).hstack(noise)
    model = train(table)
    assert model.manifest.layers[0].name == "ramps"
    ours, stock = (
        churn.load(model.folder, engine).score(table)["churn_probability"]
        for engine in ("onnx", "keras")
    )
    np.testing.assert_allclose(ours, stock, atol=1e-5, rtol=0)
    effects = model.explainer.effects(model.validator.check(table.head(1).to_dicts())[0].values)
    assert effects.sum() == pytest.approx(ours[0] - model.explainer.base, abs=1e-5)


def test_hidden_layers_solve_xnor_and_a_single_unit_cannot(train):
    a, b = np.random.default_rng(0).integers(2, size=(2, 2000))
    table = pl.DataFrame({"a": a, "b": b, "Churn": a == b})
    assert train(table, recipe="logistic").manifest.metrics.auc == pytest.approx(0.5, abs=0.15)
    assert train(table).manifest.metrics.accuracy == 1


@pytest.mark.usefixtures("brief_teaching")
def test_the_seed_and_the_training_rows_alone_decide_the_scores(train):
    table, test = synthetic.customers(500), synthetic.customers(300, seed=1)
    first = train(table, test)
    flipped = train(
        table.select(table.columns[::-1]), test.with_columns(Exited=1 - pl.col("Exited"))
    )
    scores = [
        model.score(test)["churn_probability"]
        for model in (first, flipped, train(table, test, seed=1))
    ]
    assert scores[0].equals(scores[1])
    assert not scores[0].equals(scores[2])


def test_the_default_beats_logistic_regression_where_churn_is_not_linear(model):
    assert model.manifest.metrics.auc > model.manifest.baselines[LOGISTIC].auc + 0.03


def test_the_default_matches_logistic_regression_where_it_is(train):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3500, 12))
    left = random.random(3500) < 1 / (1 + np.exp(1 - 0.5 * inputs.sum(axis=1)))
    table = pl.DataFrame(inputs).with_columns(Churn=left)
    manifest = train(table.head(500), table.tail(3000)).manifest
    assert manifest.metrics.auc > manifest.baselines[LOGISTIC].auc - 0.01


def test_a_student_that_failed_to_learn_is_not_shipped(train, monkeypatch):
    monkeypatch.setattr(distillation, "_EFFORTS", [distillation._Effort(4, 1, 1)])
    monkeypatch.setattr(distillation, "_EXTRA_ROWS", 1)
    manifest = train(synthetic.customers(2000)).manifest
    assert "logistic regression was saved" in manifest.remarks[-1]
    assert (manifest.recipe, manifest.distillation) == ("logistic", None)
    assert manifest.metrics.auc == pytest.approx(manifest.baselines[LOGISTIC].auc, abs=1e-4)


def test_a_student_that_falls_short_of_its_teacher_is_taught_again(train, monkeypatch):
    weak = distillation._Effort(ramps=4, width=2, epochs=1)
    monkeypatch.setattr(distillation, "_EFFORTS", [weak, distillation._EFFORTS[0]])
    manifest = train(synthetic.customers(2000)).manifest
    taught = manifest.distillation
    assert (taught.attempts, len(manifest.epochs)) == (2, 12)
    assert taught.student_auc == pytest.approx(manifest.metrics.auc, abs=1e-3)
    assert taught.student_auc == pytest.approx(taught.teacher_auc, abs=0.01)


def test_a_heavy_tailed_column_that_is_mostly_zero_is_learned(train):
    random = np.random.default_rng(0)
    fees = (random.random(6000) < 0.05) * random.lognormal(4, 2, 6000).round(2)
    age = random.integers(18, 80, 6000)
    left = random.random(6000) < np.where(fees > 0, 0.7, age / 250)
    table = pl.DataFrame({"Age": age, "Fees": fees, "Churn": left})
    model = train(table)
    small_fees = model.score(table.filter(pl.col("Fees").is_between(0.01, 100)))
    assert small_fees["churn_probability"].mean() == pytest.approx(0.7, abs=0.07)
    assert model.manifest.distillation.attempts == 1


def test_the_textbook_network_has_its_493_parameters(train):
    manifest = train(public_table("BankCustomer.csv"), recipe="mlp-12-24").manifest
    assert sum(layer.parameters for layer in manifest.layers) == 493


def test_export_refuses_a_step_that_it_does_not_know(model):
    frame = as_frame(model.schema, model.validator.check(model.manifest.background)[0].values)
    transformer = ColumnTransformer([("odd", make_pipeline(PowerTransformer()), ["Age"])]).fit(
        frame
    )
    with pytest.raises(ModelError, match="PowerTransformer"):
        export_inputs(transformer, model.schema)


def test_a_version_holds_no_customer(model, bank_file):
    table, manifest = pl.read_csv(bank_file), model.manifest
    reference_records = [
        manifest.example,
        *manifest.background,
        *(probe.record for probe in manifest.probes),
    ]
    real = set(table.select("CreditScore", "Age", "EstimatedSalary").rows())
    assert not real & {
        (r["CreditScore"], r["Age"], r["EstimatedSalary"]) for r in reference_records
    }
    rare = table.filter(pl.len().over("Branch") == 1)["Branch"]
    private = [*table["Surname"].unique(), *table["CustomerId"].cast(str), *rare]
    text = "".join((model.folder / name).read_text() for name in ("manifest.json", "report.html"))
    assert not {*private} & {*re.findall(r"[\w.]+", text)}


def test_no_stored_figure_is_one_customers(model, bank_file):
    amounts = pl.read_csv(bank_file).select("Balance", "EstimatedSalary").to_numpy()
    amounts = np.unique(amounts[amounts % 1 > 0])
    text = "".join((model.folder / name).read_text() for name in ("manifest.json", "report.html"))
    assert not {*map(str, amounts.tolist())} & {*re.findall(r"[\d.]+", text)}

    # The ends of the ramps can be worked out from the network's weights.
    network = keras.saving.load_model(model.folder / "model.keras")
    kernel, bias = network.layers[0].get_weights()
    for place, one in enumerate(model.manifest.inputs):
        if model.schema.names[one.field] == "EstimatedSalary":
            ramps = kernel[place] != 0
            ends = (1 - bias[ramps]) / kernel[place, ramps] * one.scale + one.center
            np.testing.assert_allclose(ends, ends.round(-1), atol=0.1)
