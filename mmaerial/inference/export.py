"""Write a detector whole as one ONNX graph, by recording its torch code.

Its networks are functions of that graph, so that 8-bit ones can stand in for them.
"""

import copy
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from mmaerial.errors import InputError
from mmaerial.inference.graphs import as_function, close_loops, share_constants
from mmaerial.inference.settings import METADATA_KEY, Description
from mmaerial.models.detectors.rfccd import RFCCD
from mmaerial.models.detectors.staged import DensePart, blank_image
from mmaerial.ops import as_rotated
from mmaerial.ops.tracing import DOMAIN, unrecorded

Networks = Mapping[str, onnx.FunctionProto]
_OPSET = 18
_OUTPUTS = ["bboxes", "scores", "labels", "features"]


def exportable_parts(detector: Any) -> dict[str, Any]:
    if not getattr(detector, "is_exportable", False):
        raise InputError(
            f"this {type(detector).__name__} has no ONNX form; RFCCD has, and MORPN + ODN with "
            "crops or MOROI"
        )
    return detector.dense_parts()


def export_detector(detector: Any, description: Description, networks: Networks) -> bytes:
    """The file's bytes. `networks` are used in place of the detector's own of the same names."""
    detector = copy.deepcopy(detector).cpu().eval()
    functions = []
    for name, part in exportable_parts(detector).items():
        functions.append(networks.get(name) or as_function(name, export_network(part)))
        part.network.forward = partial(_Call.apply, name, part.network.forward)
    if isinstance(detector, RFCCD):  # It sees a tile at once, and keeps as much as of its blocks.
        cfg = detector.test_cfg
        blocks = math.ceil(description.settings.tile / cfg.block) ** 2
        limits = {key: blocks * getattr(cfg.proposals, key) for key in ("nms_pre", "max_per_img")}
        cfg.proposals = cfg.proposals.model_copy(update=limits)
    axes = {"image": {0: "height", 1: "width"}} | {name: {0: "objects"} for name in _OUTPUTS}
    example = torch.zeros(70, 100, 4, dtype=torch.uint8), torch.tensor(0.0)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = _record(_Whole(detector), example, ["image", "min_score"], _OUTPUTS, axes)
    share_constants(model.graph)
    close_loops(model.graph)
    model.functions.extend(functions)
    onnx.helper.set_model_props(model, {METADATA_KEY: description.model_dump_json()})
    return model.SerializeToString()


def export_classifier(classifier: Any) -> bytes:
    """A `PatchClassifier` on its own, from (n, 4, side, side) `input` to `logits`."""
    model = export_network(DensePart(classifier, blank_image(classifier.side), ["logits"], False))
    onnx.helper.set_model_props(model, {"side": str(classifier.side)})
    return model.SerializeToString()


def networks_of(path: Path) -> Networks:
    return {
        function.name: function for function in onnx.load(path, load_external_data=False).functions
    }


def export_network(part: Any) -> onnx.ModelProto:
    """One `DensePart`, from (n, c, h, w) `input` to its outputs."""
    axes = {0: "batch", 2: "height", 3: "width"} if part.any_size else {0: "batch"}
    model = _record(part.network, (part.example,), ["input"], part.outputs, {"input": axes})
    for output in model.graph.output:  # torch writes the example's sizes.
        for axis, size in enumerate(output.type.tensor_type.shape.dim):
            size.dim_param = f"{output.name}_{axis}"
    return model


class _Whole(nn.Module):
    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: Tensor, min_score: Tensor) -> tuple[Tensor, ...]:
        if hasattr(self.detector, "skip_below"):
            self.detector.skip_below(min_score)
        found = self.detector.detect(image.permute(2, 0, 1))
        wanted = (found.scores >= min_score).nonzero()[:, 0]
        features = found.get("features", found.bboxes[:, :0])
        return tuple(
            t[wanted] for t in (as_rotated(found.bboxes), found.scores, found.labels, features)
        )


class _Call(torch.autograd.Function):
    """A call of a network's function in the recorded graph."""

    shapes: dict[str, list[list[int | None]]] = {}

    @staticmethod
    def forward(ctx: Any, name: str, network: Any, inputs: Tensor) -> Any:
        # Random answers give scores of all kinds, so that the recording passes through every step.
        with unrecorded():
            outputs = network(inputs[:1])
            answers = [
                torch.randn(len(inputs), *output.shape[1:])
                for output in (outputs if isinstance(outputs, tuple) else [outputs])
            ]
        _Call.shapes[name] = [[None] * answer.ndim for answer in answers]
        return tuple(answers) if isinstance(outputs, tuple) else answers[0]

    @staticmethod
    def symbolic(graph: Any, name: str, network: Any, inputs: Any) -> Any:
        shapes = _Call.shapes[name]
        results = graph.op(f"{DOMAIN}::{name}", inputs, outputs=len(shapes))
        for result, shape in zip(results if len(shapes) > 1 else [results], shapes, strict=True):
            result.setType(inputs.type().with_dtype(torch.float32).with_sizes(shape))
        return results


def _record(
    module: nn.Module, example: tuple, inputs: list[str], outputs: Sequence[str], axes: dict
) -> onnx.ModelProto:
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        for name, symbolic in _MISSING_FROM_TORCH.items():
            torch.onnx.register_custom_op_symbolic(name, symbolic, _OPSET)
        torch.onnx.export(
            *(module.eval(), example, stream),  # type: ignore[arg-type]
            input_names=inputs,
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
            autograd_inlining=False,
        )
    return onnx.load_from_string(stream.getvalue())


def _stable_argsort(graph: Any, values: Any, *_options: Any) -> Any:
    """Of a vector, downwards. Among equal values ONNX's TopK takes the first."""
    return graph.op("TopK", values, graph.op("Shape", values), outputs=2)[1]


def _smooth_bicubic(graph: Any, images: Any, size: Any, *_options: Any) -> Any:
    sizes = graph.op("Concat", graph.op("Shape", images, end_i=2), size, axis_i=0)
    none = graph.op("prim::Constant")
    none.setType(torch._C.OptionalType.ofTensor())
    options = {"mode_s": "cubic", "antialias_i": 1, "cubic_coeff_a_f": -0.5, "exclude_outside_i": 1}
    resized = graph.op("Resize", images, none, none, sizes, **options)
    return resized.setType(images.type().with_sizes([None] * 4))


_MISSING_FROM_TORCH: dict[str, Any] = {
    "aten::argsort": _stable_argsort,
    "aten::_upsample_bicubic2d_aa": _smooth_bicubic,
}
