import io
import shutil

import numpy as np
import polars as pl
import pytest

import churn
from churn.models.engines import predict
from tests.support import bank_table
from training import synthetic


def test_effects_add_up_to_the_score_less_the_base(model):
    scored = model.score(bank_table(50, seed=5), reasons=50).drop_nulls("churn")
    totals = [sum(reason["effect"] for reason in reasons) for reasons in scored["reasons"]]
    assert len(scored["reasons"][0]) == len(model.schema.fields)
    assert totals == pytest.approx(
        (scored["churn_probability"] - model.explainer.base).to_list(), abs=1e-5
    )


@pytest.mark.filterwarnings("ignore")
def test_the_top_reason_is_that_of_exact_shapley_values(demo):
    import shap

    values = demo.validator.check(synthetic.customers(100, seed=5).to_dicts())[0].values
    background = demo.validator.check(demo.manifest.background)[0].values
    exact = shap.ExactExplainer(lambda rows: predict(demo.engine, rows), background)(
        values, silent=True
    )
    ours = demo.explainer.effects(values)
    assert np.mean(np.abs(ours).argmax(axis=1) == np.abs(exact.values).argmax(axis=1)) >= 0.95
    assert np.abs(ours - exact.values).mean() < 0.002


def test_the_same_reasons_alone_in_a_batch_and_in_a_file(server):
    table, asked = bank_table(30, seed=5), {"reasons": 3}
    alone = [
        server.post("/predict", json=one, params=asked).json()["reasons"]
        for one in table.to_dicts()
    ]
    batch = server.post("/predict/batch", json={"customers": table.to_dicts()}, params=asked)
    file = server.post(
        "/predict/file?reasons=3&format=jsonl", files={"file": table.write_csv().encode()}
    )
    assert [prediction["reasons"] for prediction in batch.json()["predictions"]] == alone
    assert pl.read_ndjson(io.BytesIO(file.content))["reasons"].to_list() == alone
    sizes = [abs(reason["effect"]) for reason in alone[0]]
    assert sizes == sorted(sizes, reverse=True)


def test_a_loaded_model_gives_its_reasons_after_its_folder_has_gone(model, tmp_path):
    copy = churn.load(shutil.copytree(model.folder, tmp_path / model.version))
    shutil.rmtree(copy.folder)
    assert copy.score(bank_table(5), 3).equals(model.score(bank_table(5), 3))
