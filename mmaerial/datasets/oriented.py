"""Users' own data with rotated boxes, as their labelling tool saved it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.logging import print_log

from mmaerial.datasets.base import AerialDataset, instance, record
from mmaerial.datasets.formats.folder import LabelFolder, Labelled
from mmaerial.datasets.formats.shapes import Shape
from mmaerial.errors import InputError
from mmaerial.io.files import natural_key
from mmaerial.registry import DATASETS


@DATASETS.register_module()
class OrientedDataset(AerialDataset):
    """Every picture below `data_root` that has labels, each shape as its least-area rectangle.

    Labels are DOTA, YOLO (boxes, OBB, polygons), VisDrone, VOC, roLabelImg, labelme or
    X-AnyLabeling files named as the pictures, or one COCO or CVAT file. A picture without any is
    left out, not taken for empty. In `test_mode`,
    a folder without any labels is a set to predict on.

    Args:
        classes: By default those of data.yaml or classes.txt, or else the names in the labels,
            sorted. These are read even with `lazy_init`, and are `()` if the folder is absent.
        split: A subfolder or a list of pictures, such as "train" or "val"; or "all". It is needed
            where `data_root` holds several.
        ann_file: The COCO or CVAT file, if there are several.
        names_file: The file that names YOLO's classes, if it is not the nearest data.yaml.
        rename: Maps names in the files to one of `classes`, or to None for background.
    """

    HOW_TO_GET = (
        "expected pictures with TXT, XML or JSON files of the same names, or a COCO or CVAT file"
    )

    def __init__(
        self,
        data_root: str,
        split: str | None = None,
        ann_file: str | None = None,
        rename: dict[str, str | None] | None = None,
        names_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.split = split
        self.folder = LabelFolder(Path(data_root).expanduser(), split, ann_file, names_file)
        self.rename = {str(name).casefold(): new for name, new in (rename or {}).items()}
        super().__init__(data_root, **kwargs)

    def pictures(self) -> list[Path]:
        if self.split is None and len(splits := self.folder.splits()) > 1:
            raise InputError(
                f"{self.root}: holds the splits {', '.join(sorted(splits))}; "
                "set `split` to one of them, or to 'all'"
            )
        return self.folder.pictures()

    def read_labels(self, pictures: list[Path], in_pixels: bool = True) -> Labelled:
        return self.folder.read(pictures, in_pixels)

    def default_classes(self) -> Sequence[str]:
        if not self.root.is_dir():
            return ()
        names = list(self.folder.class_names().values()) or self._names_in_labels()
        renamed = (self.rename.get(name.casefold(), name) for name in names)
        return list({name.casefold(): name for name in renamed if name is not None}.values())

    def read_records(self) -> list[dict]:
        pictures = self.pictures()
        labelled = self.read_labels(pictures)
        if not labelled and self.test_mode and self.part == "all":
            return self.report([record(p, []) for p in pictures], len(pictures), "without labels")
        records = [record(picture, self._instances(shapes)) for picture, shapes in labelled]
        drawn_upright = [shape.upright for _, shapes in labelled for shape in shapes]
        if drawn_upright and all(drawn_upright):
            print_log(f"{self.root}: all labels are upright boxes, without headings", "current")
            records = [r | {"upright_labels": True} for r in records]
        return self.report(records, len(pictures), self.split or "with labels")

    def _names_in_labels(self) -> list[str]:
        labelled = self.read_labels(self.pictures(), in_pixels=False)
        shapes = [s for _, shapes in labelled for s in shapes if not s.is_ignored_region]
        if numbered := [shape for shape in shapes if shape.format == "yolo"]:
            # labelImg keeps classes.txt beside the labels.
            names = self.folder.class_names(Path(numbered[0].place).parent)
            count = max(shape.class_id or 0 for shape in numbered) + 1
            return list(names.values()) or [str(number) for number in range(count)]
        return sorted({shape.name for shape in shapes}, key=lambda name: (natural_key(name), name))

    def _instances(self, shapes: list[Shape]) -> list[dict]:
        label_of = {name.casefold(): label for label, name in enumerate(self.classes)}
        instances = []
        for shape in shapes:
            name, box = self._name_of(shape, label_of), shape.rotated_box()
            # A stray click leaves a box without area, from which nothing can be learnt.
            if name is None or box[3] == 0:
                continue
            if name.casefold() in label_of:
                instances.append(instance(box, label_of[name.casefold()], shape.ignore))
            elif shape.is_ignored_region:
                instances.append(instance(box, ignore=True))
            else:
                raise InputError(
                    f"{shape.place}: class {name!r} is not among {self.classes}; "
                    "add it to `classes`, or map it in `rename`"
                )
        return instances

    def _name_of(self, shape: Shape, label_of: dict[str, int]) -> str | None:
        if shape.name.casefold() in self.rename:
            return self.rename[shape.name.casefold()]
        # Where no file names YOLO's classes, `classes` does, in order.
        if shape.name == str(shape.class_id) and shape.name not in label_of:
            return dict(enumerate(self.classes)).get(int(shape.name), shape.name)
        return shape.name
