"""HIT-UAV: thermal frames with rotated boxes of people and vehicles."""

from pathlib import Path
from typing import Any

from mmaerial.datasets.base import (
    AerialDataset,
    instance,
    labels_in,
    one_of,
    pair_labels,
    read_names,
    record,
)
from mmaerial.datasets.formats.voc import read_voc, read_xml
from mmaerial.datasets.holdout import hold_out, stable_fraction
from mmaerial.registry import DATASETS

_CLASS_OF = {"Person": "person", "Car": "vehicle", "OtherVehicle": "vehicle"}
# The official shares, as ranges of `stable_fraction`.
_SHARES = {"train": (0.0, 0.7), "val": (0.7, 0.8), "test": (0.8, 1.0)}


@DATASETS.register_module()
class HITUAVDataset(AerialDataset):
    """The frames in `rotate_xml/`. `DontCare` is an ignored region.

    Args:
        split: "train", "val" or "test".
        classes: "person", "vehicle" (`Car` and `OtherVehicle`) or both; the rest is background.
            Where persons count, bicycles are ignored regions, as they carry riders.
        by_video: The official splits interleave frames of the same videos. This divides all
            frames anew, so that a video lies in one split, and in one `part`. A video here is all
            frames of one date, time of day and height: the camera tilts over the same ground.
    """

    METAINFO = {"classes": ("person", "vehicle")}
    HOW_TO_GET = "run `python tools/data/download.py hit-uav`, or link your copy there"

    def __init__(
        self,
        data_root: str = "data/hit_uav",
        split: str = "train",
        by_video: bool = False,
        **kwargs: Any,
    ) -> None:
        self.split, self.by_video = one_of("split", split, tuple(_SHARES)), by_video
        super().__init__(data_root, **kwargs)

    def read_records(self) -> list[dict]:
        for name in self.classes:
            one_of("classes", name, self.METAINFO["classes"])
        folder = self.root / "rotate_xml"
        pairs, total = pair_labels(folder / "JPEGImages", folder / "Annotations", ".xml")
        if pairs and not self.by_video:
            listed = set(read_names(folder / "ImageSets" / "Main" / f"{self.split}.txt"))
            pairs, total = [pair for pair in pairs if pair[0].stem in listed], len(listed)
        records = [self._read(image, labels) for image, labels in pairs]
        if self.by_video:
            low, high = _SHARES[self.split]
            records = [r for r in records if low <= stable_fraction(r["video"]) < high]
        return self.report(records, total, self.split)

    def held_out(self, records: list[dict]) -> list[bool] | None:
        if not self.by_video:
            return super().held_out(records)
        # Under their own names, the videos of a split have no numbers outside its range.
        names = [f"part {record['video']}" for record in records]
        return hold_out(names, [labels_in(record) for record in records], self.val_share)

    def _read(self, image: Path, path: Path) -> dict:
        root, instances = read_xml(path), []
        for shape in read_voc(path, root):
            if (name := _CLASS_OF.get(shape.name)) in self.classes:
                label = self.classes.index(name)
                instances.append(instance(shape.rotated_box(), label, shape.ignore))
            elif shape.name == "DontCare" or (shape.name == "Bicycle" and "person" in self.classes):
                instances.append(instance(shape.rotated_box(), ignore=True))
        # A name is night_height_tilt_weather_number, and the folder is the date.
        video = "_".join([root.findtext("folder", ""), *image.stem.split("_")[:2]])
        return record(image, instances) | {"video": video}
