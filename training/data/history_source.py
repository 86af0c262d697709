"""A history's past cut-offs as a training table. Its columns need no guessing, being computed."""

import numpy as np

from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.tables import HistoryTable
from churn.models.manifest import Target
from churn.outcomes.labelled import customer_numbers
from churn.records.ids import ID_KEY
from training.data.source import Source

# Past this, more rows cost minutes and add little.
MOST_ROWS = 200_000


class HistorySource(Source):
    def __init__(self, table: HistoryTable) -> None:
        self.history = table.features
        self.table, self.cells = table, table.whole(table.readable)
        self.own, self.remarks, self.has_own_outcome = set(), [], True
        self.id_name, self._ids = ID_KEY, table.rows[ID_KEY]
        self.id_position, self.time_position, self.target_position = map(
            table.columns.index, (ID_KEY, CUT_OFF, LEFT)
        )
        self.customers = customer_numbers(self._ids, self.cells.size)
        self.days = table.rows[CUT_OFF].to_numpy().astype(np.int64)
        self.labels = table.rows[LEFT].to_numpy().astype(float)
        self.target = Target(name=LEFT, left=("1",), stayed=("0",))
