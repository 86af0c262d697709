"""What a recipe learns from, and how its network is fitted and its epochs recorded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from churn.models.encoder import Encoder, Input, Matrix
from churn.models.manifest import Distillation, Epoch, Logistic
from churn.models.quiet_keras import keras
from churn.outcomes.labelled import Labelled
from churn.records.schema import Schema
from churn.statistics.metrics import confusion, log_losses
from churn.tables.options import Progress
from training.options import Recipe

# The curves of each epoch are drawn from a sample of this size, so that they cost little time.
_WATCHED_ROWS = 10_000


@dataclass
class FitContext:
    """The rows and settings that a recipe is given, and what it records while it fits.

    `held_out` only draws the validation curves: it stops nothing and chooses nothing.
    A recipe that gives way to another sets `recipe` to that one.
    """

    schema: Schema
    encoder: Encoder
    encoded: tuple[Input, ...]
    train: Labelled
    inputs: Matrix
    logistic: Logistic
    held_out: Labelled
    threshold: float
    seed: int
    progress: Progress
    recipe: Recipe
    distillation: Distillation | None = None
    epochs: list[Epoch] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def fit(
        self,
        network: Any,
        optimizer: Any,
        inputs: Matrix,
        targets: Any,
        epochs: int,
        batch: int,
        watch: Callable[[Any], None] | None = None,
    ) -> None:
        """`watch` is shown the network after each epoch, in place of `record_epoch`."""

        def after_epoch(epoch: int, _logs: object) -> None:
            (watch or self.record_epoch)(network)
            self.progress("Fitting the network", (epoch + 1) / epochs)

        self.progress("Fitting the network", 0)
        # A step of so small a network costs less than the call from Python that would start it.
        steps = -(-len(inputs) // batch)
        network.compile(optimizer, "binary_crossentropy", steps_per_execution=steps)
        network.fit(
            inputs,
            np.asarray(targets, np.float32),
            batch_size=batch,
            epochs=epochs,
            verbose=0,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=after_epoch)],
        )

    def record_epoch(self, network: Any) -> None:
        """Loss and accuracy against real outcomes, whatever targets the recipe fits."""
        figures: list[float] = []
        for side in (self.train, self.held_out):
            sample = side[side.sample(_WATCHED_ROWS)]
            scores = np.asarray(network(self.encoder(sample.values)), float)[:, 0]
            figures.append(log_losses(sample.left, scores).mean())
            figures.append(confusion(sample.left, scores, self.threshold).accuracy)
        self.epochs.append(Epoch(**dict(zip(Epoch.model_fields, figures, strict=True))))
