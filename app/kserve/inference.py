"""Scores a request of the Open Inference Protocol through the same rules as any record."""

from collections.abc import Sequence
from typing import Any, Literal

from app.encoding import encode
from app.http.errors import HttpError
from app.http.limits import refuse_containers, refuse_length
from app.kserve.tensors import (
    InferRequest,
    Output,
    lone_cells,
    read_cells,
    read_request,
    write_tensor,
)
from app.serving.monitored_model import MonitoredModel
from churn.models.version import ModelVersion
from churn.phrases import counted, listed
from churn.records.rules import Note, in_words
from churn.records.vectorized import Cells
from churn.scoring.entry import Observer, score

OUTPUTS: dict[str, Literal["FP64", "BOOL", "BYTES"]] = {
    "churn_probability": "FP64",
    "churn": "BOOL",
    "warnings": "BYTES",
}
_DEFAULT_OUTPUTS = [Output("churn_probability"), Output("churn")]
# A message describes only this many customers, to stay readable.
_MOST_DESCRIBED = 10


def checked_request(header: bytes, most_customers: int) -> InferRequest:
    """Parses a request's JSON, and refuses one that is too large or asks for unknown outputs."""
    refuse_containers(header)
    request = read_request(header)
    refuse_length(request.inputs[0].shape[0], most_customers)
    outputs = request.outputs
    if outputs and (
        len(outputs) > len(OUTPUTS) or any(output.name not in OUTPUTS for output in outputs)
    ):
        raise HttpError(400, f"the outputs are {listed(OUTPUTS)}")
    return request


def lone_record(request: InferRequest, binary: bytes) -> dict[str, object] | None:
    """A request for one customer as a record, which can be batched with others. Otherwise None."""
    if binary or request.inputs[0].shape[0] != 1 or not (cells := lone_cells(request.inputs)):
        return None
    record = {tensor.name: cell for tensor, cell in zip(request.inputs, cells, strict=True)}
    return record if len(record) == len(cells) else None


def run_inference(
    served: MonitoredModel, request: InferRequest, binary: bytes, observers: Sequence[Observer]
) -> tuple[bytes, bytes]:
    """Scores a request. Returns the reply's JSON, and the binary tensors that follow it."""
    model, shape = served.model, request.inputs[0].shape
    keys = tuple(tensor.name for tensor in request.inputs)
    checked, ids = model.validator.check_columns(keys, read_cells(request.inputs, binary), shape[0])
    if checked.problems and observers:
        # One refusal fails the whole request, so its scores are counted but not recorded.
        observers = (served.observe,)
    scores = score(model, checked, ids, observers=observers)
    if checked.problems:
        raise HttpError(422, _summary(checked.problems, len(model.schema.fields), "refused"))
    verdicts = scores.probabilities > model.threshold
    return reply_to(request, model, scores.probabilities, verdicts, checked.warnings)


def reply_to(
    request: InferRequest,
    model: ModelVersion,
    probabilities: Cells,
    verdicts: Cells,
    warnings: dict[int, list[Note]],
) -> tuple[bytes, bytes]:
    """The reply's JSON and binary tensors, with the outputs that the request asked for."""
    shape, outputs = request.inputs[0].shape, request.outputs or _DEFAULT_OUTPUTS
    reply: dict[str, Any] = {"model_name": "churn", "model_version": model.version, "outputs": []}
    if request.id is not None:
        reply["id"] = request.id
    if warnings:
        reply["parameters"] = {"warnings": _summary(warnings, len(model.schema.fields), "warned")}
    tail = b""
    for output in outputs:
        cells: Any = probabilities
        if output.name == "churn":
            cells = verdicts
        elif output.name == "warnings":
            cells = [in_words(warnings.get(row, ()), 0) for row in range(shape[0])]
        as_binary = output.parameters and output.parameters.binary_data
        if as_binary is None:
            as_binary = request.parameters and request.parameters.binary_data_output
        tensor, data = write_tensor(
            output.name, OUTPUTS[output.name], cells, shape, bool(as_binary)
        )
        reply["outputs"].append(tensor)
        tail += data
    return encode(reply), tail


def _summary(notes: dict[int, list[Note]], fields: int, verb: str) -> str:
    """Counts the customers that have notes, and gives the notes of the first few."""
    described = (
        f"index {row}: {in_words(notes[row], fields)}" for row in sorted(notes)[:_MOST_DESCRIBED]
    )
    return f"{counted(len(notes), 'customer')} {verb}. {'. '.join(described)}"
