"""Describes a MiniLM encoder to ONNX Runtime: `python onnx_graph.py WEIGHTS SUFFIX` prints its graph.

The graph holds no large weights. It points into the publisher's own file, which the runtime maps into memory.
This runs as a program of its own, so that no web process has to keep `onnx` loaded.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import ModelProto, NodeProto, TensorProto, helper

OPSET = helper.make_opsetid("", 23)
HEAD_SIZE = 32
INPUTS = ("input_ids", "position_ids", "token_type_ids")


def describe_quantised(path: Path) -> bytes:
    """An ONNX file's graph, but given each token's row of the vocabulary, which is half of the weights.

    Its metadata says where in the file those rows start, and how wide they are.
    """
    content = path.read_bytes()
    model = ModelProto.FromString(content)
    graph = model.graph
    [lookup] = (node for node in graph.node if node.op_type == "Gather" and node.input[1] == "input_ids")
    [table] = (tensor for tensor in graph.initializer if tensor.name == lookup.input[0])
    helper.set_model_props(model, {"start": str(content.index(table.raw_data)), "width": str(table.dims[1])})
    graph.input.append(helper.make_tensor_value_info("rows", table.data_type, [None, None, table.dims[1]]))
    lookup.CopyFrom(helper.make_node("Identity", ["rows"], lookup.output))
    graph.initializer.remove(table)
    for tensor in graph.initializer:
        # Only bytes may start anywhere in a file.
        if tensor.data_type == TensorProto.INT8 and len(tensor.dims) == 2:
            _point_at(tensor, path, content.index(tensor.raw_data), len(tensor.raw_data))
    return model.SerializeToString()


def describe_bert(path: Path) -> bytes:
    """For a model that comes without an ONNX file."""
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
            _point_at(tensor, path, base + start, end - start)
            yield tensor


def _point_at(tensor: TensorProto, path: Path, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": path.name, "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))


if __name__ == "__main__":
    describe = {".onnx": describe_quantised, ".safetensors": describe_bert}[sys.argv[2]]
    sys.stdout.buffer.write(describe(Path(sys.argv[1])))
