"""8-bit ONNX networks, calibrated on training data."""

import copy
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.errors import InputError
from mmaerial.inference.export import Networks, export_network, exportable_parts
from mmaerial.inference.graphs import as_function
from mmaerial.io.onnx_files import onnxruntime
from mmaerial.io.sources import FILL

quantization: Any = import_module(f"{onnxruntime.__name__}.quantization")


def quantize_networks(detector: Any, batches: Iterable[dict]) -> Networks:
    """Each network that takes pixels, calibrated on what the detector gives it for `batches`."""
    parts = {name: part for name, part in exportable_parts(detector).items() if part.takes_pixels}
    dynamic = {
        name
        for name, part in parts.items()
        if any(hasattr(module, "dynamic_ranges") for module in part.network.modules())
    }
    seen = defaultdict(list)
    hooks = [
        part.network.register_forward_pre_hook(
            lambda _, inputs, name=name: seen[name].append(_with_idle_channel(inputs[0]).numpy())
        )
        for name, part in parts.items()
        if name not in dynamic
    ]
    with torch.no_grad():
        for batch in batches:
            detector.test_step(batch)
    for hook in hooks:
        hook.remove()
    networks = {}
    for name, part in parts.items():
        if name in dynamic:
            model = _quantize_matrices(export_network(part))
        elif name in seen:
            graph = export_network(part._replace(network=_without_scaling(part.network)))
            model = _quantize(graph, seen[name])
            _feed_pixels_directly(model)
        else:
            raise InputError(f"cannot calibrate the {name}: nothing was proposed to it")
        networks[name] = as_function(name, model)
    return networks


def _with_idle_channel(images: Tensor) -> Tensor:
    return functional.pad(images, (0, 0, 0, 0, 0, 1), value=FILL)


class _Centring(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.float() - FILL


@torch.no_grad()
def _without_scaling(network: nn.Module) -> nn.Module:
    """Move the scaling of pixels into each first convolution, and give that a fourth, idle channel.

    On three interleaved channels ONNX Runtime spends longer on these two steps than on all others.
    """
    network = copy.deepcopy(network)
    owner: Any
    for owner in [module for module in network.modules() if hasattr(module, "scaling")]:
        first = next(m for m in owner.backbone.modules() if isinstance(m, nn.Conv2d))
        weight = first.weight * owner.scaling.inverse_std
        shift = (weight * (FILL - owner.scaling.mean)).sum((1, 2, 3))
        first.weight = nn.Parameter(functional.pad(weight.flip(1), (0, 0, 0, 0, 0, 1)))
        first.bias = nn.Parameter(shift if first.bias is None else shift + first.bias)
        owner.scaling = _Centring()
    return network


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, inputs: list[np.ndarray]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"input": batch} for batch in self._inputs), None)


def _quantize(model: onnx.ModelProto, inputs: list[np.ndarray]) -> onnx.ModelProto:
    # The layers that give scores and boxes stay as they are.
    last = [
        node.name
        for node in model.graph.node
        if any(n in node.name for n in ("pred_", "rpn_cls", "rpn_reg"))
    ]
    exact = [{"scale": np.array(1, np.float32), "zero_point": np.array(FILL, np.uint8)}]
    centred = [node.output[0] for node in model.graph.node if node.name.endswith("scaling/Sub")]
    options = {"CalibMovingAverage": True, "TensorQuantOverrides": dict.fromkeys(centred, exact)}
    return _run_quantizer(
        quantization.quantize_static,
        model,
        calibration_data_reader=_Feeds(inputs),
        op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
        nodes_to_exclude=last,
        activation_type=quantization.QuantType.QUInt8,
        extra_options=options,
    )


def _quantize_matrices(model: onnx.ModelProto) -> onnx.ModelProto:
    """For a transformer: 8-bit products whose inputs are scaled as they come."""
    blocks = [node.name for node in model.graph.node if "/blocks." in node.name]
    return _run_quantizer(
        quantization.quantize_dynamic,
        model,
        op_types_to_quantize=["MatMul"],
        nodes_to_quantize=blocks,
    )


def _run_quantizer(quantizer: Any, model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it recommends a step that torch's exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            # Full 8-bit weights overflow on processors without VNNI.
            path = Path(folder, "int8.onnx")
            quantizer(model, path, per_channel=True, reduce_range=True, **options)
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)


def _feed_pixels_directly(model: onnx.ModelProto) -> None:
    """Casting 8-bit pixels, centring them and rounding them to 8 bits gives the same bytes back."""
    graph, values = model.graph, onnx.shape_inference.infer_shapes(model).graph.value_info
    pixels = {
        v.name
        for v in (*graph.input, *values)
        if v.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    }
    makers = {output: node for node in graph.node for output in node.output}
    for rounding in [node for node in graph.node if node.op_type == "QuantizeLinear"]:
        centring = makers[rounding.input[0]]
        if not centring.name.endswith("scaling/Sub"):
            continue
        cast = makers[centring.input[0]]
        if cast.input[0] in pixels:  # resampled ones are no longer whole numbers
            rounding.CopyFrom(onnx.helper.make_node("Identity", cast.input, rounding.output))
            graph.node.remove(centring)
            graph.node.remove(cast)
