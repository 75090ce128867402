"""Photos of people with horizontal boxes, in the common label formats."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaerial.datasets.base import AerialDataset, instance, record
from mmaerial.datasets.formats.folder import LabelFolder
from mmaerial.datasets.formats.shapes import Shape
from mmaerial.errors import InputError
from mmaerial.registry import DATASETS


@DATASETS.register_module()
class PeopleDataset(AerialDataset):
    """Every photo below `data_root` that has labels, each person as (x1, y1, x2, y2).

    It reads the formats of `OrientedDataset`, and takes the upright bounds of what is turned. A
    photo without labels is left out, not taken for empty.

    Args:
        names: The classes that are people. The others are background.
        yolo_ids: The YOLO classes that are people. By default data.yaml or classes.txt tells
            which have one of `names`; without such a file it is class 0.
        split: Only this subfolder or list of photos, such as "train".
        ann_file: The COCO or CVAT file, if there are several.
        names_file: The file that names YOLO's classes, if it is not the nearest data.yaml.
        include, exclude: Patterns for the photos' paths, such as "train/*".
    """

    METAINFO = {"classes": ("person",)}
    HOW_TO_GET = (
        "expected photos with VOC, YOLO or VisDrone files of the same names, or a COCO or CVAT file"
    )

    def __init__(
        self,
        data_root: str,
        names: str | Sequence[str] = ("person", "human", "people", "pedestrian"),
        yolo_ids: int | Sequence[int] | None = None,
        split: str | None = None,
        ann_file: str | None = None,
        include: Sequence[str] = ("*",),
        exclude: Sequence[str] = (),
        names_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.names = {name.casefold() for name in ([names] if isinstance(names, str) else names)}
        self.yolo_ids = [yolo_ids] if isinstance(yolo_ids, int) else yolo_ids
        self.folder = LabelFolder(Path(data_root).expanduser(), split, ann_file, names_file)
        self.include, self.exclude = include, exclude
        super().__init__(data_root, **kwargs)

    def photos(self) -> list[Path]:
        return [
            photo
            for photo in self.folder.pictures()
            if any(map(photo.match, self.include)) and not any(map(photo.match, self.exclude))
        ]

    def read_records(self) -> list[dict]:
        photos = self.photos()
        records = [record(p, self._instances(shapes)) for p, shapes in self.folder.read(photos)]
        if records and not self.test_mode and not any(r["instances"] for r in records):
            raise InputError(
                f"{self.root}: the labels hold nobody of the classes {sorted(self.names)}; "
                "set `names` or, for YOLO, `yolo_ids`"
            )
        return self.report(records, len(photos), "with labels")

    def _instances(self, shapes: list[Shape]) -> list[dict]:
        return [
            instance(shape.horizontal_box(), ignore=shape.ignore or shape.is_ignored_region)
            for shape in shapes
            if shape.is_ignored_region or self._is_person(shape)
        ]

    def _is_person(self, shape: Shape) -> bool:
        if shape.format == "visdrone":
            return shape.name in ("pedestrian", "people")
        if shape.format == "yolo" and self.yolo_ids is not None:
            return shape.class_id in self.yolo_ids
        if shape.name == str(shape.class_id):  # No file names YOLO's classes.
            return shape.class_id == 0
        if (name := shape.name.casefold()) not in self.names:
            # Python shows each distinct warning once.
            message = f"class {name!r} is not in `names`, so it counts as background"
            warnings.warn(message, stacklevel=1)
        return name in self.names


@DATASETS.register_module()
class TerrainDataset(PeopleDataset):
    """Photos with nobody in them, and no label files: background to learn from."""

    HOW_TO_GET = "expected photos of empty terrain"

    def read_records(self) -> list[dict]:
        photos = self.photos()
        return self.report([record(photo, []) for photo in photos], len(photos), "of terrain")
