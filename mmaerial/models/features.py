"""The short description of each detection, by which a review finds others like it."""

from torch import Tensor
from torch.nn import functional

MOST_FEATURES = 256


def folded(features: Tensor) -> Tensor:
    """(n, k) to (n, at most 256). Sums of distant entries keep likeness as a random projection."""
    width = int(features.shape[1])
    if width <= MOST_FEATURES:
        return features
    padded = functional.pad(features, (0, -width % MOST_FEATURES))
    return sum(padded.split(MOST_FEATURES, 1))  # type: ignore[return-value]
