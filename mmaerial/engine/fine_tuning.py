"""Load weights that were trained on other classes."""

import re
from collections.abc import Sequence

from torch import Tensor, nn

# mmdet's and MMRotate's names for the layer of a head that has one output for each class.
_CLASSIFIER_NAME = re.compile(
    r"(fc|conv|retina|retina_bbox|rtm|atss|gfl|tood|vfnet)_cls(\.\d+)?|reppoints_cls_out"
)


def match_class_layers(
    model: nn.Module,
    saved: dict[str, Tensor],
    saved_classes: Sequence[str],
    classes: Sequence[str],
) -> dict[str, Tensor]:
    """The tensors that replace those of `saved`, so that each class keeps its weights by name.

    The rows of a class that `saved_classes` lacks stay as the model initialised them. One class
    that is only renamed keeps its weights, and so do weights that do not name their classes.
    """
    sources = find_saved_classes(saved_classes, classes)
    if sources == list(range(len(saved_classes))) or len(classes) == len(saved_classes) == 1:
        return {}
    initial, replaced = model.state_dict(), {}
    for prefix, head in model.named_modules():
        if not hasattr(head, "num_classes") or prefix.startswith("rpn_head"):
            continue
        for name, layer in head.named_modules():
            for key, _ in layer.named_parameters(f"{prefix}.{name}", recurse=False):
                old, new = saved.get(key), initial.get(key)
                if old is None or new is None or old.shape[1:] != new.shape[1:]:
                    continue
                if saved_classes and _CLASSIFIER_NAME.fullmatch(name):
                    replaced[key] = _copy_rows(old, new.clone(), sources, len(saved_classes), layer)
                elif old.shape != new.shape and len(saved_classes) != len(classes):
                    replaced[key] = new
    return replaced


def find_saved_classes(saved_classes: Sequence[str], classes: Sequence[str]) -> list[int | None]:
    """The index of each class in `saved_classes`, ignoring case and word separators."""

    def normalize_name(name: str) -> str:
        return re.sub(r"[-_\s]", "", name.casefold())

    indices = {normalize_name(name): index for index, name in enumerate(saved_classes)}
    return [indices.get(normalize_name(name)) for name in classes]


def _copy_rows(
    old: Tensor, new: Tensor, sources: list[int | None], num_saved: int, layer: nn.Module
) -> Tensor:
    """Rows are one group for each anchor: its classes and, under softmax, the background last."""
    num_groups = 1
    if isinstance(layer, nn.Conv2d):
        is_softmax = len(new) % len(sources) or len(old) * len(sources) != len(new) * num_saved
        num_groups = len(new) // (len(sources) + bool(is_softmax))
    old_rows, new_rows = (rows.unflatten(0, (num_groups, -1)) for rows in (old, new))
    old_rows = old_rows.to(new)
    new_rows[:, len(sources) :] = old_rows[:, num_saved:]
    for target, source in enumerate(sources):
        if source is not None:
            new_rows[:, target] = old_rows[:, source]
    return new
