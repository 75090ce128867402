"""Choosing validation images in the same way on every machine and in every run."""

import hashlib
from collections.abc import Sequence


def stable_fraction(name: str) -> float:
    """A number in [0, 1) that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:6]) / 2**48


def hold_out(names: Sequence[str], labels: Sequence[set[int]], share: float) -> list[bool] | None:
    """Choose about `share` of some images by their names, so that adding images moves no others.

    Small sets are corrected: no class is held out whole, and each class is held out in one image
    at least, if another can show it to training.

    Args:
        names: One for each image. Images of one name stay together.
        labels: The classes in each image.

    Returns:
        For each image, whether it is held out; None if none can be spared.
    """
    classes: dict[str, set[int]] = {name: set() for name in sorted(names, key=stable_fraction)}
    for name, present in zip(names, labels, strict=True):
        classes[name] |= present
    # For each class, the names that show it. Without objects, any image will do.
    groups = [
        [name for name in classes if label in classes[name]]
        for label in sorted(set().union(*labels))
    ] or [list(classes)]
    val = {name for name in classes if stable_fraction(name) < share}
    for group in groups:
        if val.issuperset(group):
            val.remove(group[-1])
    for group in groups:
        if val.isdisjoint(group):
            spare = (n for n in group if not any((val | {n}).issuperset(g) for g in groups))
            if (chosen := next(spare, None)) is not None:
                val.add(chosen)
    if all(val.isdisjoint(group) for group in groups):
        return None
    return [name in val for name in names]
