"""Loading a model and scoring with it, from Python."""

import logging
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from churn.models.engines import EngineName
from churn.models.store import DEFAULT_STORE, version_folder
from churn.models.version import ModelVersion
from churn.workspace.base import WorkspaceBase
from churn.workspace.requests import ScoreRequest

if TYPE_CHECKING:
    import polars as pl

    from churn.formats.opening import Customers


class Model(ModelVersion):
    """A model version that can score tables. `load` gives one, and threads may share it.

    Attributes:
        version: Its name, which is that of its folder.
        threshold: The probability above which the verdict is churn.
        manifest: All that training recorded, such as `manifest.metrics.auc`.

    >>> import churn
    >>> model = churn.load(churn.demo_folder())
    >>> model.version, model.threshold, round(model.manifest.metrics.auc, 2)
    ('demo', 0.5, 0.86)
    """

    def score(
        self,
        customers: Customers,
        reasons: int = 0,
        id: str | None = None,
        as_of: date | str | None = None,
        ignore_drift: bool = False,
    ) -> pl.DataFrame:
        """Scores each customer. Notices on the table go to the logger `churn`, as warnings.

        Args:
            customers: A pandas or Polars frame, a list of records, or the path of a table or
                of a history file.
            reasons: How many of the fields that moved each score most to give, up to 50.
            id: The column of ids. By default it is the model's, or else is looked for.
            as_of: For a history, the day at whose start to score. By default, that after the data.
            ignore_drift: Score a history even if its scores are implausibly high.

        Returns:
            A row for each customer, in order: `customer_id`, `churn_probability`, `churn`,
            `model_version`, `warnings`, `error` and, if asked for, `reasons`. A refused row has
            an `error` and no probability.

        Raises:
            InputError: If the table cannot be read, or lacks a column.

        >>> import churn
        >>> model = churn.load(churn.demo_folder())
        >>> customer = model.manifest.example | {"customer_id": "A-1", "Age": 58}
        >>> scored = model.score([customer, customer | {"customer_id": "A-2", "Age": -1}])
        >>> scored.select("customer_id", "churn", "error").rows()
        [('A-1', False, None), ('A-2', None, 'row 2: Age must be at least 0')]
        """
        # Polars and Arrow are slow to import and large, and the JSON routes need neither.
        from churn.workspace.scoring import score_whole

        request = ScoreRequest(
            table=customers,
            reasons=reasons,
            id=id,
            as_of=as_of,
            ignore_drift=ignore_drift,
            record=False,
        )
        scored = score_whole(WorkspaceBase(), self, request)
        for notice in scored.notices:
            logging.getLogger("churn").warning("%s", notice)
        return scored.rows


def load(path: str | Path = DEFAULT_STORE, engine: EngineName = "onnx") -> Model:
    """Loads a model, after checking its files' hashes and the scores recorded at training.

    Args:
        path: A store, whose active version is loaded, or one version's folder.
        engine: `onnx`, or `keras` to run the ColumnTransformer and the Keras network themselves.

    Returns:
        The model.

    Raises:
        ModelError: If there is no such version, or it is damaged.

    >>> import churn
    >>> churn.load(churn.demo_folder()).version
    'demo'
    """
    return Model(version_folder(Path(path)), engine)
