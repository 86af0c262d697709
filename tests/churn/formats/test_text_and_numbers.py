"""One table, saved in many ways, reads the same; a broken one says what is wrong."""

import csv
import gzip
import io
import json
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from churn.errors import TooLargeError
from churn.formats.opening import open_table
from churn.tables.options import MB, ReadOptions
from churn.tables.table import as_text
from tests.files import workbook
from tests.support import public_table, refused
from training import synthetic

CLEAN = synthetic.customers(60, seed=3).with_columns(
    CustomerId=pl.Series(["00123", "12345678901234567890", *(f"K-{n}" for n in range(58))]),
    Surname=pl.lit("Lefèvre-Müller"),
)
MONEY = ("Balance", "EstimatedSalary")


def delimited(frame=CLEAN, separator=",", money="{}".format, **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | options)
    writer.writerow(frame.columns)
    for row in frame.iter_rows(named=True):
        writer.writerow(money(cell) if name in MONEY else cell for name, cell in row.items())
    return text.getvalue()


def marks(group, decimal, form="{}"):
    return lambda cell: form.format(f"{cell:,.2f}".translate({44: group, 46: decimal}))


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(TEXT.splitlines()))


TEXT, ROWS = delimited(), [CLEAN.columns, *CLEAN.rows()]
FORMS = {
    "semicolons": delimited(separator=";"),
    "tabs": delimited(separator="\t"),
    "pipes": delimited(separator="|"),
    "a sep line": "sep=;\r\n" + delimited(separator=";"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "spaces after separators": TEXT.replace(",", ", "),
    "decimal commas": delimited(separator=";", money=marks("", ",")),
    "decimal commas in quotes": delimited(money=marks("", ",")),
    "thousands commas": delimited(money=marks(",", ".", "${}")),
    "thousands points": delimited(separator=";", money=marks(".", ",", "{} €")),
    "thousands spaces": delimited(separator="\t", money=marks("\u202f", ",", "{}\u00a0EUR")),
    "thousands apostrophes": delimited(separator=";", money=marks("’", ".", "CHF {}")),
    "a byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": delimited(separator="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-le"),
    "Windows-1252": delimited(separator=";", money=marks(".", ",", "{} €")).encode("cp1252"),
    "Windows line ends": delimited(lineterminator="\r\n"),
    "old Mac line ends": delimited(lineterminator="\r"),
    "no last line end": TEXT.rstrip(),
    "a title": 'Customers, "retail", March\n\nExported:,2026-03-31\n' + TEXT,
    "a padded title": "Customers" + "," * 13 + "\n" + "," * 13 + "\n" + TEXT,
    "empty rows": each_line(lambda n, line: line + ["", "\n", "\n  ", "\n" + "," * 13][n % 4]),
    "empty columns": each_line(lambda n, line: f",{line},,"),
    "a separator ending each row": each_line(lambda n, line: line + "," * bool(n)),
    "a separator ending the header": each_line(lambda n, line: line + "," * (not n)),
    "an unnamed index": each_line(lambda n, line: f"{n - 1 if n else ''},{line}"),
    "columns reversed": delimited(CLEAN.select(CLEAN.columns[::-1])),
    "names in capitals": each_line(
        lambda n, line: line if n else line.upper().replace("OF", " OF ")
    ),
    "a line break in a cell": delimited(CLEAN.with_columns(Surname=pl.lit('a,\r\n"b"'))),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped(**{"export/a.csv": TEXT, "__MACOSX/export/._a.csv": "x"}),
    "xlsx": workbook(Data=ROWS),
    "xlsx with a title and notes": workbook(
        Notes=[["Read me"]], Data=[["Title"], [], *ROWS], Empty=[]
    ),
    "xlsx in a zip": zipped(a=workbook(Data=ROWS)),
    "Parquet": parquet(CLEAN),
    "Parquet with categories": parquet(
        CLEAN.cast({"Geography": pl.Categorical, "HasCrCard": pl.Boolean})
    ),
    "JSON": json.dumps(CLEAN.to_dicts(), indent=2),
    "JSON as a batch": json.dumps({"customers": CLEAN.to_dicts()}),
    "JSON from an API": json.dumps({"meta": {"page": 1}, "result": {"rows": CLEAN.to_dicts()}}),
    "JSON by column": CLEAN.to_pandas().to_json(),
    "JSON split": CLEAN.to_pandas().to_json(orient="split"),
    "JSON Lines": CLEAN.write_ndjson(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return save


def numbers(path, name="x", **options):
    with open_table(path, ReadOptions(**options)) as table:
        column = table.require(name)
        return [value for chunk in table.chunks([column]) for value in column.numbers(chunk)]


@pytest.mark.parametrize("form", FORMS)
def test_scores_as_the_clean_table_does(demo, saved, form):
    assert_frame_equal(demo.score(saved(FORMS[form])), demo.score(CLEAN), check_exact=True)


def test_ids_stay_text(demo, saved):
    assert demo.score(saved(TEXT))["customer_id"].to_list() == CLEAN["CustomerId"].to_list()


def test_a_table_without_ids_numbers_its_customers(demo, saved):
    text = "A title\n" + delimited(CLEAN.head(3).drop("CustomerId")).replace("\n", "\n\n")
    assert demo.score(saved(text))["customer_id"].to_list() == ["1", "2", "3"]


def test_the_public_workbook_scores_as_its_csv(demo):
    from_csv, from_xlsx = (
        demo.score(public_table(f"Churn_Modelling.{end}")) for end in ("csv", "xlsx")
    )
    assert_frame_equal(from_csv, from_xlsx, check_exact=True)


CITIES = {
    "cp1250": ("Łódź", "Kraków", "Gdańsk"),
    "cp1251": ("Москва", "Казань", "Самара"),
    "cp1252": ("Genève", "Besançon", "São Paulo"),
    "cp1254": ("İstanbul", "Muğla", "Şanlıurfa"),
    "cp932": ("東京支店", "大阪支店", "さいたま"),
    "cp949": ("서울", "부산", "대구"),
    "gb18030": ("北京分行", "上海分行", "天津分行"),
}


@pytest.mark.parametrize("encoding", CITIES)
@pytest.mark.parametrize("plain_rows", [0, 500])
def test_finds_the_encoding_and_shows_words_as_read_in_errors_too(saved, encoding, plain_rows):
    cities = CITIES[encoding]
    text = "id,city\n" + "1,Paris\n" * plain_rows + "".join(f"2,{c}\n" for c in cities) * 100
    path, said = saved(text.encode(encoding)), f"read as {encoding}, which gives {cities[0]}"
    with open_table(path) as table:
        assert tuple(table.columns[1].whole()[-3:]) == cities
        assert said in str(table.notices[0])
    with refused("missing_column") as caught:
        numbers(path)
    assert caught.value.messages[0].values == {"columns": ["x"]}
    assert said in str(caught.value)
    assert caught.value.parameters == ["encoding"]


def test_the_encoding_can_be_named(saved):
    path = saved("id,city\n1,Łódź\n".encode("cp1250"))
    with open_table(path, ReadOptions(encoding="cp1250")) as table:
        assert table.columns[1].whole()[0] == "Łódź"
    with refused("wrong_encoding") as caught:
        numbers(path, "city", encoding="utf-8")
    caught.match("line 2.*`encoding`")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "12.5"], [1234, 12.5]),
        (["1,234", "12,5"], [1.234, 12.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["(1,200.50)", "30.5-", "−4", "-$5", "$-6"], [-1200.5, -30.5, -4, -5, -6]),
        (["12%", "2,5 %", "1,23,456.5", "４２．０"], [0.12, 0.025, 123456.5, 42]),
        (["N/A", "NULL", " "], [None, None, None]),
    ],
)
def test_reads_numbers_as_people_write_them(saved, cells, expected):
    assert numbers(saved("id;x\n" + "".join(f"1;{cell}\n" for cell in cells))) == expected


@pytest.mark.parametrize("cell", ["1,2,3", "12 34", "1.2.3", "5 kg", "$", "-", "1,23.4", "#DIV/0!"])
def test_does_not_make_a_number_of_other_text(saved, cell):
    [value] = numbers(saved(f"id;x\n1;{cell}\n"))
    assert value != value


@pytest.mark.parametrize(
    ("cell", "as_point", "as_comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_column_asks_for_the_decimal_mark(saved, cell, as_point, as_comma):
    path = saved(f"id;x\n1;{cell}\n2;7\n")
    with refused("ambiguous_decimal_mark") as caught:
        numbers(path)
    caught.match(r"\bx\b.*`decimal`")
    assert numbers(path, decimal=".") == [as_point, 7]
    assert numbers(path, decimal=",") == [as_comma, 7]


def test_another_column_can_show_what_a_mark_means(saved):
    assert numbers(saved("y;x\n83.807,86;1.234\n")) == [1234]
    assert numbers(saved("y,x\n3,1.234\n")) == [1.234]
    assert numbers(saved(workbook(Data=[["x", "y", "z"], [1.234, "1,5", 0]])), decimal=",") == [
        1.234
    ]


def test_the_last_row_decides_how_the_first_is_read(saved):
    values = numbers(saved("id;x\n" + "100000;1.234\n" * 400_000 + "2;7,5\n"))
    assert set(values) == {1234, 7.5}


def test_ragged_rows_are_refused_by_number_in_every_chunk(demo, saved):
    table = synthetic.customers(70_000)
    lines = table.write_csv().splitlines()
    ragged = [1, 2, *range(25_000, 35_000), 60_001, 70_000]
    for row in ragged:
        lines[row] = lines[row] + ",extra" if row % 2 else lines[row].rsplit(",", 2)[0]
    lines[50_000] += "\n\n  \n" + "," * 13
    scored = demo.score(saved("\n".join(["A title", "", *lines]))).with_row_index(offset=1)
    refused = scored.drop_nulls("error")
    assert refused["index"].to_list() == ragged
    assert refused["error"][0] == "line 4: record has 15 cells where the other rows have 14"
    expected = demo.score(table).with_row_index(offset=1).filter(~pl.col("index").is_in(ragged))
    assert_frame_equal(scored.drop_nulls("churn"), expected, abs_tol=1e-5)


def test_a_bad_json_line_costs_only_itself(demo, saved):
    lines = CLEAN.head(3).write_ndjson().splitlines()
    errors = demo.score(saved("\n".join([*lines[:2], lines[2][:40], "7", lines[2]])))["error"]
    assert errors.is_null().to_list() == [True, True, False, False, True]
    assert errors[2] == "line 3: record is not valid JSON"


# Each file, by the code of its error and what the message must show.
BROKEN = {
    ("empty_file", "table"): "",
    ("no_rows", "table"): TEXT.splitlines()[0],
    ("duplicate_column", "Age"): each_line(lambda n, line: line + (",1" if n else ",age")),
    ("unclosed_quote", "line 6"): each_line(
        lambda n, line: line.replace(",L", ',"L') if n == 5 else line
    ),
    ("unclosed_quote", "line 8"): each_line(lambda n, line: line[:-1] + '"1' if n == 7 else line),
    ("several_sheets", "March, April.*`sheet`"): workbook(March=ROWS, April=ROWS),
    ("several_tables", "a, b"): zipped(a=TEXT, b=TEXT),
    ("damaged_file", "cut short"): gzip.compress(TEXT.encode())[:-30],
    ("damaged_file", "damaged or cut"): workbook(Data=ROWS)[:-200],
    ("damaged_file", "Parquet"): parquet(CLEAN)[:-30],
    ("not_json", "line 1"): FORMS["JSON as a batch"][:-9],
    ("damaged_file", "workbook"): b"\xd0\xcf\x11\xe0" + bytes(600),
    ("unsupported_format", "not a table"): b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9,
    ("too_large", "2,001 columns"): ",".join(f"c{n}" for n in range(2001)) + "\n",
    ("too_large", "100 million cells"): workbook(
        Data=[*ROWS, *[[]] * (2**20 - 62), [None] * 16383 + [1]]
    ),
}


@pytest.mark.parametrize(("code", "shown"), BROKEN)
def test_a_file_that_cannot_be_used_says_why(demo, saved, code, shown):
    with refused(code) as caught:
        demo.score(saved(BROKEN[code, shown]))
    caught.match(shown)


def test_a_sheet_can_be_named(saved):
    path = saved(workbook(March=[["x"], [3]], April=[["x"], [4]]))
    assert numbers(path, sheet="april") == [4]


def test_json_that_would_swell_in_memory_is_refused(saved):
    with pytest.raises(TooLargeError, match="objects and lists"):
        numbers(saved(json.dumps([{}] * 20_000)), most_in_memory=MB)


def test_unpacking_stops_at_the_limit(saved):
    with pytest.raises(TooLargeError, match="1 MB unpacked"):
        numbers(saved(gzip.compress(b"x\n" + b"1\n" * MB)), most_unpacked=MB)


words = st.text(st.sampled_from("abé北,;|\t\n\"' 01"), max_size=6).map(lambda text: f"x{text}x")
amounts = st.floats(-1e9, 1e9).map(lambda number: round(number, 2))
WRITERS = [
    *(lambda frame, mark=mark: delimited(frame, mark) for mark in ",;\t|"),
    lambda frame: delimited(frame, ";", marks(".", ",")).encode("utf-16"),
    lambda frame: gzip.compress(delimited(frame, money=marks(",", ".")).encode()),
    lambda frame: workbook(Data=[frame.columns, *frame.rows()]),
    lambda frame: json.dumps(frame.to_dicts()),
    pl.DataFrame.write_ndjson,
    parquet,
]


@settings(max_examples=300)
@given(st.lists(st.tuples(words, amounts, st.none() | words), min_size=1), st.sampled_from(WRITERS))
def test_any_table_in_any_form_reads_back_the_same(tmp_path_factory, rows, write):
    frame = pl.DataFrame(
        rows, {"Key": pl.String, "Balance": pl.Float64, "Note": pl.String}, orient="row"
    )
    path, content = tmp_path_factory.getbasetemp() / "any-table", write(frame)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(path) as table:
        key, balance, note = table.columns
        read = table.whole(table.columns)
        assert table.names == frame.columns
        assert (
            list(zip(as_text(read[key]), balance.numbers(read), as_text(read[note]), strict=True))
            == rows
        )
