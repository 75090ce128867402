"""The vehicles of iSAID, in tiles of 512 px with YOLO polygons."""

from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from mmaerial.datasets.base import (
    AerialDataset,
    instance,
    one_of,
    pair_labels,
    parsing,
    read_names,
    record,
)
from mmaerial.io.files import read_text
from mmaerial.registry import DATASETS
from mmaerial.structures.boxes import fit_box

_TILE_SIDE = 512
_LEAST_LENGTHS = (20.5, 40)  # px: of a listed tile's median small, or else large, vehicle


@DATASETS.register_module()
class ISAIDDataset(AerialDataset):
    """Small and large vehicles. iSAID's other classes are background.

    The set's `data.yaml` has wrong names and is not read: class 0 is the small vehicle and 1 the
    large one.

    Args:
        split: "train", "valid" or "test".
        tiles: "listed": the tiles in `<split>.txt` or, without that file, those whose median
            car is over 20 px long (40 px, if it has only large vehicles). "unlisted": the others,
            with tiny cars or none. Or "all".
        merged: One class "vehicle".
    """

    METAINFO = {"classes": ("small-vehicle", "large-vehicle")}
    HOW_TO_GET = "run `python tools/data/download.py isaid`, or link your copy there"

    def __init__(
        self,
        data_root: str = "data/isaid",
        split: str = "train",
        tiles: str = "listed",
        merged: bool = False,
        **kwargs: Any,
    ) -> None:
        self.split = one_of("split", split, ("train", "valid", "test"))
        self.tiles = one_of("tiles", tiles, ("listed", "unlisted", "all"))
        self.merged = merged
        super().__init__(data_root, **kwargs)

    def default_classes(self) -> tuple[str, ...]:
        return ("vehicle",) if self.merged else self.METAINFO["classes"]

    def read_records(self) -> list[dict]:
        folder, listing = self.root / self.split, self.root / f"{self.split}.txt"
        pairs, total = pair_labels(folder / "images", folder / "labels", ".txt")
        wanted = self.tiles == "listed"
        if self.tiles != "all" and listing.exists():
            listed = {PureWindowsPath(name).name for name in read_names(listing)}
            pairs = [pair for pair in pairs if (pair[0].name in listed) == wanted]
        records = [record(image, self._read(labels)) for image, labels in pairs]
        if self.tiles != "all" and not listing.exists():
            records = [r for r in records if _has_long_vehicles(r["instances"]) == wanted]
        if self.merged:
            for tile in records:
                tile["instances"] = [instance(i["bbox"]) for i in tile["instances"]]
        return self.report(records, total, f"{self.split}, {self.tiles}")

    def _read(self, path: Path) -> list[dict]:
        instances = []
        for number, row in enumerate(read_text(path).splitlines(), 1):
            # Most of the text is the outlines of other classes, which are not worth splitting.
            if row.startswith(("0 ", "1 ")):
                with parsing(f"{path}:{number}", "class x1 y1 x2 y2 ..."):
                    box = fit_box(np.array(row.split()[1:], float) * _TILE_SIDE)
                if box[3] > 0:  # A tile's edge can leave a mere line of a vehicle.
                    instances.append(instance(box, int(row[0])))
        return instances


def _has_long_vehicles(instances: list[dict]) -> bool:
    for label, least in enumerate(_LEAST_LENGTHS):
        if lengths := [i["bbox"][2] for i in instances if i["bbox_label"] == label]:
            return bool(np.median(lengths) >= least)
    return False
