"""From a config and weights to a torch detector, or to its ONNX form."""

import os
from contextlib import suppress
from pathlib import Path

import torch
from mmengine.config import Config
from platformdirs import user_cache_path

import mmaerial
from mmaerial.errors import InputError
from mmaerial.inference.onnx_detector import OnnxDetector
from mmaerial.inference.settings import Description, Settings
from mmaerial.inference.torch_detector import TorchDetector
from mmaerial.io.checkpoints import (
    check_anchors,
    classes_of,
    get_disclaimer,
    load_exactly,
    read_checkpoint,
)
from mmaerial.io.configs import build_model, load_config
from mmaerial.io.files import PathLike, file_sha256, write_file
from mmaerial.io.predecessors import config_for
from mmaerial.io.store import fingerprint
from mmaerial.structures.records import ModelRecord
from mmaerial.weights import DETECTOR_CONFIGS, find_weights, onnx_beside


class LoadedModel(TorchDetector):
    def __init__(self, network: torch.nn.Module, description: Description, weights: Path) -> None:
        super().__init__(network, description)
        self.weights = weights

    def export(self, int8: bool) -> bytes:
        """Its ONNX file. 8-bit networks are used only if published beside these very weights."""
        from mmaerial.inference.export import export_detector, networks_of

        published = self._published() if int8 else None
        networks = networks_of(onnx_beside(self.weights)) if published else {}
        description = self.description.model_copy(update={"int8": bool(networks)})
        return export_detector(self.network, description, networks)

    def on_onnx(self, int8: bool) -> OnnxDetector:
        """The published file if it is of this config too, or else an export, which is cached."""
        published = self._published() if int8 else None
        wanted = self.description.architecture, self.settings
        if published and (published.description.architecture, published.settings) == wanted:
            published.record = self.record
            return published
        versions = mmaerial.__version__, torch.__version__
        key = fingerprint(self.fingerprint, published and published.fingerprint, versions)
        path = user_cache_path("mmaerial") / f"{key}.onnx"
        content = path.read_bytes() if os.path.isfile(path) else b""
        if not content:
            content = self.export(int8)
            with suppress(InputError):  # without a cache, the next start is just slower
                write_file(path, content)
        return OnnxDetector(path, content)

    def _published(self) -> OnnxDetector | None:
        if not onnx_beside(self.weights).is_file():
            return None
        published = OnnxDetector(onnx_beside(self.weights))
        is_own = published.record.sha256 == self.record.sha256
        return published if is_own and published.description.int8 else None


def load_model(model: PathLike | Config, weights: PathLike | None = None) -> LoadedModel:
    """`model` is a config or a shipped model's name, which needs no `weights`."""
    shipped = None if isinstance(model, Config) else DETECTOR_CONFIGS.get(str(model))
    try:
        config = model if isinstance(model, Config) else load_config(shipped or model)
    except InputError as error:
        raise InputError(f"{error}; the shipped models are {list(DETECTOR_CONFIGS)}") from None
    if weights is None and not shipped:
        raise InputError(f"{_name(config)} is a config: give its trained weights too (--weights)")
    path = find_weights(str(weights or model)).expanduser()
    checkpoint = read_checkpoint(path)
    config, classes = config_for(config, checkpoint, shipped and str(model)), classes_of(checkpoint)
    if not classes:
        raise InputError(f"{path}: does not name its classes")
    check_anchors(checkpoint, config.model, path)
    network = build_model(config, classes)
    load_exactly(network, checkpoint["state_dict"], path)
    settings = Settings.of(config)
    record = ModelRecord(
        name=_name(config) if weights else str(model),
        sha256=file_sha256(path),
        measured=get_disclaimer(checkpoint["meta"]),
        strong_score=settings.strong_score,
    )
    architecture = fingerprint(config.model.to_dict())
    description = Description(
        classes=classes, settings=settings, record=record, architecture=architecture
    )
    return LoadedModel(network.eval(), description, path)


def _name(config: Config) -> str:
    return Path(config.filename or "config").stem
