"""Users' own data in DOTA's format."""

from pathlib import Path
from typing import Any

from mmaerial.datasets.base import pair_labels
from mmaerial.datasets.formats.folder import Labelled
from mmaerial.datasets.formats.text import read_dota
from mmaerial.datasets.oriented import OrientedDataset
from mmaerial.io.listing import find_images
from mmaerial.registry import DATASETS


@DATASETS.register_module()
class DOTAFormatDataset(OrientedDataset):
    """An `OrientedDataset` of two named folders, with labels in DOTA's format only.

    Rows are `x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]`. Difficult objects are ignored.

    Args:
        images, labels: The folders in `data_root`.
    """

    HOW_TO_GET = "expected pictures in images/ and label files of the same names in labelTxt/"

    def __init__(self, images: str = "images", labels: str = "labelTxt", **kwargs: Any) -> None:
        self.images, self.labels = images, labels
        super().__init__(**kwargs)

    def pictures(self) -> list[Path]:
        folder = self.root / self.images
        pictures = find_images([folder]) if folder.is_dir() else []
        in_split = set(self.folder.pictures() if self.folder.split else pictures)
        return [picture for picture in pictures if picture in in_split]

    def read_labels(self, pictures: list[Path], in_pixels: bool = True) -> Labelled:
        files = dict(pair_labels(self.root / self.images, self.root / self.labels, ".txt")[0])
        return [(picture, read_dota(files[picture])) for picture in pictures if picture in files]
