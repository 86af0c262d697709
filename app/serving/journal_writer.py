"""Commits together the scores that are waiting, on a thread, and knows if the journal works."""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from time import monotonic

from app.serving.receipts import Receipts
from app.telemetry.logs import log, log_failure
from churn.errors import JournalError
from churn.journal.in_use import AccuracyInUse
from churn.journal.journal import Journal
from churn.journal.recording import probe, record
from churn.models.version import ModelVersion
from churn.scoring.entry import Scores
from churn.workspace.base import OpenJournal
from churn.workspace.model_finder import ModelFinder

# An idle journal is tried this often, and a faulty one until it works again.
_PROBE_SECONDS = 1
# A commit that takes longer has failed, as far as callers are concerned.
_LONGEST_SECONDS = 12


class JournalWriter:
    """Records the service's scores. While it has a `fault`, those with an id are refused."""

    def __init__(self, journal: Journal, models: ModelFinder) -> None:
        """Raises `JournalError` if it could not tell who has been erased, now or later."""
        with journal.reading() as connection:
            journal.erased.among(connection, [])
            if not journal.file:
                journal.erased.key(connection)
        self.journal, self.opened = journal, OpenJournal(journal, models)
        self.fault: str | None = None
        # A receipt stays here until it is settled, so that `watch` can fail it.
        self._waiting: deque[tuple[ModelVersion, Scores, Future[None]]] = deque()
        self._wake, self._is_stopping = threading.Event(), False
        self._busy_since: float | None = None
        threading.Thread(target=self._run, name="journal", daemon=True).start()

    def record(self, model: ModelVersion, receipts: Receipts | None, scores: Scores) -> None:
        """Queues the scores and waits for their commit, or else adds its receipt to `receipts`."""
        if scores.ids is None or not any(scores.ids):
            return
        self.refuse_if_faulty()
        receipt: Future[None] = Future()
        self._waiting.append((model, scores, receipt))
        self._wake.set()
        if receipts is None:
            receipt.result()
        else:
            receipts.append(receipt)

    def refuse_if_faulty(self) -> None:
        if fault := self.fault:
            raise JournalError(fault)

    def watch(self) -> None:
        """Fails those who wait for a database that does not answer."""
        if (since := self._busy_since) and monotonic() - since > _LONGEST_SECONDS:
            self._set_fault(f"{self.journal.name} does not answer")
            self._settle([receipt for _, _, receipt in self._waiting.copy()])

    async def accuracy(self) -> AccuracyInUse | None:
        with suppress(JournalError, TimeoutError):
            self.refuse_if_faulty()
            return await asyncio.wait_for(asyncio.to_thread(self.journal.accuracy), 2)
        return None

    def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()
        self.journal.close()

    def _run(self) -> None:
        while True:
            self._wake.wait(_PROBE_SECONDS)
            self._wake.clear()
            if self._is_stopping:
                return
            group, self._busy_since = self._waiting.copy(), monotonic()
            try:
                if self.fault:
                    probe(self.journal)
                record(self.journal, [(m, scores) for m, scores, r in group if not r.done()])
                self._set_fault(None)
            except JournalError as error:
                self._set_fault(str(error))
            except Exception as error:
                log_failure(error)
                self._set_fault("recording failed")
            self._busy_since = None
            self._settle([self._waiting.popleft()[2] for _ in group])

    def _settle(self, receipts: list[Future[None]]) -> None:
        fault = self.fault
        for receipt in receipts:
            with suppress(InvalidStateError):
                if fault:
                    receipt.set_exception(JournalError(fault))
                else:
                    receipt.set_result(None)

    def _set_fault(self, fault: str | None) -> None:
        if fault == self.fault:
            return
        self.fault = fault
        if fault:
            log("error", f"Not scoring: {fault}")
        else:
            log("info", "The journal works again")
