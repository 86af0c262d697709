"""A stored network, taken apart so that a walk from one record to another is cheap.

The first trained layer's input is a sum of one vector for each field. So each step of a walk adds
one vector, and only the small layers after that are run.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from churn.models.encoder import Matrix
from churn.models.engines import open_session


class SplitNetwork:
    """A network that is split at the input of its first trained layer.

    Args:
        onnx_bytes: The stored network.
        input_fields: For each input of the network, the position of the field that it comes from.
        has_ramps: Whether a fixed layer of ramps comes before the first trained layer.
    """

    def __init__(self, onnx_bytes: bytes, input_fields: Sequence[int], has_ramps: bool) -> None:
        model = onnx.load_from_string(onnx_bytes)
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        layers = _dense_layers(model.graph.node, weights, len(input_fields))
        ramps, offsets, _ = layers[0]
        kernel, self.bias, end = layers[1] if has_ramps else layers[0]
        # The trained layer reads ramps, or else the inputs themselves. Either way, each unit that
        # it reads comes from one input, and so belongs to one field.
        sources = np.abs(ramps).argmax(axis=0) if has_ramps else np.arange(len(kernel))
        owners = np.asarray(input_fields)[sources]
        order = np.argsort(owners, kind="stable")
        self._sources, self._kernel = sources[order], kernel[order]
        self._ramps = (ramps.sum(axis=0)[order], offsets[order]) if has_ramps else None
        self._field_starts = np.flatnonzero(np.diff(owners[order], prepend=-1))
        self._session = open_session(_walking_network(model, end, len(self.bias)))

    def vectors(self, inputs: Matrix) -> Matrix:
        """What each field adds to the first trained layer's input, by (record, field, unit)."""
        units = inputs.take(self._sources, axis=1)
        if self._ramps:
            units = (units * self._ramps[0] + self._ramps[1]).clip(0, 1)
        return np.add.reduceat(units[:, :, None] * self._kernel, self._field_starts, axis=1)

    def along(self, vectors: Matrix, fields: NDArray[np.int64], rest: Matrix) -> Matrix:
        """Probabilities by (customer, step, walk).

        A walk takes on the customer's `fields`, by (step, walk). `rest` is the sum, at each step,
        of the bias and of the vectors of the fields that are yet to be taken on.
        """
        feed = {"vectors": vectors, "fields": fields, "rest": rest}
        scores: Matrix = self._session.run(["probability"], feed)[0]
        return scores.reshape(len(vectors), *fields.shape)


def _dense_layers(
    nodes: Sequence[Any], weights: dict[str, Any], inputs: int
) -> list[tuple[Matrix, Matrix, int]]:
    """Each dense layer's kernel and bias, and the position of the node that follows it."""
    layers = []
    for place, node in enumerate(nodes):
        if node.op_type == "Gemm":
            layers.append((weights[node.input[1]], weights[node.input[2]], place + 1))
        elif node.op_type == "Gather":  # A wide kernel that has one weight in each column.
            rows, scales, bias = (weights[step.input[1]] for step in nodes[place : place + 3])
            kernel = np.zeros((inputs, len(rows)), np.float32)
            kernel[rows, np.arange(len(rows))] = scales.ravel()
            layers.append((kernel, bias.ravel(), place + 4))
    return layers


def _walking_network(model: Any, start: int, width: int) -> bytes:
    """An ONNX model that adds up the vectors along each walk, and scores each sum.

    It has the nodes of `model` from `start` on, so that a whole round runs without Python.
    """
    later = model.graph.node[start:]
    nodes = [
        helper.make_node("Gather", ["vectors", "fields"], ["steps"], axis=1),
        helper.make_node("CumSum", ["steps", "axis"], ["taken"]),
        helper.make_node("Add", ["taken", "rest"], ["sums"]),
        helper.make_node("Reshape", ["sums", "shape"], [later[0].input[0]]),
        *later,
    ]
    needed = {name for node in later for name in node.input}
    constants = [
        numpy_helper.from_array(np.array(1, np.int64), "axis"),
        numpy_helper.from_array(np.array([-1, width], np.int64), "shape"),
        *(tensor for tensor in model.graph.initializer if tensor.name in needed),
    ]
    inputs = [
        helper.make_tensor_value_info("vectors", TensorProto.FLOAT, [None, None, width]),
        helper.make_tensor_value_info("fields", TensorProto.INT64, [None, None]),
        helper.make_tensor_value_info("rest", TensorProto.FLOAT, [None, None, width]),
    ]
    graph = helper.make_graph(nodes, "walks", inputs, model.graph.output, constants)
    walking = helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
    return bytes(walking.SerializeToString())
