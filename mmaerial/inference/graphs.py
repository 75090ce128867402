"""Finish a recorded ONNX graph: its loops, and its networks as functions."""

from collections.abc import Iterator

import onnx
from onnx import helper

from mmaerial.ops.tracing import DOMAIN


def close_loops(graph: onnx.GraphProto) -> None:
    """Make a `Loop` of the nodes between each pair of marks that `repeat_while` left."""
    nodes = list(graph.node)
    types = {value.name: value.type for value in graph.value_info}
    known: list[onnx.ValueInfoProto] = []
    # Inner loops end first.
    for end in [node for node in nodes if node.op_type == "LoopEnd"]:
        start = next(n for n in nodes if n.op_type == "LoopStart" and n.attribute == end.attribute)
        first, last = nodes.index(start), nodes.index(end)
        changing, body, outside = set(start.output), [], []
        for node in nodes[first + 1 : last]:
            if changing.isdisjoint(_inputs(node)):
                outside.append(node)
            else:
                body.append(node)
                changing.update(node.output)
        name = end.name
        results = [f"{name}/result_{index}" for index in range(len(end.input))]
        body += [
            helper.make_node("Identity", [a], [b]) for a, b in zip(end.input, results, strict=True)
        ]
        # Without their ranks, ONNX Runtime would not choose the fast layout for convolutions.
        state = [types[value].tensor_type for value in start.output]
        kinds, ranks = [t.elem_type for t in state], [len(t.shape.dim) for t in state]
        known += map(_value, end.output, kinds, ranks, strict=True)
        flag, counter = onnx.TensorProto.BOOL, onnx.TensorProto.INT64
        inputs = [_value(f"{name}/round", counter, 0), _value(f"{name}/goes_on", flag, 0)]
        inputs += map(_value, start.output, kinds, ranks, strict=True)
        inner = helper.make_graph(
            body, name, inputs, list(map(_value, results, [flag, *kinds], [0, *ranks], strict=True))
        )
        loop = helper.make_node("Loop", ["", *start.input], end.output, name, body=inner)
        nodes[first : last + 1] = [*outside, loop]
    graph.ClearField("value_info")
    graph.ClearField("node")
    graph.node.extend(nodes)
    outermost = {name for node in nodes for name in node.output}
    graph.value_info.extend(value for value in known if value.name in outermost)


def share_constants(graph: onnx.GraphProto) -> None:
    """Keep one of each. The time that a file takes to open grows with its nodes."""
    first: dict[bytes, str] = {}
    same, nodes = {}, []
    for node in graph.node:
        if node.op_type == "Constant":
            value = node.attribute[0].SerializeToString()
            same[node.output[0]] = first.setdefault(value, node.output[0])
        if node.op_type != "Constant" or same[node.output[0]] == node.output[0]:
            node.input[:] = [same.get(name, name) for name in node.input]
            nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def as_function(name: str, network: onnx.ModelProto) -> onnx.FunctionProto:
    """With its weights as constants, so that it is stored once however often it is called."""
    graph = network.graph
    weights = [helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer]
    ends = [[value.name for value in values] for values in (graph.input, graph.output)]
    standard = [opset for opset in network.opset_import if not opset.domain]
    return helper.make_function(DOMAIN, name, ends[0], ends[1], [*weights, *graph.node], standard)


def _inputs(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _inputs(inner)


def _value(name: str, kind: int, rank: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [None] * rank)
