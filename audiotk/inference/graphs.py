"""An exported graph, rewritten for the way in which a CPU runs it."""

from pathlib import Path
from typing import Any

PADDING_MARK = "audiotk.zero_padding"
"""The metadata key of each `Where` node that only clears padding."""
DECODER_INPUT = "decoder input"
"""The value of that mark on the node through which a captioner's features reach its decoder."""
FEATURES = "audiotk/features"
"""The encoder's output and the search's input, [batch, frames, width] in float32."""


def clears_padding(node: Any) -> bool:
    """Whether an ONNX node has the `PADDING_MARK`. Its inputs are a mask, the values, and zero."""
    return any(entry.key == PADDING_MARK for entry in node.metadata_props)


def stages(path: Path) -> list[bytes]:
    """A captioner's encoder and its search, or any other model whole.

    An encoder is fastest without padding. A search is fastest on several clips at once, and
    padding costs it little.

    Args:
        path: The ONNX file.
    """
    import onnx  # slow to import, and not needed once the graphs are cached

    content = path.read_bytes()
    model = onnx.load_from_string(content)
    cut = _decoder_input(model.graph)
    if cut is None:
        return [_without_padding_masks(model)]
    _keep_encoder(model.graph, cut)
    search = onnx.load_from_string(content)
    _keep_search(search.graph, cut)
    return [_without_padding_masks(model), search.SerializeToString()]


def _decoder_input(graph: Any) -> int | None:
    """The index of the node that has the mark."""
    for index, node in enumerate(graph.node):
        if any(entry.value == DECODER_INPUT for entry in node.metadata_props):
            return index
    return None


def _keep_encoder(graph: Any, cut: int) -> None:
    from onnx import TensorProto, helper

    _, features, _ = graph.node[cut].input
    graph.node.append(helper.make_node("Cast", [features], [FEATURES], to=TensorProto.FLOAT))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(FEATURES, TensorProto.FLOAT, None))


def _keep_search(graph: Any, cut: int) -> None:
    """It still takes `waveform` and `lengths`, from which it works out the frames' mask."""
    from onnx import TensorProto, helper

    mask, _, zero = graph.node[cut].input
    converted = f"{FEATURES}/converted"
    graph.node[cut].input[:] = [mask, converted, zero]
    graph.node.insert(cut, helper.make_node("CastLike", [FEATURES, zero], [converted]))
    graph.input.append(helper.make_tensor_value_info(FEATURES, TensorProto.FLOAT, None))
    _prune(graph)


def _without_padding_masks(model: Any) -> bytes:
    """The graph for batches of equal lengths. Masks between convolutions keep them from fusing."""
    for node in model.graph.node:
        if clears_padding(node):
            node.op_type = "Identity"
            node.input[:] = [node.input[1]]
    _prune(model.graph)
    return model.SerializeToString()


def _prune(graph: Any) -> None:
    """Remove the nodes that no output needs."""
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if needed.isdisjoint(node.output):
            del graph.node[index]
        else:
            needed.update(_inputs(node))


def _inputs(node: Any) -> set[str]:
    """A loop's body may read any value above it."""
    names = set(node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            names |= _inputs(inner)
    return names
