"""An int8 network, turned back into floats: a GPU would hand each int8 layer to the CPU."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def in_floats(path: Path) -> bytes:
    """Give the network with what `quantize_dynamic` made of each MatMul as a MatMul again."""
    model = onnx.load(path, "protobuf", load_external_data=False)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        # It made Mul(Cast(MatMulInteger(quantised input, weights)), Mul(the scales of both)).
        if node.op_type != "Mul" or not set(node.input) <= makers.keys():
            continue
        cast, scales = (makers[name] for name in node.input)
        product = makers.get(cast.input[0]) if cast.op_type == "Cast" else None
        if product is None or product.op_type != "MatMulInteger" or len(product.input) != 4:
            continue
        quantiser, stored = makers.get(product.input[0]), [*product.input[1::2], *scales.input[1:]]
        if (
            quantiser
            and quantiser.op_type == "DynamicQuantizeLinear"
            and set(stored) <= set(weights)
        ):
            levels, zero, scale = (numpy_helper.to_array(weights[name]) for name in stored)
            floats, name = (levels.astype(np.float32) - zero) * scale, f"{node.output[0]}.weights"
            graph.initializer.append(numpy_helper.from_array(floats, name))
            node.CopyFrom(helper.make_node("MatMul", [quantiser.input[0], name], list(node.output)))
    _drop_unused(graph)
    content: bytes = model.SerializeToString()
    return content


def _drop_unused(graph: onnx.GraphProto) -> None:
    """Take out the quantised steps that nothing reads any more, from the last to the first."""
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a subgraph may read any of them
    needed = {output.name for output in graph.output}
    for place in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[place].output):
            del graph.node[place]
        else:
            needed.update(graph.node[place].input)
