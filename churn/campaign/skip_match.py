"""What a skip list matched, in figures and in words. It loads no table library."""

from churn.phrases import counted, listed
from churn.records.schema import Frozen


class SkipMatch(Frozen):
    """How many of the different `ids` in a skip list's column are those of customers.

    `unmatched` counts the different cells that match no one, and `first_unmatched` has a few.
    """

    table: str
    column: str | None = None
    ids: int
    matched: int
    unmatched: int = 0
    first_unmatched: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.column is None:
            return f"no column of {self.table} has a customer's id"
        where = f"{self.column or 'an unnamed column'} of {self.table}"
        count = f"{self.matched:,} of the {counted(self.ids, 'id')}"
        if self.matched + self.unmatched > self.ids:  # Some cells hold several.
            count = counted(self.matched, "id")
        if not self.unmatched:
            return f"{count} in {where} matched"
        # A cell may hold a line break, and this text is one line.
        examples = listed(" ".join(cell.split()) for cell in self.first_unmatched)
        if more := self.unmatched - len(self.first_unmatched):
            examples += f" and {more:,} more"
        return f"{count} in {where} matched (no match for {examples})"
