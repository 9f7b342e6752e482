"""Tracing a model into an ONNX graph for any batch size and length."""

import gc
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import onnx_ir
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.fx import config as fx_config

from audiotk.errors import ExportError
from audiotk.export.simplify import simplify
from audiotk.export.substitutes import Substitutes
from audiotk.inference.graphs import PADDING_MARK
from audiotk.inference.runtime import is_per_frame
from audiotk.models.base import AudioModel
from audiotk.models.runtime import evaluating

OPSET = 20
MAX_WEIGHT_BYTES = 2**31 - 2**24
"""Protocol Buffers end at 2 GiB, and the nodes and the description need a little of that."""


class _Traceable(nn.Module):
    """The model with its outputs as a tuple, and with the substitutes for torch's functions."""

    def __init__(self, model: AudioModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        with Substitutes():
            return tuple(self.model(waveform, lengths).values())


def trace(model: AudioModel) -> onnx.ModelProto:
    """The fp32 graph of a model, with its description.

    Args:
        model: A model on the CPU. Its mode is restored afterwards.
    """
    # Odd sizes, which no dimension of the model is likely to be taken for.
    samples = model.encoder.sample_rate + 5 * model.encoder.frame_hop + 7
    example = (torch.zeros(3, samples), torch.full((3,), samples))
    traceable = _Traceable(model)
    with evaluating(traceable), quietly(), _without_bookkeeping():
        names = list(model(*example))
        traced = _export(traceable, example, names)
        simplify(traced)
    _require_fit_in_one_file(traced)

    proto = onnx_ir.to_proto(traced)
    # The exporter does not keep a loop's inner names apart from the outputs'.
    new_names = {name: f"inner/{name}" for name in (*names, "lengths")}
    new_names |= {f"output/{name}": name for name in names}
    for graph in _graphs(proto.graph):
        _tidy(graph)
        _rename(graph, new_names)
    _name_dimensions(proto.graph)
    _make_lengths_optional(proto.graph)
    helper.set_model_props(proto, model.info().metadata())
    return proto


def _export(module: nn.Module, example: tuple[Tensor, ...], names: Sequence[str]) -> onnx_ir.Model:
    dynamic = torch.export.Dim.DYNAMIC
    try:
        program = torch.onnx.export(
            module,
            example,
            input_names=["waveform", "valid_lengths"],
            output_names=[f"output/{name}" for name in names],
            dynamic_shapes=({0: dynamic, 1: dynamic}, {0: dynamic}),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ExportError(
            f"torch {torch.__version__} cannot export this model: {cause:.400}"
        ) from error
    assert program is not None
    return program.model


def _require_fit_in_one_file(model: onnx_ir.Model) -> None:
    tensors = [value.const_value for value in model.graph.initializers.values()]
    size = sum(tensor.nbytes for tensor in tensors if tensor is not None)
    if size > MAX_WEIGHT_BYTES:
        raise ExportError(
            f"This model's weights take {size / 2**30:.2f} GB, and an ONNX file must stay under "
            "2 GB. Use its model.safetensors, which runs on PyTorch, or a smaller encoder."
        )


@contextmanager
def quietly() -> Iterator[None]:
    """Hide what the exporter and the quantiser say of packages and deprecations."""
    disabled_before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled_before)


@contextmanager
def _without_bookkeeping() -> Iterator[None]:
    """Save the seconds spent on each node's stack trace, and on searching for garbage."""
    skipped_traces = getattr(fx_config, "do_not_emit_stack_traces", False)  # not in every torch
    collected_garbage = gc.isenabled()
    fx_config.do_not_emit_stack_traces = True
    gc.disable()
    try:
        yield
    finally:
        fx_config.do_not_emit_stack_traces = skipped_traces
        if collected_garbage:
            gc.enable()


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """A graph and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _tidy(graph: onnx.GraphProto) -> None:
    """Drop stack traces, which hold local paths, and inner shapes, which may be the example's."""
    del graph.value_info[:]
    del graph.metadata_props[:]
    for item in (*graph.node, *graph.input, *graph.output, *graph.initializer):
        marks = [entry for entry in item.metadata_props if entry.key == PADDING_MARK]
        del item.metadata_props[:]
        item.metadata_props.extend(marks)
        item.ClearField("doc_string")


def _rename(graph: onnx.GraphProto, new_names: dict[str, str]) -> None:
    for value in (*graph.input, *graph.output, *graph.initializer):
        value.name = new_names.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [new_names.get(name, name) for name in node.input]
        node.output[:] = [new_names.get(name, name) for name in node.output]


def _name_dimensions(graph: onnx.GraphProto) -> None:
    for value in (*graph.input, *graph.output):
        dimensions = value.type.tensor_type.shape.dim
        dimensions[0].dim_param = "batch"
        if value.name == "waveform":
            dimensions[1].dim_param = "samples"
        elif is_per_frame(value.name):
            dimensions[1].dim_param = "frames"


def _make_lengths_optional(graph: onnx.GraphProto) -> None:
    """An input with an initializer may be left out. Its default is huge, and is cut to fit."""
    lengths = helper.make_tensor_value_info("lengths", onnx.TensorProto.INT64, ["batch_or_1"])
    default = np.array([np.iinfo(np.int32).max], np.int64)
    del graph.input[1:]
    graph.input.append(lengths)
    graph.initializer.append(numpy_helper.from_array(default, "lengths"))

    nodes = [
        helper.make_node("Shape", ["waveform"], ["lengths/batch"], start=0, end=1),
        helper.make_node("Shape", ["waveform"], ["lengths/samples"], start=1, end=2),
        helper.make_node("Min", ["lengths", "lengths/samples"], ["lengths/cut"]),
        helper.make_node("Expand", ["lengths/cut", "lengths/batch"], ["valid_lengths"]),
    ]
    for position, node in enumerate(nodes):
        node.name = f"make/{node.output[0]}"
        graph.node.insert(position, node)
