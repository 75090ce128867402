"""Check on real persons that a spoiled neighbouring photo demotes nobody.

The first photo has its labelled persons as detections, of a score that could be demoted. The second
has none, as if the model had missed them all. Only the unspoiled one may count against them.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from PIL import Image

from mmaerial.io.tables import markdown_table
from mmaerial.search.flight import search_flight


def _zoomed(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    return cv2.resize(pixels[height // 4 : -height // 4, width // 4 : -width // 4], (width, height))


SPOILERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "nothing": lambda pixels: pixels,
    "a smear of 15 px": lambda pixels: cv2.blur(pixels, (15, 1)),
    "a smear of 31 px": lambda pixels: cv2.blur(pixels, (1, 31)),
    "defocus": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4),
    "a quarter of the light": lambda pixels: pixels // 4,
    "haze": lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.4, beta=130),
    "glare": lambda pixels: cv2.convertScaleAbs(pixels, alpha=2.5, beta=40),
    "a zoom of 2": _zoomed,
    "half the resolution": lambda pixels: cv2.resize(pixels, None, fx=0.5, fy=0.5),
}


def statuses(first: Path, second: Path, spoiler: str, folder: Path) -> list[str | None]:
    """Of the persons in `first`, whose VOC labels are in `labels/` beside it."""
    (folder / "card").mkdir()
    shutil.copy(first, folder / "card/first.jpg")
    with Image.open(second) as photo:
        spoiled = Image.fromarray(SPOILERS[spoiler](np.asarray(photo)))
        spoiled.save(folder / "card/second.jpg", quality=92, exif=photo.getexif())
    found = []
    for box in ElementTree.parse(first.parent / "labels" / f"{first.stem}.xml").iter("bndbox"):
        xs, ys = (
            [float(box.findtext(f"{axis}{end}", "")) for end in ("min", "max")] for axis in "xy"
        )
        found.append(
            {"score": 0.5, "polygon": [(xs[i], ys[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]}
        )
    images = [{"path": "first.jpg", "detections": found}, {"path": "second.jpg", "detections": []}]
    (folder / "boxes.json").write_text(json.dumps({"images": images}))
    results = search_flight(folder / "card", folder / "out", folder / "boxes.json", progress=False)
    return [detection.status for image in results.images for detection in image.detections]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs=2, help="two labelled photos that overlap")
    photos, rows = parser.parse_args().photos, []
    for spoiler in SPOILERS:
        judged = []
        for first, second in (photos, photos[::-1]):
            with tempfile.TemporaryDirectory() as folder:
                judged += statuses(first, second, spoiler, Path(folder))
        rows.append(
            {"spoiled by": spoiler, "persons": len(judged), "demoted": judged.count("demoted")}
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
