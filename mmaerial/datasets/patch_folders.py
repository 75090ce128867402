"""Patches sorted into two folders, for a classifier."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmengine.structures import BaseDataElement

from mmaerial.datasets.base import AerialDataset, record
from mmaerial.datasets.holdout import hold_out
from mmaerial.errors import InputError
from mmaerial.io.listing import find_images
from mmaerial.io.sources import resize
from mmaerial.registry import DATASETS, TRANSFORMS


@DATASETS.register_module()
class PatchFolderDataset(AerialDataset):
    """`classes` names the folder of negative examples, then that of positive ones."""

    METAINFO = {"classes": ("negative", "positive")}
    HOW_TO_GET = "expected one folder of pictures for each of the config's two `classes`"

    def read_records(self) -> list[dict]:
        records = []
        for label, name in enumerate(self.classes):
            if not (patches := find_images([self.root / name])):
                raise InputError(f"{self.root / name}: holds no pictures")
            records += [record(patch, []) | {"label": label} for patch in patches]
        return records

    def held_out(self, records: list[dict]) -> list[bool] | None:
        names = [Path(record["img_path"]).name for record in records]
        return hold_out(names, [{record["label"]} for record in records], self.val_share)


@TRANSFORMS.register_module()
class PackPatch(BaseTransform):
    """Resize to `side` px and pack. With `turn`, in one of the square's eight symmetries."""

    def __init__(self, side: int, turn: bool = False) -> None:
        self.side, self.turn = side, turn

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        patch = resize(results["img"], (self.side, self.side))
        if self.turn:
            patch = np.rot90(patch, np.random.randint(4))[:: np.random.choice([-1, 1])]
        return {
            "inputs": torch.from_numpy(patch.copy()).permute(2, 0, 1),
            "data_samples": BaseDataElement(label=results["label"]),
        }
