"""Apply the splits and classes of an Ultralytics data.yaml to a config."""

import os
from pathlib import Path, PureWindowsPath
from typing import Any

from mmengine.config import Config

from mmaerial.datasets.base import parsing
from mmaerial.datasets.formats.names import read_class_names, read_yaml
from mmaerial.errors import InputError
from mmaerial.io.configs import dicts_with

_PEOPLE_TYPES = ("PeopleDataset", "HERIDALDataset", "TerrainDataset")


def use_data_yaml(config: Config, path: Path) -> None:
    """Replace the config's data sets, and keep its pipelines.

    Without a `val` split, images are held out of `train`. Without `test`, `val` is the test set.
    """
    settings = read_yaml(path)
    with parsing(path, "the keys `train` and `names`, and maybe `path`, `val` and `test`"):
        splits = {name: settings.get(name) for name in ("val", "test")}
        splits = {"train": settings["train"], **splits}
        root = settings.get("path") or "."
    names = read_class_names(path)
    if list(names) != list(range(len(names))):
        raise InputError(f"{path}: the class numbers {list(names)} must count up from 0")
    training = next(dicts_with("pipeline", config.train_dataloader.dataset))
    common: dict[str, Any] = {"type": "mmaerial.OrientedDataset"}
    if training["type"].endswith(_PEOPLE_TYPES):
        common = {"type": "mmaerial.PeopleDataset"}
    common["names_file"] = str(path)
    pipelines = {
        "train": training["pipeline"],
        "val": next(dicts_with("pipeline", config.val_dataloader.dataset))["pipeline"],
        "test": next(dicts_with("pipeline", config.test_dataloader.dataset))["pipeline"],
    }
    has_val = _is_given(splits["val"])
    for name, pipeline in pipelines.items():
        source = next((key for key in (name, "val") if _is_given(splits[key])), "train")
        part = "all" if has_val or source == "test" else "fit" if name == "train" else "val"
        entries = splits[source] if isinstance(splits[source], list) else [splits[source]]
        datasets = [
            common
            | _locate_split(path, root, entry)
            | {"part": part, "pipeline": pipeline, "test_mode": name != "train"}
            for entry in entries
        ]
        joined = {"type": "ConcatDataset", "datasets": datasets}
        config[f"{name}_dataloader"].dataset = joined if datasets[1:] else datasets[0]


def _is_given(value: Any) -> bool:
    """`read_yaml` keeps YAML's nulls as text."""
    return bool(value) and value not in ("null", "~")


def _locate_split(path: Path, root: str, entry: str) -> dict[str, str]:
    """The `data_root` and `split` of a directory of images, or of a text file that lists them."""
    root, entry = (PureWindowsPath(text).as_posix() for text in (root, entry))
    # `path` often names another machine's directory. Roboflow writes `../train/images` for a
    # directory that is beside the file.
    bases = path.parent / Path(root).expanduser(), Path(root).expanduser(), path.parent
    candidates = [
        Path(os.path.abspath(base / relative))
        for relative in (entry.removeprefix("../"), entry)
        for base in (bases if root != "." else bases[:1])
    ]
    for candidate in candidates:
        if candidate.is_dir():
            return {"data_root": str(candidate), "split": "all"}
        if candidate.is_file():
            return {"data_root": str(candidate.parent), "split": candidate.name}
    raise InputError(f"{path}: the split {entry!r} does not exist; expected it at {candidates[0]}")
