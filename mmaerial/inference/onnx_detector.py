"""A whole detector in one ONNX file, run without torch."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from mmaerial.errors import InputError
from mmaerial.inference.detector import Detector
from mmaerial.inference.settings import METADATA_KEY, ONNX_VERSION, Description
from mmaerial.io.onnx_files import OnnxFile
from mmaerial.io.progress import usable_cores
from mmaerial.structures.found import Found
from mmaerial.structures.records import validated


class OnnxDetector(Detector):
    """From the file that `mmaerial export` or tools/publish.py wrote, or from such `content`."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self._file = OnnxFile(path, content)
        try:
            described = json.loads(self._file.metadata[METADATA_KEY])
            is_newer = described["version"] > ONNX_VERSION
        except KeyError, TypeError, ValueError:
            raise InputError(
                f"{path}: not a whole detector; write one with `mmaerial export`"
            ) from None
        if is_newer:
            raise InputError(f"{path}: written by a newer mmaerial; upgrade to read it")
        super().__init__(validated(Description, described, path))
        self.backend = "int8" if self.description.int8 else "onnx"
        self.workers = usable_cores()

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._file.content).hexdigest()

    def __call__(self, images: Sequence[np.ndarray], min_score: float) -> list[Found]:
        least = np.array(min_score, np.float32)
        pixels = (cv2.cvtColor(image, cv2.COLOR_BGR2BGRA) for image in images)
        return [Found.of(*self._file.run(image=image, min_score=least)) for image in pixels]
