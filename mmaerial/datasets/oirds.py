"""OIRDS, from its spreadsheets."""

import io
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import xlrd

from mmaerial.datasets.base import AerialDataset, instance, numbers, parsing, read_names, record
from mmaerial.errors import InputError
from mmaerial.io.files import walk_files
from mmaerial.io.listing import find_images
from mmaerial.registry import DATASETS
from mmaerial.structures.boxes import fit_box

# Splits keep each source scene whole, since neighbouring tiles look alike.
TEST_SCENES = {
    "09542100", "12954675", "18464358", "19051500", "22042086", "27045076", "29604340",
    "30457478", "31122567", "32066967", "35513283", "42252132", "43949781", "46946744",
    "49829545", "66959158", "77891975", "80898228", "83232319", "84626239", "87562818",
    "87830741", "90522351",
}  # fmt: skip
VALIDATION_SCENES = {"11946291", "16546686", "39867435", "51764373", "61305175"}
_COLUMNS = ("Image Name", "Probability of Target", "Intersection Polygon")


@DATASETS.register_module()
class OIRDSDataset(AerialDataset):
    """
    Args:
        split: "train" or "test": the images listed in `train.txt` or `test.txt` or, in a copy
            without these lists, divided by `TEST_SCENES`. "val" is a fixed set of training
            scenes and "fit" the other ones: short for "train" with that `part`. Anything else
            names a list in `data_root`.
        min_probability: Targets that no more than this share of the raters saw are dropped.
    """

    METAINFO = {"classes": ("vehicle",)}
    HOW_TO_GET = "run `python tools/data/download.py oirds`, or link your copy there"

    def __init__(self, split: str = "train", min_probability: float = 0.25, **kwargs: Any) -> None:
        if split in ("fit", "val"):
            if kwargs.get("part", "all") == "all":
                kwargs["part"] = split
            split = "train"
        self.split, self.min_probability = split, min_probability
        super().__init__(**kwargs)

    def read_records(self) -> list[dict]:
        labels: dict[str, list[dict]] = defaultdict(list)
        for sheet in (path for path in walk_files(self.root) if path.match("DataSet*.xls")):
            self._read_sheet(sheet, labels)
        if not labels:
            return []
        images = {path.stem: path for path in find_images([self.root])}
        wanted = self._split_names(sorted(labels))
        records = [record(images[n], labels[n]) for n in wanted if n in images and n in labels]
        return self.report(records, len(wanted), self.split)

    def held_out(self, records: list[dict]) -> list[bool] | None:
        held_out = [_scene(Path(r["img_path"]).stem) in VALIDATION_SCENES for r in records]
        return held_out if any(held_out) and not all(held_out) else super().held_out(records)

    def _split_names(self, labelled: list[str]) -> list[str]:
        standard = self.split in ("train", "test")
        listing = self.root / (f"{self.split}.txt" if standard else self.split)
        if standard and not listing.exists():
            return [n for n in labelled if (_scene(n) in TEST_SCENES) == (self.split == "test")]
        return [PureWindowsPath(name).stem for name in read_names(listing)]

    def _read_sheet(self, path: Path, labels: dict[str, list[dict]]) -> None:
        try:
            sheet = xlrd.open_workbook(path, logfile=io.StringIO()).sheet_by_name("Stats")
        except (xlrd.XLRDError, xlrd.compdoc.CompDocError, IndexError) as error:
            raise InputError(f"{path}: not an OIRDS spreadsheet ({error})") from None
        with parsing(path, f"the columns {_COLUMNS}"):
            header = [str(cell).strip() for cell in sheet.row_values(0)]
            columns = [sheet.col_values(header.index(name), 1) for name in _COLUMNS]
        for number, (name, probability, polygon) in enumerate(zip(*columns, strict=True), 2):
            if not name:
                continue
            with parsing(f"{path}: row {number}", "a probability and a polygon [x y;x y;...]"):
                points = np.reshape(
                    numbers(polygon.strip("[] ").replace(";", " ").split()), (-1, 2)
                )
                keep = float(probability) > self.min_probability and len(points) > 2
            labels[Path(name.strip()).stem] += [instance(fit_box(points - 1))] if keep else []


def _scene(name: str) -> str:
    return name.split("_")[0]
