"""Each record rule, through every interface. A case is a list of (key, value) pairs."""

import io
import json
import math
from dataclasses import dataclass

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from churn import InputError
from tests.support import RECORD, run, says

ABSENT = object()


def changed(**changes):
    return [(key, value) for key, value in (RECORD | changes).items() if value is not ABSENT]


SAME = {
    "keys reversed": changed()[::-1],
    "keys in other spellings": [
        (f" {key[0]}_{key[1:].upper()}", value) for key, value in changed()
    ],
    "an unused key": changed(Surname="Elm", Notes="at: 10:30"),
    "an alias": changed(CreditScore=ABSENT, Credit_Score__c=600),
    "the id as customer_id": changed(CustomerId=ABSENT, customer_id="00123"),
    "the id under an alias": changed(CustomerId=ABSENT, Contact__c="00123"),
    "a number as text": changed(Age="42", Balance=" 6.00005e4 "),
    "plain digits as text": changed(Age="42", Balance="60000.50", HasCrCard="1"),
    "a whole number with a point": changed(Age=42.0, HasCrCard=1.0),
    "flags as booleans": changed(HasCrCard=True, IsActiveMember=False),
    "flags as words": changed(HasCrCard="Yes", IsActiveMember="no"),
    "a category with spaces": changed(Geography=" germany "),
}
REFUSED = {
    "two spellings of a key": ("Age", changed(age=42)),
    "a key and its alias": ("CreditScore", changed(Credit_Score__c=600)),
    "the text NaN": ("Balance", changed(Balance="NaN")),
    "the text NaN where a blank would do": ("Tenure", changed(Tenure="NaN")),
    "infinity": ("Balance", changed(Balance=math.inf)),
    "too large for float32": ("Balance", changed(Balance=1e300)),
    "too large for the network": ("Balance", changed(Balance=3e38)),
    "text for a number": ("Age", changed(Age="secret")),
    "digits that are no number": ("Age", changed(Age="4-2")),
    "a Python literal for a number": ("Age", changed(Age="4_2")),
    "a boolean for a number": ("NumOfProducts", changed(NumOfProducts=True)),
    "2 for a flag": ("HasCrCard", changed(HasCrCard=2)),
    "an absent field": ("Age", changed(Age=ABSENT)),
    "a null": ("Age", changed(Age=None)),
    "a blank": ("Geography", changed(Geography="  ")),
    "a misspelt field": ("NumOfProducts", changed(NumOfProducts=ABSENT, NumOfProduct=1)),
    "a misspelt field that may be blank": ("Tenure", changed(Tenure=ABSENT, Tenrue=3)),
    "an unseen category": ("Geography", changed(Geography="secret")),
    "a number past its limit": ("Age", changed(Age=121)),
}
WARNED = {
    "a null that training learned": ("Tenure", changed(Tenure=None), changed(Tenure=ABSENT)),
    "a blank that training learned": ("Tenure", changed(Tenure=" "), changed(Tenure=ABSENT)),
    "a rare category": ("Branch", changed(Branch="secret"), changed(Branch="B9999")),
    "a number outside the range": ("Age", changed(Age=119), changed(Age=119)),
}


@dataclass
class Outcome:
    error: str | None = None
    probability: float | None = None
    warnings: str = ""
    customer_id: str | None = None


def as_json(pairs):
    return json.dumps(dict(pairs))


def from_reply(reply):
    if "error" in reply:
        return Outcome(reply["error"]["message"])
    return Outcome(
        None, reply["churn_probability"], "; ".join(reply["warnings"]), reply["customer_id"]
    )


def from_frame(frame):
    [row] = frame.iter_rows(named=True)
    return Outcome(
        row["error"], row["churn_probability"], row["warnings"] or "", row["customer_id"]
    )


def from_csv(text):
    return from_frame(pl.read_csv(io.StringIO(text), schema_overrides={"customer_id": pl.String}))


class Interfaces:
    def __init__(self, server, model, folder):
        self.server, self.model, self.folder = server, model, folder

    def predict(self, pairs):
        reply = self.server.post("/predict", content=as_json(pairs))
        assert reply.status_code == (422 if "error" in reply.json() else 200)
        return from_reply(reply.json())

    def batch(self, pairs, copies=1):
        records = ",".join([as_json(changed()), *[as_json(pairs)] * copies])
        reply = self.server.post("/predict/batch", content=f'{{"customers": [{records}]}}')
        neighbour, *ours = reply.json()["predictions"]
        assert "churn_probability" in neighbour
        return from_reply(ours[-1])

    def long_batch(self, pairs):
        return self.batch(pairs, copies=50)

    def uniform_batch(self, pairs):
        records = ",".join([as_json(pairs)] * 300)
        for _ in range(2):  # The first teaches the service these keys.
            reply = self.server.post("/predict/batch", content=f'{{"customers": [{records}]}}')
        return from_reply(reply.json()["predictions"][-1])

    def tensors(self, pairs):
        inputs = [{"name": k, "shape": [1], "datatype": "BYTES", "data": [v]} for k, v in pairs]
        outputs = [{"name": "churn_probability"}, {"name": "warnings"}]
        # JSON has no infinity, and the protocol's clients send such numbers in binary.
        body = json.dumps({"inputs": inputs, "outputs": outputs}).replace("Infinity", '"inf"')
        reply = self.server.post("/v2/models/churn/infer", content=body).json()
        if "error" in reply:
            return Outcome(reply["error"])
        return Outcome(None, *(output["data"][0] for output in reply["outputs"]), "00123")

    def upload(self, pairs):
        reply = self.server.post(
            "/predict/file", files={"file": self._frame(pairs).write_csv().encode()}
        )
        return from_csv(reply.text) if reply.is_success else from_reply(reply.json())

    def command(self, pairs):
        self._frame(pairs).write_csv(self.folder / "one.csv")
        result = run("score", self.folder / "one.csv", "--models", self.model.folder.parent)
        if result.returncode == 2:
            return Outcome(result.stderr.splitlines()[-1])
        outcome = from_csv(result.stdout)
        assert result.returncode == (3 if outcome.error else 0)
        return outcome

    def workbook(self, pairs):
        with xlsxwriter.Workbook(self.folder / "one.xlsx", {"nan_inf_to_errors": True}) as book:
            sheet = book.add_worksheet()
            for column, pair in enumerate(pairs):
                sheet.write_column(0, column, pair)
        return self._score(self.folder / "one.xlsx")

    def parquet(self, pairs):
        self._frame(pairs).write_parquet(self.folder / "one.parquet")
        return self._score(self.folder / "one.parquet")

    def json_file(self, pairs):
        (self.folder / "one.json").write_text(f"[{as_json(pairs)}]")
        return self._score(self.folder / "one.json")

    def polars(self, pairs):
        return self._score(self._frame(pairs))

    def pandas(self, pairs):
        return self._score(pd.DataFrame([dict(pairs)]))

    def records(self, pairs):
        return self._score([dict(pairs)])

    def _frame(self, pairs):
        return pl.DataFrame([dict(pairs)])

    def _score(self, customers):
        try:
            return from_frame(self.model.score(customers))
        except InputError as error:
            return Outcome(str(error))


@pytest.fixture(params=[name for name in vars(Interfaces) if not name.startswith("_")])
def score(request, server, model, tmp_path):
    return getattr(Interfaces(server, model, tmp_path), request.param)


def predicted(server, pairs):
    reply = server.post("/predict", json=dict(pairs)).json()
    return pytest.approx(reply["churn_probability"], abs=1e-5)


@pytest.mark.parametrize("case", SAME)
def test_same_score_as_the_clean_record(score, server, case):
    assert score(SAME[case]) == Outcome(None, predicted(server, changed()), "", "00123")


@pytest.mark.parametrize("case", REFUSED)
def test_refused_by_name_and_without_the_value(score, case):
    field, pairs = REFUSED[case]
    outcome = score(pairs)
    assert outcome.probability is None
    assert says(outcome.error, field)
    assert "secret" not in outcome.error


@pytest.mark.parametrize("case", WARNED)
def test_scored_with_a_warning(score, server, case):
    field, pairs, alike = WARNED[case]
    outcome = score(pairs)
    assert outcome.probability == predicted(server, alike)
    assert outcome.warnings.startswith(field)
    assert "secret" not in outcome.warnings


def test_an_unseen_category_is_told_the_known_ones(score):
    assert "France, Germany, Spain" in score(changed(Geography="Italy")).error


def test_a_field_that_may_be_blank_must_still_have_its_column(model):
    with pytest.raises(InputError, match="no column for Tenure"):
        model.score(pl.DataFrame([dict(changed(Tenure=ABSENT))]))


cells = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(RECORD)) | st.text(), cells, max_size=3))
def test_any_record_gets_a_probability_or_a_refusal_alone_and_in_a_batch(server, changes):
    body = json.dumps(RECORD | changes)
    reply = server.post("/predict", content=body)
    batch = server.post("/predict/batch", content=f'{{"customers": [{",".join([body] * 30)}]}}')
    last = batch.json()["predictions"][-1]
    if reply.status_code == 200:
        assert 0 <= reply.json()["churn_probability"] <= 1
        assert last["churn_probability"] == pytest.approx(
            reply.json()["churn_probability"], abs=1e-5
        )
        assert last["warnings"] == reply.json()["warnings"]
    else:
        assert (reply.status_code, reply.json()["error"]) == (422, last["error"])
