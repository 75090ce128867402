"""The peer of speed.py: a YOLO26 model in 8 bits on OpenVINO, set up for speed.

It runs in an environment of its own, with openvino, nncf, simplejpeg and opencv-python-headless.
For each line that it reads, it goes through the pictures and prints clock and processor seconds.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Both then send nothing.
import nncf  # noqa: E402
import openvino  # noqa: E402


def decode(path: str) -> np.ndarray:
    """With the decoders that mmaerial uses."""
    data = Path(path).read_bytes()
    if simplejpeg.is_jpeg(data):
        return simplejpeg.decode_jpeg(data, "BGR")
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def tiles(image: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """They overlap by a fifth."""

    def starts(length: int) -> list[int]:
        return [*range(0, length - side, round(0.8 * side)), max(length - side, 0)]

    below, right = (max(side - length, 0) for length in image.shape[:2])
    if below or right:
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)
    for top in starts(image.shape[0]):
        for left in starts(image.shape[1]):
            yield image[None, top : top + side, left : left + side]


def in_8_bits(path: Path, pictures: list[str]) -> Any:
    """It takes BGR bytes as they are decoded. The result is kept beside `path`."""
    kept = path.with_suffix(".int8.xml")
    if not kept.exists():
        steps = openvino.preprocess.PrePostProcessor(openvino.Core().read_model(path))
        steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(
            openvino.Layout("NHWC")
        )
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
        model = steps.build()
        cut = (t for picture in pictures for t in tiles(decode(picture), model.input().shape[1]))
        samples = [tile.copy() for tile in islice(cut, 8)]
        with redirect_stdout(sys.stderr):
            model = nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples))
        openvino.save_model(model, kept)
    return openvino.Core().read_model(kept)


def run_once(queue: Any, pictures: list[str], side: int) -> None:
    """The next picture is decoded meanwhile. Nothing is done with the boxes."""
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(decode, pictures[0])
        for following in [*pictures[1:], None]:
            image = coming.result()
            if following:
                coming = decoder.submit(decode, following)
            for tile in tiles(image, side):
                queue.start_async(tile)
    queue.wait_all()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="as Ultralytics exports it to ONNX")
    parser.add_argument("pictures", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    model, threads = in_8_bits(arguments.model, arguments.pictures), arguments.threads
    # One tile on all cores, or a tile on each: the faster counts.
    queues = [
        openvino.AsyncInferQueue(
            openvino.Core().compile_model(
                model, "CPU", {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams}
            ),
            streams + 1,
        )
        for streams in {1, threads}
    ]
    for _ in sys.stdin:
        times = []
        for queue in queues:
            clock, processor = time.perf_counter(), time.process_time()
            run_once(queue, arguments.pictures, model.input().shape[1])
            times.append((time.perf_counter() - clock, time.process_time() - processor))
        print(*min(times), flush=True)


if __name__ == "__main__":
    main()
