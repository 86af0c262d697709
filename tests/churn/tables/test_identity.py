"""The exact and the loose rule for ids give the same for one text and for a column."""

import random

import polars as pl
import pytest

from churn.records.ids import LOST_DIGITS, asked_id, canonical_id, read_id
from churn.records.loose_ids import keys_in, loose_key, may_name, other_ids_in
from churn.tables.ids import canonical_ids
from churn.tables.loose_ids import keys_by_row, loose_keys, named_by
from tests.support import refused

PIECES = [
    *("4502", "4", "502", "0", "00", "1579368", "9" * 16, ".0", ".000", ",502E3", "E+0", "E+3"),
    *('="', '"', "K", "de", "ß", "İ", "Σ", "é", "e\u0301", "客", "٣", "²", "2026-01-05"),
    *" \t\n\0\x1c\x1f\x85\xa0\u2003\ufffd.,;-_/()'+=",
]


def random_texts(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(PIECES, k=draw.choice([1, 2, 3, 4, 24]))) for _ in range(2000)]
    return [*texts, *(f'="{text}" ' for text in texts[:200])]


@pytest.mark.parametrize("seed", range(3))
def test_the_canonical_form_is_idempotent_and_the_same_for_a_column(seed):
    texts = random_texts(seed)
    canonical = list(map(canonical_id, texts))
    assert list(map(canonical_id, canonical)) == canonical
    assert all(text == text.strip() and "\0" not in text for text in canonical)
    assert canonical_ids(pl.Series([*texts, None])).to_list() == [*canonical, None]
    for text, expected in zip(texts, canonical, strict=True):
        if echo := read_id(text)[0]:
            assert canonical_id(echo) == expected == asked_id(text), text


@pytest.mark.parametrize("seed", range(3))
def test_the_loose_match_is_the_same_for_a_column(seed):
    texts = random_texts(seed)
    keys = list(map(loose_key, texts))
    assert loose_keys(pl.Series(texts)).to_list() == keys
    by_row = [set() for _ in texts]
    for row, key in keys_by_row(pl.Series(texts), pl.Series(keys[:50])).rows():
        by_row[row].add(key.lstrip("0"))
    for text, column_keys in zip(texts, by_row, strict=True):
        assert column_keys == keys_in(text, keys[:50]), text


@pytest.mark.parametrize(
    "text", ["4502.0 ", "\n4502\x1f", '="4502.00" ', '=" 4502.0"', "4,502E3", " 4.502E+03"]
)
def test_padding_and_notation_are_no_part_of_an_id(text):
    assert asked_id(text) == canonical_id(text) == "4502"


@pytest.mark.parametrize("text", ["k17", "0017", "K-17", "a\nb", "45.10", "15.000"])
def test_case_zeros_and_punctuation_are_part_of_an_id(text):
    assert canonical_id(text) == text


def test_padding_does_not_hide_lost_digits_or_a_blank():
    assert read_id("1.5E+07 ") == (None, LOST_DIGITS)
    assert read_id('="" ') == (None, None)
    with refused("invalid_id"):
        asked_id('=" 1.5E+07"')


@pytest.mark.parametrize(
    ("text", "customer", "matches"),
    [
        ("DE 15793688 (deceased)", "DE-15793688", True),
        ("see de/1579 3688, by letter", "DE-15793688", True),
        ("1579 3688 0001 (moved)", "1579-3688-0001", True),
        ("Anna Lee (moved)", "anna.lee", True),
        ("4502.0", "004502", True),
        ("AT 15793688 (deceased)", "DE-15793688", False),
        ("DE 157936880 (deceased)", "DE-15793688", False),
        ("12, 34, 56", "1234", False),
        ("2026-01-05", "5", False),
    ],
)
def test_what_matches_loosely(text, customer, matches):
    assert may_name(text, customer) == matches
    assert named_by(pl.Series([text]), pl.Series([customer])).to_list() == [matches]


@pytest.mark.parametrize(
    ("text", "customer", "rest"),
    [
        ("K-17, K-18", "k17", "K-18"),
        ("K-17 (died 2026-01-05)", "K-17", ""),
        ("DE 17 / DE 18", "DE-18", "DE 17"),
        ("anna; bob", "anna", "bob"),
        ("DE-4711", "4711", None),
    ],
)
def test_an_id_is_cut_out_of_a_cell(text, customer, rest):
    assert other_ids_in(text, customer) == rest
