"""The Open Inference Protocol, through Triton's own client."""

import numpy as np
import polars as pl
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

from tests.support import bank_table

TABLE = bank_table(80, seed=2).drop_nulls()


@pytest.fixture
def client(server):
    with InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def tensors(client, table, binary=True, shape=(-1,)):
    for described in client.get_model_metadata("churn")["inputs"]:
        name, datatype = described["name"], described["datatype"]
        cells = table[name].to_numpy().astype(triton_to_np_dtype(datatype)).reshape(shape)
        yield InferInput(name, cells.shape, datatype).set_data_from_numpy(cells, binary)


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("churn", "first")
    assert not client.is_model_ready("churn", "other")
    assert not client.is_model_ready("other")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("rows", [1, 60])
def test_scores_as_every_other_interface_does(client, model, binary, shape, rows):
    table, names = TABLE.head(rows), ["churn_probability", "churn", "warnings"]
    outputs = [InferRequestedOutput(name, binary) for name in names]
    result = client.infer(
        "churn", list(tensors(client, table, binary, shape)), outputs=outputs, request_id="7"
    )
    scores, verdicts, warnings = map(result.as_numpy, names)
    expected = model.score(table)
    np.testing.assert_allclose(
        scores, expected[names[0]].to_numpy().reshape(shape), atol=1e-5, strict=True
    )
    assert verdicts.ravel().tolist() == expected["churn"].to_list()
    assert list(map(bool, warnings.ravel())) == expected["warnings"].is_not_null().to_list()
    assert result.get_response()["id"] == "7"


def test_default_outputs_a_version_and_compression(client):
    inputs = list(tensors(client, TABLE))
    result = client.infer(
        "churn", inputs, model_version="first", request_compression_algorithm="gzip"
    )
    assert [output["name"] for output in result.get_response()["outputs"]] == [
        "churn_probability",
        "churn",
    ]


@pytest.mark.parametrize(
    ("field", "value"), [("Balance", np.nan), ("HasCrCard", 2), ("Geography", "Italy")]
)
def test_a_refused_customer_is_named_by_index(client, field, value):
    table = TABLE.with_columns(
        pl.when(pl.int_range(pl.len()) == 4).then(pl.lit(value)).otherwise(field).alias(field)
    )
    with pytest.raises(
        InferenceServerException, match=f"1 customer refused. index 4: {field} must"
    ):
        client.infer("churn", list(tensors(client, table)))


@pytest.mark.parametrize(
    "tensor",
    [
        {"shape": [2], "datatype": "FP64", "data": [1]},
        {"shape": [1, 2], "datatype": "FP64", "data": [1, 2]},
        {"shape": [1], "datatype": "FP128", "data": [1]},
        {"shape": [1], "datatype": "BYTES", "parameters": {"binary_data_size": 9}},
        {"shape": [-1], "datatype": "FP64"},
    ],
)
def test_a_malformed_tensor_gets_the_protocols_error(server, tensor):
    reply = server.post("/v2/models/churn/infer", json={"inputs": [{"name": "Age"} | tensor]})
    assert reply.status_code == 400
    assert isinstance(reply.json()["error"], str)
