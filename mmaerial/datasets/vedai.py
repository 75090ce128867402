"""VEDAI, as downloaded."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmaerial.datasets.base import (
    AerialDataset,
    instance,
    label_rows,
    numbers,
    one_of,
    parsing,
    read_names,
    record,
)
from mmaerial.errors import InputError
from mmaerial.io.listing import find_images
from mmaerial.registry import DATASETS
from mmaerial.structures.boxes import fit_box

CLASS_NAMES = {
    1: "car", 2: "truck", 4: "tractor", 5: "camping car", 9: "van", 10: "other", 11: "pickup",
    23: "boat", 31: "plane",
}  # fmt: skip
VEHICLE_IDS = (1, 2, 4, 5, 9, 11)
_PAPER_TRAINING_SHARE = 1000 / 1246  # of the images that have labels with corners
# The region ignored around a label that has a centre but no corners, in pixels at 1024.
_UNKNOWN_SIDE = 32


@DATASETS.register_module()
class VEDAIDataset(AerialDataset):
    """
    Args:
        split: "train" or "test" of the paper's random split, or of official `fold` 1 to 10;
            or the name of a file in `data_root` that lists image ids.
        size: 1024 or 512.
        band: "co" (colour) or "ir" (infrared).
        merged: The paper's one class "vehicle"; otherwise the official ones.
        classes: Without `merged`, the official classes to keep. The others are background.
    """

    HOW_TO_GET = "run `python tools/data/download.py vedai`, or link your copy there"
    VAL_SHARE = 0.05

    def __init__(
        self,
        split: str = "train",
        size: int = 1024,
        band: str = "co",
        merged: bool = True,
        fold: int | None = None,
        seed: int = 0,
        classes: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        if size not in (512, 1024) or band not in ("co", "ir"):
            raise InputError(f"VEDAI has sizes 512 and 1024 and bands co and ir, not {size} {band}")
        self.split, self.size, self.band, self.fold, self.seed = split, size, band, fold, seed
        if merged:
            classes, self.label_of = ["vehicle"], dict.fromkeys(VEHICLE_IDS, 0)
        else:
            class_ids = {name: class_id for class_id, name in CLASS_NAMES.items()}
            classes = [one_of("classes", name, list(class_ids)) for name in classes or class_ids]
            self.label_of = {class_ids[name]: label for label, name in enumerate(classes)}
        super().__init__(classes=classes, **kwargs)

    def read_records(self) -> list[dict]:
        folder = self.root / f"Vehicules{self.size}"
        labels = self._read_labels()
        if not folder.is_dir() or not labels:
            return []
        images = {path.stem: path for path in find_images([folder])}
        if images and not any(stem.endswith(f"_{self.band}") for stem in images):
            raise InputError(
                f"{folder}: band={self.band!r} needs images named ID_{self.band}, and none of its "
                f"{len(images)} images is; {self.HOW_TO_GET}"
            )
        wanted = self._split_ids(sorted(labels))
        records = [
            record(images[name], labels[image_id])
            for image_id in wanted
            if image_id in labels and (name := f"{image_id:08d}_{self.band}") in images
        ]
        return self.report(records, len(wanted), self.split)

    def _split_ids(self, labelled: list[int]) -> list[int]:
        if self.split not in ("train", "test"):
            return _read_ids(self.root / self.split)
        if self.fold is not None:
            name = f"fold{self.fold:02d}{'test' * (self.split == 'test')}.txt"
            # Both sizes have the same folds.
            path = next(self.root.glob(f"Annotations*/{name}"), None)
            return _read_ids(path or self.root / f"Annotations{self.size}" / name)
        # An id's draw depends on nothing else, so every copy of the labels is split alike.
        draws = np.random.RandomState(self.seed).rand(labelled[-1] + 1)
        shuffled = sorted(labelled, key=draws.__getitem__)
        cut = round(len(labelled) * _PAPER_TRAINING_SHARE)
        return sorted(shuffled[:cut] if self.split == "train" else shuffled[cut:])

    def _read_labels(self) -> dict[int, list[dict]]:
        folder = self.root / f"Annotations{self.size}"
        labels: dict[int, list[dict]] = defaultdict(list)
        aggregate = folder / f"annotation{self.size}.txt"
        if aggregate.exists():
            for place, fields in label_rows(aggregate):
                with parsing(place, "id cx cy angle x1..x4 y1..y4 class contained occluded"):
                    row = numbers(fields, 15)
                labels[int(row[0])] += self._instances(row[12], row[4:12])
            return labels
        for path in folder.glob("[0-9]*.txt"):
            labels[int(path.stem)] = [i for row in label_rows(path) for i in self._parse(*row)]
        return labels

    def _parse(self, place: str, fields: list[str]) -> list[dict]:
        with parsing(place, "cx cy angle class contained occluded x1..x4 y1..y4"):
            row = numbers(fields, 5 if len(fields) == 5 else 14)
        if len(row) == 5:
            side = _UNKNOWN_SIDE * self.size / 1024
            return [instance([row[0] - 1, row[1] - 1, side, side, 0], ignore=True)]
        return self._instances(row[3], row[6:])

    def _instances(self, class_id: float, corners: list[float]) -> list[dict]:
        if class_id not in self.label_of:
            return []
        return [instance(fit_box(np.reshape(corners, (2, 4)).T - 1), self.label_of[int(class_id)])]


def _read_ids(path: Path) -> list[int]:
    with parsing(path, "one image id a line"):
        return [int(name) for name in read_names(path)]
