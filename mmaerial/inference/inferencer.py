"""The Python interface to a trained detector."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import mmaerial
from mmaerial.errors import InputError
from mmaerial.inference.detector import Detector
from mmaerial.inference.inspection import find_poor_regions
from mmaerial.inference.job import DetectionJob, to_record
from mmaerial.inference.onnx_detector import OnnxDetector
from mmaerial.inference.resolution import ScaleGuess, given_scale, guess_scale, usual_scale
from mmaerial.inference.scales import search_scales
from mmaerial.inference.tiled import TiledDetector
from mmaerial.io.files import PathLike
from mmaerial.io.listing import find_imagery, is_video
from mmaerial.io.processes import is_first_process
from mmaerial.io.sources import ArraySource
from mmaerial.io.store import Store, fingerprint
from mmaerial.review.output import OutputFolder
from mmaerial.stack import require_stack
from mmaerial.structures.records import ImageRecord, Results
from mmaerial.weights import DETECTOR_CONFIGS, onnx_beside, shipped_weights

if TYPE_CHECKING:
    from mmengine.config import Config


class AerialInferencer:
    """Detect objects in pictures of any size.

    Args:
        model: A shipped model's name, an ONNX file from `mmaerial export`, or a config.
        weights: A config's trained weights.
        score: The lowest score to report. The default is the model's.
        gsd: The pictures' metres per pixel. The default is what each file says, if it does.
        scale: Start from this resizing of the pictures, in place of the model's own choice.
        device: The default is the CPU for a shipped model's name alone or an ONNX file, which
            need no torch there, and otherwise CUDA where there is a GPU.
        backend: On a CPU: "torch", "onnx", or "int8" for ONNX in 8 bits where the weights were
            published with that. The default is the model's.
    """

    def __init__(
        self,
        model: PathLike | Config = "vehicles",
        weights: PathLike | None = None,
        *,
        score: float | None = None,
        gsd: float | None = None,
        scale: float | None = None,
        device: str | None = None,
        backend: str | None = None,
    ) -> None:
        if score is not None and not 0 <= score <= 1:
            raise InputError(f"the score must be from 0 to 1, not {score}")
        if backend not in (None, "torch", "onnx", "int8"):
            raise InputError(f"the backend is torch, onnx or int8, not {backend!r}")
        self.model = _open_model(model, weights, device, backend)
        self.device = device
        settings, self.backend = self.model.settings, self.model.backend
        self.given_scale = given_scale(settings, gsd, scale)
        self.score = settings.score if score is None else score
        least = min(self.score, settings.score) if settings.scales[1:] else self.score
        self.detector = TiledDetector(self.model, least)

    def __call__(
        self,
        inputs: PathLike | Iterable[PathLike] | np.ndarray,
        out_dir: PathLike | None = None,
        progress: bool = True,
    ) -> Results:
        """Detect in pictures, videos, folders, or one (h, w, 3) array of 8-bit BGR pixels.

        With `out_dir`, the results, pictures and review page are written there, and work that an
        earlier call finished is not done again. Check `Results.not_searched`: an unreadable file
        does not stop the run.
        """
        if isinstance(inputs, np.ndarray):
            if out_dir is not None:
                raise InputError("out_dir needs files as input; for an array use Results.save")
            return Results(model=self.model.record, images=[self._detect_array(inputs)])
        named = [inputs] if isinstance(inputs, str | Path) else list(inputs)
        paths = list(dict.fromkeys(path.absolute() for path in find_imagery(named)))
        if not paths:
            raise InputError(f"no pictures in {', '.join(map(str, named))}")
        output = None if out_dir is None else OutputFolder(Path(out_dir), paths)
        if any(map(is_video, paths)):
            from mmaerial.inference.videos import detect_with_videos

            is_for_colour = self.model.settings.thermal is False
            results, output = detect_with_videos(
                self.detect_files, paths, output, progress, is_for_colour
            )
        else:
            store = output.store if output else Store(None)
            results = self.detect_files(paths, store, progress, output)
        if output is not None and is_first_process():
            output.publish(results)
            output.publish_labels(results)
        return results

    def detect_files(
        self,
        paths: list[Path],
        store: Store,
        progress: bool,
        output: OutputFolder | None = None,
        flight_gsd: Mapping[Path, float] | None = None,
    ) -> Results:
        """Under torchrun the processes share the work, and only the first returns images.

        `flight_gsd` holds the metres per pixel of the photos whose flight has shown them.
        """

        def scale_for(path: Path) -> ScaleGuess:
            known = (flight_gsd or {}).get(path)
            return self.given_scale or guess_scale(self.model.settings, path, known)

        identity = fingerprint(mmaerial.__version__, self.model.fingerprint, self.score)
        job = DetectionJob(
            self.detector, self.model.classes, self.score, scale_for, identity, store, output
        )
        return Results(model=self.model.record, images=job.run(paths, progress))

    def _detect_array(self, pixels: np.ndarray) -> ImageRecord:
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise InputError(f"expected (h, w, 3) uint8 pixels, not {pixels.shape} {pixels.dtype}")
        source = ArraySource(np.require(pixels, requirements=["C", "W"]))
        settings, look = self.model.settings, partial(self.detector.detect_whole, source)
        guess = self.given_scale or usual_scale(settings)
        pixel_count = source.width * source.height
        searched = search_scales(settings, guess, pixel_count, look, self.model.classes)
        assert searched is not None
        record = to_record(source, guess, searched, self.model.classes, self.score)
        record.poorly_searched, record.poor_regions = find_poor_regions(source, settings, guess)
        return record.model_copy(update={"model": self.model.record.name})


def _open_model(
    model: PathLike | Config, weights: PathLike | None, device: str | None, backend: str | None
) -> Detector:
    name = str(model) if isinstance(model, str | Path) else ""
    is_plain = weights is None and device in (None, "cpu")
    if name.lower().endswith(".onnx"):
        if not is_plain or backend == "torch":
            raise InputError(f"{name}: an ONNX file holds its own weights, and runs on the CPU")
        return OnnxDetector(Path(name).expanduser())
    if name in DETECTOR_CONFIGS and is_plain and backend in (None, "int8"):
        shipped = OnnxDetector(onnx_beside(shipped_weights(name)))
        shipped.record.name = name
        return shipped
    if name and name not in DETECTOR_CONFIGS and weights is None:
        raise InputError(
            f"{name}: the shipped models are {', '.join(DETECTOR_CONFIGS)}; any other is an .onnx "
            "file, or a config with its trained weights (--weights)"
        )
    require_stack()
    from mmaerial.inference.loading import load_model
    from mmaerial.inference.torch_detector import default_device

    loaded, device = load_model(model, weights), device or default_device()
    if device == "cpu" and (backend := backend or loaded.settings.backend) != "torch":
        return loaded.on_onnx(backend == "int8")
    loaded.to(device)
    return loaded
