"""An erasure reaches all of one customer, no one else, and makes no one callable."""

from datetime import date, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest
import sqlalchemy as sql

from churn.campaign.bars import barred
from churn.campaign.call_list import still_to_call
from churn.campaign.opt_outs import opt_in, opt_out
from churn.campaign.summary import ERASED, OPTED_OUT
from churn.days import today
from churn.journal import schema
from churn.journal.erasure import forget
from churn.journal.frames import frame_of
from churn.journal.latest import LatestScores
from churn.journal.lookup import Lookup
from churn.journal.recording import record
from churn.records.validator import Checked
from churn.scoring.entry import Scores
from tests.support import bank_table, codes, refused, says

PLAN = "--budget=9999", "--cost=0.01", "--value=500", "--save-rate=0.3", "-o", "plan.csv"


class Desk:
    """An open journal, with short ways to fill it and to ask it."""

    def __init__(self, journal, model):
        self.journal, self.model = journal, model

    def score(self, *ids):
        values = Checked(np.ones((len(ids), len(self.model.schema.fields))))
        record(self.journal, [(self.model, Scores("first", ids, values, np.ones(len(ids)), None))])

    def execute(self, statement):
        with self.journal.writing() as connection:
            connection.execute(statement)

    def score_as_stored(self, text):
        """Leaves a score under a text that is not canonical, as an earlier release could."""
        self.score("stand-in")
        self.execute(
            schema.scores.update().filter_by(customer_id="stand-in").values(customer_id=text)
        )

    def campaign(self, *ids):
        version, ends = self.journal.version_id(self.model), today() + timedelta(9)
        about = {"id": 1, "name": "May", "started": today(), "ends": ends, "version": version}
        self.execute(schema.campaigns.insert().values(about))
        for number, text in enumerate(ids):
            place = {"id": number, "campaign": 1, "chance": 1, "group": "contact"}
            self.execute(schema.assignments.insert().values(**place, customer_id=text))

    def opt_out(self, *ids):
        for text in ids:
            opt_out(self.journal, text, "test")

    def forget(self, text, **options):
        return forget(self.journal, text, "test", **options)

    def show(self, text):
        return Lookup(self.journal, lambda _: self.model)(text, "test", 0, 9)

    def bars(self, *ids):
        with self.journal.reading() as connection:
            return barred(self.journal, connection, pl.Series(ids), today(), date.max).to_list()

    def ids(self, table):
        with self.journal.reading() as connection:
            return sorted(filter(None, connection.scalars(sql.select(table.c.customer_id))))


@pytest.fixture
def desk(office, model):
    with office.journal() as journal:
        yield Desk(journal, model)


@pytest.mark.parametrize("typed", ["k403", "K-403", "K403 (deceased)"])
def test_an_erasure_that_matches_only_loosely_asks_and_makes_no_one_callable(desk, typed):
    desk.score("K403", "K4030", "L403")
    desk.opt_out(typed)
    with refused("ambiguous_id") as caught:
        desk.forget(typed)
    [message] = caught.value.messages
    assert (message.values, message.personal) == ({"candidates": ["K403"]}, True)
    assert message.parameters == ["exact"]
    assert (desk.ids(schema.opt_outs), desk.bars(typed)) == ([typed], [OPTED_OUT])

    assert desk.forget(typed, exact=True).scores == 0
    assert desk.bars("K403", "K4030", "L403", typed) == [OPTED_OUT, None, None, ERASED]
    assert desk.ids(schema.opt_outs) == ["K403"]
    assert desk.ids(schema.scores) == ["K403", "K4030", "L403"]
    opt_in(desk.journal, " K403 ", "test")
    assert desk.bars("K403") == [None]


@pytest.mark.parametrize("typed", ["k403", "K403 (deceased)"])
def test_an_erased_opt_out_still_bars_a_customer_who_is_scored_only_later(desk, typed):
    desk.opt_out(typed)
    assert codes(desk.forget(typed).notices) == ["nothing_held"]
    assert desk.ids(schema.opt_outs) == desk.ids(schema.log) == []
    desk.score("K403")
    assert desk.bars("K403", "K404") == [OPTED_OUT, None]
    assert desk.ids(schema.scores) == ["K403"]


def test_an_opt_out_in_another_spelling_is_a_candidate(desk):
    desk.opt_out("K403")
    with refused("ambiguous_id") as caught:
        desk.forget("k403")
    assert caught.value.messages[0].values == {"candidates": ["K403"]}
    desk.forget("k403", exact=True)
    assert desk.ids(schema.opt_outs) == ["K403"]


@pytest.mark.parametrize("entry", ["K100179 (deceased)", "k100179", "K 100179, died 2026-01-05"])
def test_an_opt_out_in_any_spelling_is_shown_and_goes_with_its_customer(desk, entry):
    desk.score("K100179", "K100180")
    desk.opt_out(entry)
    assert desk.show("K100179").opted_out_on == today()
    assert not desk.show("K100180").opted_out_on
    desk.forget("K100179")
    assert (desk.ids(schema.opt_outs), desk.ids(schema.log)) == ([], ["K100180"])
    assert desk.bars("K100179", "k100179", "K100180") == [ERASED, OPTED_OUT, None]


def test_a_note_leaves_the_log_even_if_its_opt_out_was_taken_back(desk):
    desk.score("K179")
    desk.opt_out("K179 (deceased)")
    opt_in(desk.journal, "K179 (deceased)", "test")
    desk.forget("K179")
    assert desk.ids(schema.log) == []


def test_a_cell_that_names_several_customers_goes_on_barring_the_others(desk):
    desk.score("K17", "K18")
    desk.opt_out("K17, K18; K19")
    desk.execute(schema.opt_outs.update().values(since=date(2026, 1, 5)))
    desk.forget("K17")
    assert desk.ids(schema.opt_outs) == ["K18 K19"]
    assert desk.bars("K17", "K18", "K19") == [ERASED, OPTED_OUT, OPTED_OUT]
    assert desk.show("K18").opted_out_on == date(2026, 1, 5)


@pytest.mark.parametrize("entry", ["K17", "k17", "K-17 (moved)"])
def test_of_two_customers_who_match_loosely_one_is_erased_and_both_stay_barred(desk, entry):
    desk.score("K17", "k17")
    desk.opt_out(entry)
    assert desk.forget("K17").scores == 1
    assert desk.ids(schema.scores) == desk.ids(schema.opt_outs) == ["k17"]
    assert desk.bars("K17", "k17") == [ERASED, OPTED_OUT]


def test_the_opt_out_of_a_longer_id_is_not_this_customers(desk):
    desk.score("4711", "DE/4711", "04711")
    desk.opt_out("DE/4711", "AT-4711", "04711")
    with refused("loose_opt_out"):
        opt_in(desk.journal, "4711", "test")
    desk.forget("4711")
    assert desk.ids(schema.opt_outs) == ["04711", "AT-4711", "DE/4711"]


@pytest.mark.parametrize(
    ("text", "stored"), [("4502.0 ", "4502"), ("a\nb\n", "a\nb"), ("a\0b", "a\ufffdb")]
)
def test_an_odd_id_is_one_customer_in_records_tables_lookups_and_plans(office, desk, text, stored):
    table = bank_table(40).drop("Exited").cast({"CustomerId": pl.String})
    table[0, "CustomerId"] = text
    table.write_parquet(office.folder / "c.parquet")
    office("score", "c.parquet", "-o", "scores.parquet")
    desk.score(text)
    desk.opt_out(text)
    assert desk.ids(schema.opt_outs) == [stored]
    assert (desk.show(text).customer_id, len(desk.show(stored).earlier)) == (stored, 1)
    assert desk.forget(text).scores == 2
    desk.score(text)
    assert says(office("score", "c.parquet", "-o", "again.parquet"), "1 of erased customers")
    said = office("campaign", "plan", "c.parquet", *PLAN, "--ignore-drift")
    assert says(said, "erased from the journal: 1")
    assert stored not in desk.ids(schema.scores)


@pytest.mark.parametrize(
    ("stored", "customer"),
    [
        *((text, "4502") for text in ("4502.0", "4502.0000", '="4502"', "4.502E+3", "\x1f4502")),
        ("1.5E+07", "1.5E+07"),
    ],
)
def test_rows_that_are_stored_under_another_spelling_are_found_and_erased(desk, stored, customer):
    desk.score("4502.5")
    desk.score_as_stored(stored)
    desk.campaign(stored)
    assert [place.name for place in desk.show(customer).campaigns] == ["May"]
    assert {*LatestScores(desk.journal).current(None).rows["customer_id"]} == {customer, "4502.5"}
    reply = desk.forget(f"{stored} ")
    assert (reply.scores, reply.campaigns, desk.ids(schema.scores)) == (1, 1, ["4502.5"])
    [notice] = msgspec.json.decode(msgspec.json.encode(reply))["notices"]
    assert (notice["code"], [notice["message"]]) == ("take_off_call_list", reply.warnings)


def test_two_spellings_are_one_customer(desk):
    desk.score_as_stored("4502.0")
    desk.score("4502")
    shown = desk.show("4502")
    assert len(shown.earlier) == 1
    with desk.journal.reading() as connection:
        assert frame_of(connection, schema.KNOWN_CUSTOMERS).rows() == [("4502",)]
    assert desk.forget("4502").scores == 2


def test_a_nul_that_sqlite_has_stored_is_erased(small_office, model):
    with small_office.journal() as journal:
        desk = Desk(journal, model)
        desk.campaign("a\0b")
        desk.execute(schema.opt_outs.insert().values(customer_id="a\0b", since=today()))
        assert desk.show("a\0b").opted_out_on == today()
        assert desk.forget("a\0b").campaigns == 1
        assert desk.ids(schema.opt_outs) == []


@pytest.mark.parametrize("hashed", ["4502", "4502.0"])
def test_a_stored_erasure_holds_for_every_exact_spelling(desk, hashed):
    desk.score_as_stored("4502.0")
    desk.campaign("4502.0", "7")
    with desk.journal.writing() as connection:
        desk.journal.erased.add(connection, hashed)
    desk.score("4502.0 ", "4502", "04502")
    assert desk.ids(schema.scores) == ["04502", "4502.0"]
    assert desk.bars("4502.0 ", "4502") == [ERASED, ERASED]
    assert desk.show("4502") is None
    assert LatestScores(desk.journal).current(None).rows["customer_id"].to_list() == ["04502"]
    assert still_to_call(desk.journal, "May")[1]["customer_id"].to_list() == ["7"]
    assert desk.forget("4502").scores == 1
