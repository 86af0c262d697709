"""Writes a fitted transformer and network in both forms, and proves that the forms agree."""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from churn.errors import ModelError
from churn.models.encoder import Input
from churn.models.engines import TOLERANCE, OnnxEngine, predict
from churn.models.keras_engine import KerasEngine
from churn.models.manifest import KERAS_NETWORK, ONNX_NETWORK, PREPROCESSOR, Layer
from churn.models.quiet_keras import keras
from churn.records.schema import Values

_ACTIVATIONS = {"linear": "Identity", "relu": "Relu", "sigmoid": "Sigmoid"}
# Each ramp reads one input. Past this many inputs, picking that one beats multiplying by zeros.
_WIDE = 100


def export(
    fitted: KerasEngine, inputs: tuple[Input, ...], trials: Values, folder: Path
) -> OnnxEngine:
    """Gives the exported engine, once it has scored `trials` as the fitted one does."""
    joblib.dump(fitted.transformer, folder / PREPROCESSOR)
    # A fresh wrapper around the same layers has no optimizer, whose state is twice the weights.
    layers = [keras.Input((len(inputs),)), *fitted.network.layers]
    keras.Sequential(layers, name="churn").save(folder / KERAS_NETWORK)
    onnx.save(to_onnx(fitted.network), folder / ONNX_NETWORK)
    engine = OnnxEngine((folder / ONNX_NETWORK).read_bytes(), inputs)
    gap = np.abs(predict(engine, trials) - predict(fitted, trials)).max()
    if not gap <= TOLERANCE:
        fact = f"the exported model differs from the fitted one by {gap:.1e}"
        raise ModelError(fact, code="export_differs")
    return engine


def to_onnx(network: Any) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    weights: list[TensorProto] = []

    def apply(operator: str, *constants: Any, **attributes: Any) -> None:
        names = [f"weights_{len(nodes)}_{place}" for place in range(len(constants))]
        for name, constant in zip(names, constants, strict=True):
            kind = np.int64 if operator == "Gather" else np.float32
            weights.append(numpy_helper.from_array(np.asarray(constant, kind), name))
        source = nodes[-1].output[0] if nodes else "inputs"
        nodes.append(
            helper.make_node(operator, [source, *names], [f"step_{len(nodes)}"], **attributes)
        )

    for layer in network.layers:
        if type(layer) is keras.layers.Dense and _activation(layer) in _ACTIVATIONS:
            kernel, bias = layer.get_weights()
            if len(kernel) > _WIDE and (np.count_nonzero(kernel, axis=0) == 1).all():
                # ONNX Runtime gathers rows many times as fast as columns.
                apply("Transpose", perm=[1, 0])
                apply("Gather", np.abs(kernel).argmax(axis=0), axis=0)
                apply("Mul", kernel.sum(axis=0)[:, None])
                apply("Add", bias[:, None])
                apply("Transpose", perm=[1, 0])
            else:
                apply("Gemm", kernel, bias)
            apply(_ACTIVATIONS[_activation(layer)])
        elif type(layer) is keras.layers.ReLU and not (layer.negative_slope or layer.threshold):
            apply("Clip", 0, np.inf if layer.max_value is None else layer.max_value)
        else:
            raise ModelError(f"cannot export the layer {layer.name}", code="cannot_export")
    # ONNX Runtime's sigmoid is an approximation that can stray just outside 0 to 1.
    apply("Clip", 0, 1)
    nodes[-1].output[0] = "probability"

    def matrix(name: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])

    ends = [matrix("inputs", network.input_shape[1])], [matrix("probability", 1)]
    graph = helper.make_graph(nodes, "churn", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def describe_layers(network: Any) -> tuple[Layer, ...]:
    return tuple(
        Layer(
            name=layer.name,
            kind=type(layer).__name__,
            activation=_activation(layer),
            width=layer.output.shape[1],
            parameters=layer.count_params(),
            trained=bool(layer.trainable_weights),
        )
        for layer in network.layers
    )


def _activation(layer: Any) -> str:
    return str(layer.get_config().get("activation", "clip to 0 and 1"))
