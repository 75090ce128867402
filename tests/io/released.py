"""Weights and a picture that depend only on names and seeds, for comparing releases.

`format_1.json` holds the names and shapes of the weights that release 0.1.0 wrote for some of its
configs, and the best boxes that it found with these values in this picture.
"""

import zlib

import numpy as np
import torch


def seeded_weights(shapes):
    state = {}
    for name, shape in shapes.items():
        noise = np.random.RandomState(zlib.crc32(name.encode())).normal(size=shape)
        if len(shape) > 1:
            value = noise / np.prod(shape[1:]) ** 0.5 * (0.3 if "pred_bbox" in name else 1.2)
        else:
            value = 0.1 * noise + name.endswith(("weight", "running_var"))
        state[name] = torch.tensor(value).float() if shape else torch.tensor(0)
    return state


def picture():
    blotches = np.random.RandomState(7).randint(256, size=(16, 20, 3), dtype=np.uint8)
    return blotches.repeat(8, 0).repeat(8, 1)
