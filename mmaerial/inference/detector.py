"""What the field side needs of a detector, be it an ONNX file or a torch model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mmaerial.inference.settings import Description
from mmaerial.structures.found import Found


class Detector(ABC):
    backend: str  # "torch", "onnx" or "int8"
    batch = 1  # how many tiles a call should get
    workers: int  # how many calls pay side by side

    def __init__(self, description: Description) -> None:
        self.description = description
        self.classes, self.settings = description.classes, description.settings
        self.record = description.record

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Of all that decides what it finds."""

    @abstractmethod
    def __call__(self, images: Sequence[np.ndarray], min_score: float) -> list[Found]:
        """What it finds in each (h, w, 3) array of 8-bit BGR pixels, in that array's pixels."""
