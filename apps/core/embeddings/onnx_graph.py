"""Describes a MiniLM encoder to ONNX Runtime, for a model that comes without an ONNX file.

The graph holds no weights. It points into the publisher's own file, which the runtime maps into memory, so only the
rows of the vocabulary that are used are ever read.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import NodeProto, TensorProto, helper

OPSET = helper.make_opsetid("", 23)
HEAD_SIZE = 32
INPUTS = ("input_ids", "position_ids", "token_type_ids")


def describe_bert(path: Path) -> bytes:
    weights = {tensor.name: tensor for tensor in _point_into(path)}
    layers = sum(name.endswith("intermediate.dense.bias") for name in weights)
    heads = weights["embeddings.LayerNorm.bias"].dims[0] // HEAD_SIZE
    nodes: list[NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [output := f"step{len(nodes)}"], **attributes))
        return output

    def project(states: str, name: str) -> str:
        return add("Add", add("MatMul", states, add("Transpose", f"{name}.weight")), f"{name}.bias")

    def join(first: str, second: str, name: str) -> str:
        scale, bias = f"{name}.LayerNorm.weight", f"{name}.LayerNorm.bias"
        return add("LayerNormalization", add("Add", first, second), scale, bias, epsilon=1e-12)

    words, positions, types = (
        add("Gather", f"embeddings.{table}_embeddings.weight", ids)
        for table, ids in zip(("word", "position", "token_type"), INPUTS, strict=True)
    )
    states = join(add("Add", words, types), positions, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        parts = (project(states, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        attended = add("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)
        states = join(states, project(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = add("Gelu", project(states, f"{layer}.intermediate.dense"))
        states = join(states, project(wide, f"{layer}.output.dense"), f"{layer}.output")

    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"]) for name in INPUTS]
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
    used = [weights[name] for node in nodes for name in node.input if name in weights]
    graph = helper.make_graph(nodes, "bert", inputs, [output], used)
    return helper.make_model_gen_version(graph, opset_imports=[OPSET]).SerializeToString()


def _point_into(path: Path) -> Iterator[TensorProto]:
    """A safetensors file is the length of its index, that index in JSON, and then the bytes of each tensor."""
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        base = file.tell()
    for name, entry in index.items():
        if entry.get("dtype") == "F32":
            start, end = entry["data_offsets"]
            tensor = TensorProto(name=name, dims=entry["shape"], data_type=TensorProto.FLOAT)
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in {"location": path.name, "offset": base + start, "length": end - start}.items():
                tensor.external_data.add(key=key, value=str(value))
            yield tensor
