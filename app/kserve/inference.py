"""Scores a request of the Open Inference Protocol through the same rules as any record."""

from typing import Any, Literal

from app.http.errors import HttpError
from app.http.limits import refuse_containers, refuse_length
from app.http.replies import encode
from app.kserve.tensors import Output, read_cells, read_request, write_tensor
from app.serving.monitored_model import MonitoredModel
from app.serving.receipts import Receipts
from churn.phrases import counted, listed
from churn.records.rules import Note, in_words
from churn.scoring.entry import score

OUTPUTS: dict[str, Literal["FP64", "BOOL", "BYTES"]] = {
    "churn_probability": "FP64",
    "churn": "BOOL",
    "warnings": "BYTES",
}
_DEFAULT_OUTPUTS = [Output("churn_probability"), Output("churn")]


def run_inference(
    served: MonitoredModel, header: bytes, binary: bytes, most: int, receipts: Receipts | None
) -> tuple[bytes, bytes]:
    """The reply's JSON, and the binary tensors that follow it.

    With `receipts` it runs on the event loop, and so refuses heavy work.
    """
    refuse_containers(header)
    request, model = read_request(header), served.model
    shape, outputs = request.inputs[0].shape, request.outputs or _DEFAULT_OUTPUTS
    refuse_length(shape[0], most)
    if len(outputs) > len(OUTPUTS) or any(output.name not in OUTPUTS for output in outputs):
        raise HttpError(400, f"the outputs are {listed(OUTPUTS)}")

    keys = tuple(tensor.name for tensor in request.inputs)
    if receipts is not None:
        served.gauge.refuse_heavy(shape[0], [keys])
    checked, ids = model.validator.check_columns(keys, read_cells(request.inputs, binary), shape[0])
    # One refusal fails the request, and no score of it is given.
    observers = (served.observe,) if checked.problems else served.observers(receipts)
    scores = score(model, checked, ids, observers=observers)
    if checked.problems:
        raise HttpError(422, _summed_up(checked.problems, len(model.schema.fields), "refused"))

    reply: dict[str, Any] = {"model_name": "churn", "model_version": model.version, "outputs": []}
    if request.id is not None:
        reply["id"] = request.id
    if checked.warnings:
        reply["parameters"] = {
            "warnings": _summed_up(checked.warnings, len(model.schema.fields), "warned")
        }
    tail = b""
    for output in outputs:
        cells: Any = scores.probabilities
        if output.name == "churn":
            cells = scores.probabilities > model.threshold
        elif output.name == "warnings":
            cells = [in_words(checked.warnings.get(row, ()), 0) for row in range(shape[0])]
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
