"""Reads and writes the Open Inference Protocol's tensors, as JSON and in binary."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from app.http.errors import HttpError
from churn.records.vectorized import Cells, as_array, as_list

_DTYPES = {
    "BOOL": "?",
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}
_DATATYPES = {*_DTYPES, "BYTES"}
_decode_lone_cells = msgspec.json.Decoder(list[tuple[int | float | str | bool | None]]).decode
_decode_floats = msgspec.json.Decoder(list[float]).decode
_decode_integers = msgspec.json.Decoder(list[int]).decode
_decode_list = msgspec.json.Decoder(list[Any]).decode
# In binary, each text follows its length in bytes.
_LENGTH = struct.Struct("<I")
# Up to this many cells, an array costs more to set up than it saves.
_FEW = 50

_Size = Annotated[int, msgspec.Meta(ge=0)]


class Parameters(msgspec.Struct):
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False


class Output(msgspec.Struct):
    name: str
    parameters: Parameters | None = None


class Tensor(msgspec.Struct, gc=False):
    """One field's cells. `data` stays unparsed until its datatype and shape are known."""

    name: str
    shape: Annotated[tuple[_Size, ...], msgspec.Meta(min_length=1, max_length=2)]
    datatype: str
    data: msgspec.Raw = msgspec.Raw(b"[]")
    parameters: Parameters | None = None


class InferRequest(msgspec.Struct):
    inputs: Annotated[list[Tensor], msgspec.Meta(min_length=1)]
    id: str | None = None
    outputs: list[Output] | None = None
    parameters: Parameters | None = None


_decode_request = msgspec.json.Decoder(InferRequest).decode
_shape_of = attrgetter("shape")


def read_request(header: bytes) -> InferRequest:
    """Parses a request's JSON, and requires each input to be a column of the same length."""
    try:
        request = _decode_request(header)
    except (ValueError, RecursionError) as error:
        # msgspec names types and places, never values.
        cause = error if isinstance(error, msgspec.DecodeError) else "unreadable JSON"
        raise HttpError(400, f"the body is not an inference request: {cause}") from None
    rows = request.inputs[0].shape[0]
    if not {(rows,), (rows, 1)}.issuperset(map(_shape_of, request.inputs)):
        raise HttpError(400, "each input is one field, of shape [customers] or [customers, 1]")
    return request


def lone_cells(tensors: list[Tensor]) -> list[object] | None:
    """One customer's cells, if each input holds one plain value. Otherwise None."""
    texts = [
        tensor.data for tensor in tensors if tensor.datatype in _DATATYPES and not tensor.parameters
    ]
    try:
        cells = _decode_lone_cells(b"[%b]" % b",".join(texts))
    except ValueError:
        return None
    return [cell for (cell,) in cells] if len(cells) == len(tensors) else None


def read_cells(tensors: list[Tensor], binary: bytes) -> list[Cells]:
    """Each input's cells, from its JSON or from its part of the `binary` data."""
    columns: list[Cells] = []
    start = 0
    for place, tensor in enumerate(tensors):
        if tensor.datatype not in _DATATYPES:
            raise HttpError(400, f"input {place} has a datatype that is not supported")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if size is None:
                cells = _from_json(tensor)
            else:
                cells = _from_binary(tensor, binary[start : start + size])
                start += size
        except ValueError, RecursionError, struct.error:
            cells = ()
        if len(cells) != tensor.shape[0]:
            raise HttpError(400, f"the data of input {place} does not fit its shape and datatype")
        columns.append(cells)
    if start != len(binary):
        raise HttpError(400, "the binary data is not as long as the inputs say")
    return columns


def _from_json(tensor: Tensor) -> Cells:
    if tensor.shape[0] > _FEW:
        with suppress(ValueError, struct.error):
            if tensor.datatype.startswith("FP"):
                return as_array(_decode_floats(tensor.data))
            if tensor.datatype.startswith("INT"):
                return as_array(_decode_integers(tensor.data), "q")
    data: list[Any] = _decode_list(tensor.data)
    if data and type(data[0]) is list:
        return [row[0] if type(row) is list and len(row) == 1 else row for row in data]
    return data


def _from_binary(tensor: Tensor, data: bytes) -> Cells:
    if tensor.datatype != "BYTES":
        return np.frombuffer(data, _DTYPES[tensor.datatype])
    if tensor.shape[0] > _FEW and (short := _short_texts(data)):
        return short
    texts, end = [], 0
    for _ in range(tensor.shape[0]):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        texts.append(data[start:end].decode())
    return texts if end == len(data) else ()


def _short_texts(data: bytes) -> list[str] | None:
    """Splits a tensor of texts in one step, or returns None unless each has 1 to 255 bytes.

    The length before such a text is one byte and three zeros, so the zeros show where it starts.
    """
    raw = np.frombuffer(data, np.uint8).copy()
    zeros = np.flatnonzero(raw == 0)
    starts = zeros[::3] - 1
    ends = starts + raw[starts] + 4
    if not len(zeros) or len(zeros) % 3 or starts[0] or ends[-1] != len(raw):
        return None
    if np.count_nonzero(ends[:-1] != starts[1:]) or np.count_nonzero(zeros[2::3] - starts != 3):
        return None
    raw[starts] = 0
    return raw.tobytes().decode().split("\0" * 4)[1:]


def write_tensor(
    name: str,
    datatype: Literal["FP64", "BOOL", "BYTES"],
    cells: Any,
    shape: Sequence[int],
    binary: bool,
) -> tuple[dict[str, object], bytes]:
    """The tensor's JSON, and the bytes that follow the JSON if it is binary."""
    tensor: dict[str, object] = {"name": name, "datatype": datatype, "shape": shape}
    if not binary:
        tensor["data"] = as_list(cells)
        return tensor, b""
    if datatype == "BYTES":
        data = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, cells))
    else:
        data = np.asarray(cells, _DTYPES[datatype]).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(data)}}, data
