"""What detectors made of separately trainable networks have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from mmdet.models import BaseDetector
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor, nn, uint8, zeros

from mmaerial.errors import InputError
from mmaerial.ops import scale_boxes
from mmaerial.registry import MODELS


class DensePart(NamedTuple):
    """A network of plain layers, from one (n, c, h, w) tensor to tensors, that can be exported."""

    network: nn.Module
    example: Tensor
    outputs: Sequence[str]
    any_size: bool  # whether h and w are free
    takes_pixels: bool = True


def blank_image(side: int = 64) -> Tensor:
    """With the idle fourth channel of an export: on three, ONNX Runtime is far slower."""
    return zeros(1, 4, side, side, dtype=uint8)


class Judge(nn.Module):
    """A classifier's `judge` as a network of its own."""

    def __init__(self, classifier: Any) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        return self.classifier.judge(patches)


class PartsMixin(BaseDetector):
    """Lets a detector train some of its networks and keep the others as they were loaded."""

    def set_parts(self, parts: Mapping[str, Sequence[str]], trained: Sequence[str] | None) -> None:
        """`parts` names the child modules of each network. Those not `trained` are frozen."""
        children = dict(self.named_children())
        self.absent = {name for names in parts.values() for name in names} - children.keys()
        present = {part for part, names in parts.items() if children.keys() & set(names)}
        self.trained = present if trained is None else set(trained)
        if not self.trained <= present:
            raise InputError(f"train_cfg.parts is {trained}, but the model has {sorted(present)}")
        self.frozen = {
            name for part in present - self.trained for name in parts[part]
        } - self.absent
        for name in self.frozen:
            children[name].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self.frozen:
            getattr(self, name).eval()
        return self

    def finish(self, samples: SampleList, results: list[InstanceData], rescale: bool) -> SampleList:
        """Attach results; with `rescale`, in the pixels of the image as it was before resizing."""
        for sample, found in zip(samples, results, strict=True):
            if rescale and "scale_factor" in sample:
                found.bboxes = scale_boxes(found.bboxes, [1 / s for s in sample.scale_factor])
            sample.pred_instances = found
        return samples

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        # A variant that switches a part off can use the weights of the whole model.
        for key in [k for k in state if k.removeprefix(prefix).split(".")[0] in self.absent]:
            del state[key]
        super()._load_from_state_dict(state, prefix, *args)


class StagedDetector(PartsMixin):
    """Builds the named parts that are not None."""

    is_exportable = True

    def __init__(
        self,
        parts: dict[str, dict | None],
        trained: Sequence[str] | None,
        data_preprocessor: dict,
        init_cfg: Any = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        for name, cfg in parts.items():
            setattr(self, name, MODELS.build(cfg) if cfg else None)
        self.set_parts({name: [name] for name in parts}, trained)

    def extract_feat(self, batch_inputs: Tensor) -> Any:
        """The same as `_forward`: no features are shared between the parts."""
        return self._forward(batch_inputs)


def prefixed(name: str, losses: dict[str, Any]) -> dict[str, Any]:
    return {f"{name}_{key}": value for key, value in losses.items()}
