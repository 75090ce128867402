"""The vehicles of VisDrone's detection set. `PeopleDataset` reads its people."""

from pathlib import Path
from typing import Any

from mmaerial.datasets.base import AerialDataset, instance, pair_labels, record
from mmaerial.datasets.formats.text import read_visdrone
from mmaerial.registry import DATASETS

_LABEL_OF = {"car": 0, "van": 0, "truck": 1, "bus": 1}
_IGNORED = ("tricycle", "awning-tricycle")


@DATASETS.register_module()
class VisDroneVehicleDataset(AerialDataset):
    """Cars and vans as small vehicles, trucks and buses as large ones. Tricycles are ignored.

    The labels are upright boxes, given as le90 rotated boxes. They say nothing of a vehicle's
    heading, so each record has `upright_labels=True`.

    Args:
        merged: One class "vehicle".
    """

    METAINFO = {"classes": ("small-vehicle", "large-vehicle")}
    HOW_TO_GET = "expected one split of VisDrone-DET, with images/ and annotations/"

    def __init__(
        self, data_root: str = "data/people/visdrone/train", merged: bool = False, **kwargs: Any
    ) -> None:
        self.merged = merged
        super().__init__(data_root, **kwargs)

    def default_classes(self) -> tuple[str, ...]:
        return ("vehicle",) if self.merged else self.METAINFO["classes"]

    def read_records(self) -> list[dict]:
        pairs, total = pair_labels(self.root / "images", self.root / "annotations", ".txt")
        records = [record(i, self._read(labels)) | {"upright_labels": True} for i, labels in pairs]
        return self.report(records, total, "with labels")

    def _read(self, path: Path) -> list[dict]:
        instances = []
        for shape in read_visdrone(path):
            if shape.name in _IGNORED or shape.is_ignored_region:
                instances.append(instance(shape.rotated_box(), ignore=True))
            elif shape.name in _LABEL_OF:
                label = 0 if self.merged else _LABEL_OF[shape.name]
                instances.append(instance(shape.rotated_box(), label, shape.ignore))
        return instances
