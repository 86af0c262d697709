"""`Workspace`, which has one method for each job.

A job imports Polars and the database library only when it runs, so that a service that only scores
single customers never loads them.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from churn.campaign.result import Result
from churn.days import Duration
from churn.errors import InputError, NotFoundError
from churn.journal.in_use import AccuracyInUse
from churn.journal.replies import NOTHING_HELD, Campaign, CustomerReply, ErasureReply
from churn.records.ids import read_id
from churn.scoring.entry import Observer
from churn.tables.options import ReadOptions
from churn.workspace.actor import Permission
from churn.workspace.base import WorkspaceBase
from churn.workspace.requests import (
    CustomerRequest,
    EvaluateRequest,
    OptOutsRequest,
    OutcomesRequest,
    PlanRequest,
    ResultRequest,
    ScoreRequest,
    StartRequest,
)
from churn.workspace.results import Recorded, Scored, ScoreReport, Started

if TYPE_CHECKING:
    import polars as pl

    from churn.campaign.plan import Plan
    from churn.workspace.evaluating import Evaluated


class Workspace(WorkspaceBase):
    """A model store and its journal, and the jobs that someone may do with them.

    Each job takes a request, whose `help` describes its parameters, and gives a typed result. It
    raises `ChurnError` if the request, the store or the journal cannot be used. A workspace holds
    nothing open between jobs, so it needs no closing, and each job uses the version then active.

    Args:
        store: A model store, or the folder of one version. By default, `./models`.
        journal: A SQLite file or a PostgreSQL URL. By default `CHURN_JOURNAL`, or else
            `./journal.db` if that exists. `churn journal init` makes one.
        actor: Who asks, and what they may do. By default, this process's user, who may do all.
        demo: Use the demo model in place of a store.
        engine: `onnx`, or `keras` to run the ColumnTransformer and the Keras network themselves.
        secret: The journal's secret. By default `CHURN_JOURNAL_SECRET`, or else that in its file.
        progress: Is called with each stage's name and the share of it that is done.

    >>> import churn, training.synthetic
    >>> workspace, customers = churn.Workspace(demo=True), training.synthetic.customers(500)
    >>> scored = workspace.score(churn.ScoreRequest(table=customers, reasons=2))
    >>> scored.rows.height, scored.refused
    (500, 0)
    >>> terms = {"budget": 200, "cost": 10, "value": 500, "save_rate": 0.3}
    >>> plan = workspace.plan(churn.PlanRequest(table=customers, **terms))
    >>> plan.summary.calls, plan.summary.control
    (20, 2)
    """

    def score(self, request: ScoreRequest) -> Scored:
        """Scores each customer of a table or a history, and records the scores in any journal.

        Args:
            request: The table, as in `ScoreRequest(table="customers.csv", reasons=3)`.

        Returns:
            The scores as a Polars frame in `rows`, with their counts and notices.
        """
        from churn.workspace.scoring import score_whole

        return score_whole(self, self.load_model(), request)

    def score_to(
        self,
        request: ScoreRequest,
        write: Callable[[Iterable[pl.DataFrame]], object],
        observers: Sequence[Observer] = (),
    ) -> ScoreReport:
        """As `score`, for a table too large to hold in memory.

        Args:
            request: The table.
            write: Is given the frames of scores, and must read them to the end. If that raises,
                nothing is recorded, and what was written so far should be discarded.
            observers: Each is shown every set of scores, on any thread.
        """
        from churn.workspace.scoring import score_to

        return score_to(self, self.load_model(), request, write, observers)

    def plan(self, request: PlanRequest) -> Plan:
        """Chooses whom to call, and whom to hold back. With a journal, the actor must read it.

        Args:
            request: The customers and the terms, as in
                `PlanRequest(table="export.csv", budget=5000, cost=10, value=500, save_rate=0.3)`.

        Returns:
            The plan, with its `summary`, its `rows()` and its `call_list()`. It is not recorded.
        """
        from churn.workspace import campaigns

        return campaigns.plan(self, request)

    def start(self, request: StartRequest) -> Started:
        """Records a plan in the journal as a campaign. Do this before the first call.

        Args:
            request: The plan, as in `StartRequest(plan=plan, name="spring")`.

        Returns:
            The campaign's name, and notices of what was recorded.
        """
        from churn.workspace import campaigns

        return campaigns.start(self, request)

    def outcomes(self, request: OutcomesRequest) -> Recorded:
        """Records who left and when, and then judges each version's scores anew.

        Args:
            request: The table, as in `OutcomesRequest(table="leavers.csv", as_of="2026-04-01")`.

        Returns:
            Notices of how the table was read, what was recorded, and how each version is doing.
        """
        from churn.history.opening import is_history_for
        from churn.journal.outcomes import add_outcomes
        from churn.journal.versions import id_names
        from churn.outcomes import departures
        from churn.workspace.sources import open_flat

        flat_only = request.model_dump(include={"id", "target", "positive", "dates", "since"})
        with self.the_journal(Permission.WRITE) as opened:
            if is_history_for(request.table, request.reading, None, **flat_only):
                leavers = departures.of_history(Path(request.table), request.as_of, self.progress)
            else:
                with open_flat(request.table, request.reading) as table:
                    leavers = departures.of_table(
                        table,
                        request.id,
                        id_names(opened.journal),
                        target=request.target,
                        positive=request.positive,
                        order=request.dates,
                        since=request.since,
                        as_of=request.as_of,
                    )
            notices = add_outcomes(opened.journal, leavers, request.absent_means, self.actor.name)
            return Recorded(notices=tuple(notices))

    def result(self, request: ResultRequest | None = None) -> Result:
        """Compares churn among those who were to be called with churn in the control group.

        Args:
            request: Which campaigns, as in `ResultRequest(campaign=["spring"], by="Geography")`.
                By default, all in the journal that have their outcomes. A plan with a later table,
                `ResultRequest(plan="plan.xlsx", table="later.csv")`, needs no journal.

        Returns:
            The fall in churn, the customers and money kept, and the save rate, with intervals.
        """
        from churn.workspace import campaigns

        return campaigns.result(self, request or ResultRequest())

    def evaluate(self, request: EvaluateRequest, *, with_report: bool = False) -> Evaluated:
        """Judges the model on a later table, or on a history's later cut-offs.

        Args:
            request: The customers, as in `EvaluateRequest(table="later.csv", against="old")`.
            with_report: Render the full report too, as HTML in the result's `report`.

        Returns:
            The model's `metrics`, those of its `baselines`, and the comparison `against` another.
        """
        from churn.workspace.evaluating import judge

        return judge(self, request, with_report)

    def accuracy_in_use(self, horizon: Duration | None = None) -> AccuracyInUse:
        """Judges the scores in the journal by its outcomes, month by month for each version.

        Args:
            horizon: The horizon of versions that have none. The journal keeps it.
        """
        from churn.journal.accuracy import accuracy_in_use

        with self.the_journal(Permission.WRITE if horizon else Permission.READ) as opened:
            return accuracy_in_use(opened.journal, self.actor.name, horizon)

    def customer(self, request: CustomerRequest) -> CustomerReply:
        """Tells what the journal holds of one customer, and logs who asked.

        Args:
            request: The customer, as in `CustomerRequest(id="A-17", on="2026-03-03")`.

        Returns:
            The `latest` score with its reasons, `earlier` ones, `outcomes` and `campaigns`.

        Raises:
            NotFoundError: If the journal holds nothing under exactly this id.
        """
        with self.the_journal(Permission.READ) as opened:
            reply = opened.lookup(
                request.id, self.actor.name, request.reasons, request.earlier, request.on
            )
        if reply is None:
            until = f", up to {request.on}" if request.on else ""
            raise NotFoundError(NOTHING_HELD + until, code="unknown_customer")
        return reply

    def forget(self, customer: str | int, *, exact: bool = False) -> ErasureReply:
        """Erases a customer from the journal. They are never recorded or planned for again.

        Args:
            customer: Their id, exactly as the exports have it.
            exact: Erase this spelling, even though the journal knows only similar ones.

        Raises:
            AmbiguousIdError: If the id matches others only loosely. Nothing is erased.
        """
        from churn.journal.erasure import forget

        with self.the_journal(Permission.WRITE) as opened:
            try:
                return forget(
                    opened.journal, _as_text(customer), self.actor.name, exact=exact is True
                )
            finally:
                opened.drop_latest()

    def opt_outs(self, request: OptOutsRequest) -> Recorded:
        """Records a list of customers who must not be called. Every later plan skips them.

        Args:
            request: The list, as in `OptOutsRequest(table="do-not-call.csv")`.
        """
        from churn.campaign.opt_outs import opt_out_list
        from churn.workspace.sources import open_list

        with (
            self.the_journal(Permission.WRITE) as opened,
            open_list(request.table, ReadOptions(request.encoding)) as sheets,
        ):
            notices = opt_out_list(
                opened.journal, sheets, request.id, self.actor.name, every_row=request.every_row
            )
        return Recorded(notices=notices)

    def opt_out(self, customer: str | int) -> Recorded:
        """Records that the customer with this id must not be called."""
        from churn.campaign.opt_outs import opt_out

        with self.the_journal(Permission.WRITE) as opened:
            return Recorded(notices=opt_out(opened.journal, _as_text(customer), self.actor.name))

    def opt_in(self, customer: str | int) -> None:
        """Takes back the opt-out of the customer with this id."""
        from churn.campaign.opt_outs import opt_in

        with self.the_journal(Permission.WRITE) as opened:
            opt_in(opened.journal, _as_text(customer), self.actor.name)

    def campaigns(self) -> list[Campaign]:
        """Lists the journal's campaigns, the oldest first."""
        from churn.journal.campaigns import list_campaigns

        with self.the_journal(Permission.READ) as opened:
            return list_campaigns(opened.journal)

    def cancel(self, campaign: str, *, no_calls_made: bool = False) -> None:
        """Takes back a campaign that was started by mistake. Its groups are deleted for good.

        Args:
            campaign: Its name.
            no_calls_made: Confirms that no one on it has been called.
        """
        from churn.journal.campaigns import cancel

        with self.the_journal(Permission.WRITE) as opened:
            if no_calls_made is not True:
                raise InputError(
                    "calls that the journal forgets would mislead every later model",
                    "if no one on this campaign has been called, add {no_calls_made}",
                    code="calls_may_have_been_made",
                )
            cancel(opened.journal, campaign, self.actor.name)


def _as_text(customer: str | int) -> str:
    """An id that a program took from a frame may be a number. Any other value is a blank id."""
    return customer if isinstance(customer, str) else read_id(customer)[0] or ""
