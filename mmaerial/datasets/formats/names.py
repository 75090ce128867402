"""The files that name YOLO's classes: data.yaml, classes.txt and obj.names."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from mmaerial.datasets.base import parsing, read_names
from mmaerial.errors import InputError
from mmaerial.io.files import read_text

_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")


def find_names_file(folders: Iterable[Path]) -> Path | None:
    """In the first of `folders` that has one."""
    paths = (folder / name for folder in folders for name in _FILES)
    return next((path for path in paths if path.is_file()), None)


def read_yaml(path: Path) -> Any:
    try:
        # This loader keeps all values as text, so a class "no" or "007" stays as written.
        return yaml.load(read_text(path), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None


def read_class_names(path: Path) -> dict[int, str]:
    """From each class's number to its name."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(read_names(path)))
    settings = read_yaml(path)
    with parsing(path, "`names`: a list of classes, or a number and a name for each"):
        if "kpt_shape" in settings:
            raise InputError(f"{path}: describes keypoints; export boxes or polygons instead")
        if "names" not in settings and "nc" in settings:
            return {}
        names = settings["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        classes = dict(sorted((int(number), name.strip()) for number, name in pairs))
        if unnamed := [number for number, name in classes.items() if not name]:
            raise ValueError(f"class {unnamed[0]} has an empty name")
        return classes
