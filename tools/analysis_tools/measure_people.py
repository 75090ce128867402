"""Count the people that a model finds with its default settings: by size, on rock, in dim light."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmaerial import AerialInferencer
from mmaerial.cli.scripts import run
from mmaerial.datasets.transforms.loading import LoadBoxes
from mmaerial.datasets.transforms.paste_people import PastePeople
from mmaerial.datasets.transforms.rough_ground import BleachGround, PasteRocks
from mmaerial.io.images import read_image
from mmaerial.io.sources import resize
from mmaerial.io.tables import markdown_table
from mmaerial.registry import DATASETS

SIZES = {"1/3": 1 / 3, "1/2": 1 / 2, "1": 1, "2": 2}
# The flight photos that people_rough_ground.py leaves out.
HELD_OUT = (
    *("brighton_beach/DJI_0028.JPG", "brighton_beach/DJI_0029.JPG"),
    *("caliterra/IMG_9364.jpg", "caliterra/IMG_9365.jpg", "seneca/IMG_0465.jpg"),
)


class Photo(NamedTuple):
    source: Any  # a file, with its metadata, or bare pixels
    gt_bboxes: np.ndarray  # (n, 4) as x1, y1, x2, y2
    ignored: np.ndarray


def count_hits(centres: np.ndarray, gt_bboxes: np.ndarray, ignored: np.ndarray) -> tuple[int, int]:
    """How many people have one of the (k, 2) centres in their label, and how many are left over.

    A centre counts for one person only, and a person's second box is left over. Centres that are
    left over in an ignored region do not count.
    """

    def inside(boxes: np.ndarray) -> Any:
        return ((centres[:, None] >= boxes[:, :2]) & (centres[:, None] <= boxes[:, 2:])).all(2)

    hits, counted = inside(gt_bboxes), ~inside(ignored).any(1)
    rows, columns = linear_sum_assignment(hits * (len(centres) + counted[:, None]), maximize=True)
    matched = rows[hits[rows, columns]]
    return len(matched), int(counted.sum() - counted[matched].sum())


def photo_sets(data: Path, split: str) -> Iterator[tuple[str, Iterable[Photo]]]:
    """Yield the name and the photos of each set of the `split` "test" or "val" below `data`."""
    if split == "val":
        streets = _photos(data / "people/visdrone/val")
        yield "VisDrone val", _changed(streets)
        yield "VisDrone val, a quarter of the light", _changed(streets, light=0.25)
        yield "Unicamp-UAV test", _changed(_photos(data / "people/unicamp/test"))
        yield "Pasted on flight photos", _pasted(data)
        yield "Pasted on bleached flight photos", _pasted(data, BleachGround(prob=1))
        yield "Pasted on rendered rock", _pasted(data, PasteRocks(prob=1, fields=10**6))
        return
    park = _photos(data / "heridal/trainImages", include=["*ZRI*"])
    for name, size in SIZES.items():
        yield f"Park, resized by {name}", _changed(park, size)
    rock = _photos(data / "heridal/testImages", include=["*MED*"])
    rock += _photos(data / "heridal/unlabelled", ann_file=str(data / "open_country.json"))
    yield "Open country", rock
    yield "Park and open country, a quarter of the light", _changed(park + rock, light=0.25)


def _photos(folder: Path, **options: Any) -> list[Photo]:
    config = {"type": "mmaerial.PeopleDataset", "data_root": str(folder), "test_mode": True}
    dataset, photos = DATASETS.build(config | options), []
    for info in map(dataset.get_data_info, range(len(dataset))):
        boxes = np.reshape([person["bbox"] for person in info["instances"]], (-1, 4))
        ignored = np.array([person["ignore_flag"] for person in info["instances"]], bool)
        photos.append(Photo(Path(info["img_path"]), boxes[~ignored], boxes[ignored]))
    return photos


def _changed(photos: list[Photo], size: float = 1, light: float = 1) -> Iterator[Photo]:
    for path, gt_bboxes, ignored in photos:
        pixels = (np.arange(256) * light).round().astype(np.uint8)[_resized(read_image(path), size)]
        yield Photo(pixels, gt_bboxes * size, ignored * size)


def _pasted(data: Path, *changes: Any) -> Iterator[Photo]:
    """Real people on real ground, both left out of training. They have HERIDAL's sizes."""
    folders = [data / "people" / name for name in ("visdrone/val", "unicamp/test")]
    sources = [{"type": "mmaerial.PeopleDataset", "data_root": str(path)} for path in folders]
    paste = PastePeople(sources, drawn=0, most=40, length=(16, 46), hidden=0.25)
    np.random.seed(0)
    for name in HELD_OUT:
        sample: dict = {"img": _resized(read_image(data / "flights" / name), 0.5)}
        for change in (LoadBoxes("hbox", resized=False), *changes, paste):
            sample = change(sample)
        yield Photo(_resized(sample["img"], 2), 2 * sample["gt_bboxes"].numpy(), np.zeros((0, 4)))


def _resized(pixels: np.ndarray, size: float) -> np.ndarray:
    return resize(pixels, (round(pixels.shape[1] * size), round(pixels.shape[0] * size)))


def measure(inferencer: AerialInferencer, photos: Iterable[Photo], scores: list[float]) -> dict:
    """For each of `scores`: people found / other boxes (the most of these in one photo)."""
    people, counts = [], []
    for source, gt_bboxes, ignored in photos:
        detections = inferencer(source, progress=False).images[0].detections
        centres = np.reshape([detection.centre for detection in detections], (-1, 2))
        theirs = np.array([detection.score for detection in detections])
        people.append(len(gt_bboxes))
        counts.append([count_hits(centres[theirs >= s], gt_bboxes, ignored) for s in scores])
    totals = zip(scores, np.sum(counts, 0), np.max(counts, 0), strict=True)
    return {"Photos": len(people), "People": sum(people)} | {
        f"From {score}": f"{found} / {others} ({most})"
        for score, (found, others), (_, most) in totals
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heridal/, people/ and open_country.json")
    parser.add_argument("--model", default="people-starter", help="a shipped model or a config")
    parser.add_argument("--weights")
    parser.add_argument("--score", type=float, nargs="+", help="the default is the model's")
    parser.add_argument("--split", choices=["test", "val"], default="test")
    arguments = parser.parse_args()

    lowest = min(arguments.score) if arguments.score else None
    inferencer = AerialInferencer(arguments.model, arguments.weights, score=lowest)
    scores = arguments.score or [inferencer.model.settings.score]
    sets = photo_sets(arguments.data.absolute(), arguments.split)
    rows = [{"Set": name} | measure(inferencer, photos, scores) for name, photos in sets]
    print(f"People found / other boxes (most in a photo)\n{markdown_table(rows)}")


if __name__ == "__main__":
    run(main)
