"""What follows from a config's training set: its classes, and the images to validate on."""

import copy
import logging

from mmengine.config import Config, ConfigDict
from mmengine.logging import print_log

from mmaerial.errors import InputError
from mmaerial.io.configs import dicts_with, find_vedai_datasets
from mmaerial.registry import DATASETS

# These do not say which images a data set holds.
_HOW_IT_IS_READ = ("pipeline", "test_mode", "part", "_scope_", "_delete_")


def data_classes(dataset: dict) -> tuple[str, ...]:
    """The classes of a data set's config, without reading its labels. A mix has its first's."""
    first = next(dicts_with("data_root", dataset), dataset)
    metainfo = DATASETS.build(first | {"lazy_init": True, "pipeline": []}).metainfo
    return tuple(metainfo.get("classes", ()))


def validation_loader(loader: ConfigDict, config: Config) -> ConfigDict:
    """`loader`, where a data set without a `type` takes what it lacks from the training set.

    If it then names the same images, it is their held-out part. So changing the training set's
    folder, classes or fold changes both.
    """
    loader = ConfigDict(copy.deepcopy(loader))
    if "type" not in loader.dataset:
        sources = list(dicts_with("pipeline", config.train_dataloader.dataset))
        # Of a mix, those that hold images out take part.
        sources = [source for source in sources if source.get("part") == "fit"] or sources[:1]
        parts = [_derived(loader.dataset, source) for source in sources]
        loader.dataset = {"type": "ConcatDataset", "datasets": parts} if parts[1:] else parts[0]
    return loader


def refuse_mixed_folds(config: Config) -> None:
    """One fold's test images are another's training images."""
    loaders = [config.get(f"{name}_dataloader") for name in ("train", "test")]
    datasets = find_vedai_datasets(loaders)
    folds = {d.get("fold") for d in datasets if d.get("split") in ("train", "test")}
    if len(folds) > 1:
        raise InputError(f"it would train and test on different folds {folds}: set `fold` alone")


def _derived(own: dict, training: dict) -> dict:
    def images(dataset: dict) -> dict:
        return {key: value for key, value in dataset.items() if key not in _HOW_IT_IS_READ}

    dataset = {**images(training), **own}
    if not str(dataset["type"]).startswith("mmaerial."):
        return dataset
    if images(dataset) != images(training):
        # Another folder may lack a class, and must number the others alike.
        named = dataset["type"] != "mmaerial.OrientedDataset"
        return dataset if named else {"classes": data_classes(training)} | dataset
    if training.get("part") != "fit" and training.get("split") != "fit":
        message = 'Validating on images that are trained on; train on part="fit" to hold them out'
        print_log(message, "current", logging.WARNING)
    return {"part": "val"} | dataset
