"""Scores a request of the Open Inference Protocol through the same rules as any record."""

from collections.abc import Sequence
from typing import Any, Literal

from app.http.errors import HttpError
from app.http.limits import refuse_containers, refuse_length
from app.http.replies import encode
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


def checked_request(header: bytes, most: int) -> InferRequest:
    refuse_containers(header)
    request = read_request(header)
    refuse_length(request.inputs[0].shape[0], most)
    outputs = request.outputs
    if outputs and (len(outputs) > len(OUTPUTS) or any(one.name not in OUTPUTS for one in outputs)):
        raise HttpError(400, f"the outputs are {listed(OUTPUTS)}")
    return request


def lone_record(request: InferRequest, binary: bytes) -> dict[str, object] | None:
    """A request for one customer as a record, so that it can be scored together with others."""
    if binary or request.inputs[0].shape[0] != 1 or not (cells := lone_cells(request.inputs)):
        return None
    record = {tensor.name: cell for tensor, cell in zip(request.inputs, cells, strict=True)}
    return record if len(record) == len(cells) else None


def run_inference(
    served: MonitoredModel, request: InferRequest, binary: bytes, observers: Sequence[Observer]
) -> tuple[bytes, bytes]:
    """The reply's JSON, and the binary tensors that follow it."""
    model, shape = served.model, request.inputs[0].shape
    keys = tuple(tensor.name for tensor in request.inputs)
    checked, ids = model.validator.check_columns(keys, read_cells(request.inputs, binary), shape[0])
    # One refusal fails the request, and no score of it is given.
    observers = (served.observe,) if checked.problems and observers else observers
    scores = score(model, checked, ids, observers=observers)
    if checked.problems:
        raise HttpError(422, _summed_up(checked.problems, len(model.schema.fields), "refused"))
    verdicts = scores.probabilities > model.threshold
    return reply_to(request, model, scores.probabilities, verdicts, checked.warnings)


def reply_to(
    request: InferRequest,
    model: ModelVersion,
    probabilities: Cells,
    verdicts: Cells,
    warnings: dict[int, list[Note]],
) -> tuple[bytes, bytes]:
    shape, outputs = request.inputs[0].shape, request.outputs or _DEFAULT_OUTPUTS
    reply: dict[str, Any] = {"model_name": "churn", "model_version": model.version, "outputs": []}
    if request.id is not None:
        reply["id"] = request.id
    if warnings:
        reply["parameters"] = {"warnings": _summed_up(warnings, len(model.schema.fields), "warned")}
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


def _summed_up(notes: dict[int, list[Note]], fields: int, verb: str) -> str:
    first = (f"index {row}: {in_words(notes[row], fields)}" for row in sorted(notes)[:10])
    return f"{counted(len(notes), 'customer')} {verb}. {'. '.join(first)}"
