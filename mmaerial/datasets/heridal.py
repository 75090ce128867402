"""HERIDAL, in its official layout or its VOC mirror."""

from pathlib import Path
from typing import Any

from mmaerial.datasets.people import PeopleDataset
from mmaerial.errors import InputError
from mmaerial.registry import DATASETS


@DATASETS.register_module()
class HERIDALDataset(PeopleDataset):
    """The whole photos of `split` "train" or "test"."""

    HOW_TO_GET = "run `python tools/data/download.py heridal`, or link your copy there"

    def __init__(self, split: str = "train", **kwargs: Any) -> None:
        if split not in ("train", "test"):
            raise InputError(f"HERIDAL has the splits train and test, not {split!r}")
        self.split = split
        super().__init__(**kwargs)

    def photos(self) -> list[Path]:
        # The mirror keeps both splits in one folder, under the official names train_* and test_*.
        return [
            photo
            for photo in super().photos()
            if photo.parent.name == f"{self.split}Images"
            or (photo.parent.name == "JPEGImages" and photo.name.startswith(self.split))
        ]
