"""The compiled decoder must read any text exactly as the general parser does."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from churn.records.json_decoder import RecordDecoder
from churn.records.json_parser import parse
from churn.records.schema import Category, Flag, Schema
from churn.records.validator import Validator
from tests.support import RECORD

SENT = RECORD | {"Notes": "called at 10:30"}
CELLS = st.sampled_from(
    [
        *("null", "true", "false", "0", "1", "2", "-1", "1.0", "-0.0", "119", "121", "1e300"),
        *("1e999", "NaN", "9" * 30, "9" * 400, '"1"', '"Yes"', '""', '"Spain"', '"spain"', '"B2"'),
        *('"42"', '"4.5e1"', '" 42"', '"042"', '"+4"', '"-0"', '"nan"', '"Infinity"', '"1e999"'),
        *('"null"', '"NULL"', '"true"', '"1.0"', '"2"', '"0"', '"4_2"', '"0x10"', '".5"', "0.5"),
        *('"B999"', r'"\ud800"', r'"a\": 1"', '"x :y"', "[]", '{"Age": 1}'),
    ]
)


@st.composite
def records(draw):
    pairs = {key: json.dumps(value) for key, value in SENT.items()}
    pairs |= draw(st.dictionaries(st.sampled_from(list(SENT)), CELLS, max_size=2))
    kept = draw(st.permutations(list(pairs.items())))[draw(st.sampled_from([0, 0, 1, 2])) :]
    more = draw(st.sampled_from([None, None, None, None, "Age", r"\u0041ge", "age", "Tenur"]))
    colon = draw(st.sampled_from([":", " : ", "\n:"]))
    kept += [(more, "43")] if more else []
    return "{" + ",".join(f'"{key}"{colon}{value}' for key, value in kept) + "}"


@pytest.fixture(scope="module")
def reader_of(model):
    def taught(record=SENT):
        reader = RecordDecoder(model.validator)
        reader.batch(json.dumps({"customers": [record] * 2}).encode())
        return reader

    return taught


@settings(max_examples=800)
@given(st.lists(records(), min_size=1, max_size=3))
def test_any_records_get_the_values_notes_and_ids_that_the_rules_give(reader_of, model, texts):
    expected, expected_ids = model.validator.check([parse(text.encode()) for text in texts])
    one, other = reader_of(), reader_of()
    for checked, ids in (
        one.check([one.record(text.encode()) for text in texts]),
        other.check(other.batch(f'{{"customers": [{",".join(texts)}]}}'.encode())),
    ):
        assert (checked.problems, checked.warnings) == (expected.problems, expected.warnings)
        assert list(ids) == list(expected_ids)
        rows = expected.accepted
        np.testing.assert_array_equal(checked.values[rows], expected.values[rows])


@pytest.mark.parametrize(
    "changes",
    [{}, {"Tenure": None}, {"Age": 121}, {"HasCrCard": True}, {"Branch": "B999"}, {"Age": "42"}],
)
def test_usual_records_take_the_compiled_decoder(reader_of, changes):
    assert not isinstance(reader_of().record(json.dumps(SENT | changes).encode()), dict)


def test_two_callers_and_records_that_lack_a_key_take_it_too(reader_of, model):
    reader, other = reader_of(), {key.lower(): value for key, value in RECORD.items()}
    lacking = {key: value for key, value in SENT.items() if key != "Tenure"}
    sent = [other, SENT, other, SENT, other, lacking]
    records = [reader.record(json.dumps(one).encode()) for one in sent]
    assert dict not in map(type, records[3:])
    found, expected = reader.check(records)[0], model.validator.check(sent)[0]
    np.testing.assert_array_equal(found.values, expected.values)
    assert found.warnings == expected.warnings


def test_a_key_that_cannot_be_compiled_is_still_read(reader_of):
    record = RECORD | {'say "hello"': 1}
    assert reader_of(record).record(json.dumps(record).encode()) == record


def test_a_batch_that_names_its_customers_twice_is_no_batch(reader_of):
    record = json.dumps(SENT)
    assert reader_of().batch(f'{{"customers": [], "customers": [{record}]}}'.encode()) is None


def test_numbered_categories_and_worded_flags_get_their_codes():
    fields = Category(name="Zone", values=(1, 7, 9)), Flag(name="Card", values=("no", "yes"))
    reader = RecordDecoder(Validator(Schema(fields=fields)))
    sent = [{"Zone": 7, "Card": "no"}, {"Zone": 1, "Card": True}, {"Zone": 9, "Card": "yes"}]
    text = json.dumps({"customers": sent}).encode()
    for compiled in (False, True):
        records = reader.batch(text)
        assert isinstance(records[0], dict) != compiled
        assert reader.check(records)[0].values.tolist() == [[1, 0], [0, 1], [2, 1]]
