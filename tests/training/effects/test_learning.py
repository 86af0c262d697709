import json
import shutil
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

import training
from churn import InputError, ModelError
from churn.campaign.comparison import Assignments
from churn.campaign.plan import make_plan
from churn.campaign.selection import Terms
from churn.formats.opening import open_table
from churn.models.store import Store
from churn.scoring.tables import score_table
from tests.support import asgi_client, assert_fails, refused, run
from tests.test_imports import TRAINING_LIBRARIES, without
from training import synthetic
from training.effects.balance import require_balance
from training.synthetic.flat import risks

NEW = synthetic.customers(4000, seed=50).drop("Exited")


def mixed(customers):
    """Calls keep half of the active who would leave, and drive a tenth of the others away."""
    risk = risks(customers)
    return np.where(customers["IsActiveMember"], 0.5 * risk, -0.1 * (1 - risk))


def trial(customers, effect, chance=0.5, seed=0):
    random = np.random.default_rng([seed, 1])
    called = random.random(len(customers)) < chance
    left = random.random(len(customers)) < risks(customers) - called * effect(customers)
    return customers.with_columns(group=np.where(called, "call", "control"), Exited=left * 1)


def learn(rows, folder, model, **options):
    return training.learn(rows, training.TrialOptions(**options), models=folder, model=model)[0]


def scored(model, effects, customers=NEW):
    with open_table(customers) as table:
        return pl.concat(score_table(model, table, effects=effects))


@pytest.fixture(scope="module")
def effects(demo, tmp_path_factory):
    """Learned from customers of up to 55 alone."""
    customers = synthetic.customers(14_000, 51).filter(pl.col("Age") <= 55)
    return learn(trial(customers, mixed), tmp_path_factory.mktemp("s") / "models", demo, name="e")


def test_it_finds_whom_calls_help_and_harm_and_judges_itself_fairly(demo, effects):
    young = NEW.filter(pl.col("Age") <= 55)
    found, truth = scored(demo, effects, young), mixed(young)
    by_effect, by_risk = (
        truth[np.argsort(-found[by].to_numpy())[: len(young) // 10]].mean()
        for by in ("effect", "churn_probability")
    )
    assert by_effect > 0.85 * np.sort(truth)[-len(young) // 10 :].mean() > 2 * by_risk
    best = effects.manifest.kept[0]
    assert best.by_effect.low < 1000 * by_effect < best.by_effect.high
    assert best.by_risk.low < 1000 * by_risk < best.by_risk.high
    harmed = str(effects.manifest.segments[-1])
    assert harmed.startswith("Calls harm customers where “Is active member” is no")
    assert "Qini curve" in (effects.folder / "report.html").read_text()


def test_it_does_not_extrapolate(demo, effects):
    found = scored(demo, effects, NEW.filter(pl.col("Age") > 65))
    risk = found["churn_probability"]
    start = (risk * effects.manifest.save_rate).clip(risk - 1)
    assert found["effect"].to_list() == pytest.approx(start.to_list(), abs=1e-6)


@pytest.mark.training
def test_with_little_to_learn_it_stays_with_the_risk_and_says_so(demo, tmp_path):
    kept, stayed, risk = [], [], risks(NEW)
    for seed in range(8):
        rows = trial(synthetic.customers(1000, seed), lambda c: 0.05 * risks(c), 0.9, seed)
        learned = learn(rows, tmp_path, demo, name=str(seed))
        found = scored(demo, learned).with_columns(truth=risk)
        ours, theirs = (
            found.top_k(400, by=by)["truth"].sum() for by in ("effect", "churn_probability")
        )
        kept.append(ours / theirs)
        stayed.append("support nothing finer" in learned.manifest.basis)
        assert found.sort("churn_probability")["effect"].is_sorted() or not stayed[-1]
    assert (np.mean(kept) > 0.97, sum(stayed) > 4) == (True, True)


def test_a_plan_ranks_by_effect_and_calls_no_one_whom_a_call_drives_away(demo, effects):
    customers = NEW.with_columns(Worth=pl.when(IsActiveMember=0).then(-5000).otherwise(500))
    for value in (500, "Worth"):
        with open_table(customers) as table:
            terms = Terms(budget=3000, cost=10, value=value, explore=0.3)
            made = make_plan(demo, table, terms, effects=effects)
        rows = made.rows(0)
        assert rows["effect"].min() >= 0
        gains = rows["effect"] * 500 - 10
        assert rows["expected_gain"].to_list() == pytest.approx(gains.to_list(), abs=0.0051)
        assert made.summary.effects.driven_away > 1500


@pytest.mark.training
def test_groups_that_were_chosen_stop_it_unless_their_strata_are_named(demo, tmp_path):
    customers = synthetic.customers(6000, 52)
    chance = np.where(customers["Geography"] == "Germany", 0.85, 0.3)
    rows = trial(customers, lambda c: 0, chance)
    with refused("not_randomised") as caught:
        learn(rows, tmp_path, demo)
    assert caught.match("in Geography")
    assert not (tmp_path / "_effects").exists()
    assert learn(rows, tmp_path, demo, stratum=["Geography"]).manifest.measured_save_rate.holds_zero


def test_the_check_of_randomisation_seldom_stops_a_fair_trial_and_sees_a_middle_band():
    random, size = np.random.default_rng(0), 600
    inputs = np.c_[random.lognormal(size=(size, 8)), random.random((size, 12)) < 0.03]
    ones = np.ones(size)

    def p_value(called):
        places = Assignments(called, called, ones, ones, np.arange(size) % 3, np.arange(size))
        with suppress(InputError):
            return require_balance("it", inputs, list("abcdefghijklmnopqrst"), places)
        return 0

    fair = np.array([p_value(random.random(size) < 0.85) for _ in range(500)])
    assert ((fair < 0.05).mean() < 0.07, (fair == 0).sum() < 4) == (True, True)
    assert not p_value(random.random(size) < np.where(abs(np.log(inputs[:, 0])) < 0.7, 0.7, 0.3))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows, {"control": "holdout"}, "never holdout; it holds call, control"),
        (lambda rows: rows.rename({"group": "arm"}), {}, "name the groups' with `group`"),
        (lambda rows: rows.with_columns(pl.col("group").shift()), {}, "1 row with no group"),
        (lambda rows: rows, {"positive": "0"}, "had the lower risks"),
        (
            lambda rows: rows.filter((pl.col("group") == "call") | (pl.col("RowNumber") < 9)),
            {},
            "too small",
        ),
    ],
)
def test_a_trial_that_cannot_be_used_is_refused(demo, tmp_path, change, options, message):
    with pytest.raises(InputError, match=message):
        learn(change(trial(synthetic.customers(1000), mixed)), tmp_path, demo, **options)


@pytest.mark.process
def test_effects_score_without_the_training_libraries_and_damage_is_noticed(
    demo, effects, tmp_path
):
    store = Store(shutil.copytree(effects.folder.parents[1], tmp_path / "models"))
    NEW.write_ndjson(tmp_path / "new.jsonl")
    command = "score", "new.jsonl", "--demo", "--effects=e", "-o", "out.parquet"
    result = without({*TRAINING_LIBRARIES, "training"}, *command, cwd=tmp_path)
    assert "Unlike any in the trials" in result.stderr
    assert pl.read_parquet(tmp_path / "out.parquet")["effect"].equals(
        scored(demo, effects)["effect"]
    )
    assert store.versions() == []
    assert_fails(run(*command, "--effects=f", cwd=tmp_path), "no effects f; it has e")

    form = {"budget": 500, "cost": 10, "value": 500, "effects": "e", "format": "json"}
    with asgi_client(tmp_path, CHURN_DEMO=1) as server:
        reply = server.post("/campaign/plan", data=form, files={"file": NEW.write_csv()})
    assert reply.json()["effects"]["name"] == "e"

    manifest = store.effects.root / "e" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"save_rate": 0.9}))
    with pytest.raises(ModelError, match="does not reproduce"):
        store.load_effects("e")
    (manifest.parent / "model.onnx").write_bytes(b"")
    with pytest.raises(ModelError, match="recorded hash"):
        store.load_effects("e")


def test_effects_cannot_bring_back_a_column_that_the_model_keeps_out(effects, tmp_path):
    options = training.Options(recipe="logistic", protected=["Gender"])
    model = training.train(synthetic.customers(600), options, models=tmp_path).model
    with pytest.raises(InputError, match="use Gender, which"):
        scored(model, effects)
