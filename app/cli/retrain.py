"""`churn retrain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli.declaring import with_options
from app.cli.options import CutOff, File, NewName, TablePlace
from app.cli.terminal import progress, say, show, show_contest
from app.cli.train import show_training
from churn.errors import ModelError

# A fall in AUC smaller than this, beyond both intervals, is not worth a remark.
_LEAST_FALL = 0.02


@with_options
def retrain(
    file: File,
    cut_off: CutOff,
    place: TablePlace,
    activate_if_better: Annotated[
        bool, Option("--activate-if-better", help="Activate it if it wins clearly.")
    ] = False,
    outcomes: Annotated[
        Path | None, Option(metavar="FILE", help="A later table that says, by id, who left.")
    ] = None,
    name: NewName = None,
) -> None:
    """Train on new data with the active version's options and fields, and compare the two."""
    import training

    store = place.settings.finder.store
    active = store.load()
    with progress(log_stages=True) as report:
        trained = training.retrain(
            file,
            active,
            outcomes=outcomes,
            as_of=cut_off.as_of,
            name=name,
            journal=place.journal,
            progress=report,
        )
    version, contest = trained.model.version, trained.contest
    show_training(trained.model)
    say(*trained.notices, f"Saved version {version} in the store {store.root}")
    if contest:
        show("")
        show_contest(contest, active.version, f"{version}'s backtest")
    if not (beats_chance := trained.model.manifest.metrics.beats_chance):
        say(f"{version} is not shown to be better than chance.")
    ours, theirs = trained.model.manifest.metrics, active.manifest.metrics
    if ours.auc_interval[1] < theirs.auc_interval[0] - _LEAST_FALL:
        say(
            f"Its held-out AUC is {ours.auc:.3f}, where {active.version} had {theirs.auc:.3f}. If"
            " customers now leave for other reasons, `churn train` chooses the fields anew."
        )
    if activate_if_better and beats_chance and contest and contest.better == "challenger":
        reason = (
            f"retrained, with an AUC of {contest.auc[1]:.4f} against {contest.auc[0]:.4f}"
            f" from {contest.first} to {contest.last}"
        )
        try:
            if store.activate(version, reason, only_if=lambda now: now == active.version):
                say("It is now the active version.")
                return
        except ModelError as error:
            raise ModelError(
                f"{error.messages[0].fact}; once they are ready:"
                f" churn models use {version} --force",
                code=error.code,
            ) from None
    say(f"{store.active()} stays active. To change that: churn models use {version}")
