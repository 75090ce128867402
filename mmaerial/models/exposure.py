"""Make up for dim light."""

from typing import Any

from torch import Tensor

from mmaerial.ops.tracing import State, repeat_while, shape_of

_MOST_GAIN = 12
_SAMPLES_A_SIDE = 64


def brighten(images: Tensor, level: float) -> Tensor:
    """Multiply each of (n, 3, h, w) images so that its highlights reach `level` of 255.

    Highlights are the brightest 2% of its values, so that a lamp does not count. No image gets
    darker, and the type stays.
    """
    step = (shape_of(images)[2:].min() // _SAMPLES_A_SIDE).clamp(min=1)

    def samples(pixels: Tensor) -> Tensor:
        return pixels[:, ::step, ::step, :3].flatten(1).float()  # type: ignore[misc]

    pixels = images.permute(0, 2, 3, 1)
    values = samples(pixels)
    count = shape_of(values)[1]
    brightest: Any = count + 1 - (0.98 * count).round().long()

    def multiply(pixels: Tensor, dim: Tensor) -> State:
        highlights = samples(pixels).topk(brightest).values[:, -1]
        gains = (level / highlights.clamp(min=1)).clamp(1, _MOST_GAIN)
        lit = (pixels * gains.view(-1, 1, 1, 1)).clamp_(max=255).round_()
        return lit.to(images.dtype), 0 * dim

    # Once at most. Bright images are neither sorted nor copied as floats.
    dim = ((values >= level).float().sum(1) < brightest).long().sum()
    pixels, _ = repeat_while(lambda _, dim: dim > 0, multiply, pixels, dim)
    return pixels.permute(0, 3, 1, 2)
