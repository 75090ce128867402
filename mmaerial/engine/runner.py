"""MMEngine's runner, with safe checkpoints, a quiet screen and distributed training on CPUs."""

import copy
import logging
import os
import uuid
from pathlib import Path
from typing import Any, Self
from urllib.error import URLError

import torch
from mmengine.config import Config
from mmengine.dist import get_world_size, master_only
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.registry import DefaultScope
from mmengine.runner import Runner
from torch import nn
from torch.utils.data import DataLoader

from mmaerial.engine.cpu_support import adapt_model_to_cpu
from mmaerial.engine.data_loading import collate_packed, fill_image_caches
from mmaerial.engine.data_settings import data_classes, refuse_mixed_folds
from mmaerial.engine.fine_tuning import find_saved_classes, match_class_layers
from mmaerial.engine.resuming import replay_schedulers, restore_optimizer
from mmaerial.engine.training_hooks import WeightsHook
from mmaerial.engine.wrappers import bare_model
from mmaerial.errors import InputError
from mmaerial.io.checkpoints import classes_of, load_exactly, read_checkpoint
from mmaerial.io.configs import dicts_with, inherit_vedai_keys, set_num_classes
from mmaerial.io.files import remove_unfinished, replacing
from mmaerial.registry import RUNNERS
from mmaerial.weights import find_weights

_MOST_WORKERS = 8
# The log file still gets them.
_NOT_ON_SCREEN = (
    *("\n" + "-" * 60, "Config:", "Hooks will be", "paramwise_options", "Distributed training is"),
    *('"FileClient"', '"HardDiskBackend"', "Exp name:", "Iter(val) [", "Iter(test) ["),
)


def _is_for_the_screen(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    is_result = message.startswith("Iter(") and "eta:" not in message
    return is_result or not (message.startswith(_NOT_ON_SCREEN) or "is skipped since" in message)


@RUNNERS.register_module()
class AerialRunner(Runner):
    """Heads follow the training set's classes. A checkpoint never runs code, and must fit."""

    @classmethod
    def from_cfg(cls, cfg: Config) -> Self:
        cfg = copy.deepcopy(cfg)
        refuse_mixed_folds(cfg)
        inherit_vedai_keys(cfg)
        if cfg.get("amp") and cfg.get("optim_wrapper") and torch.cuda.is_available():
            cfg.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
        if not torch.cuda.is_available():
            adapt_model_to_cpu(cfg.model)
        if cfg.get("train_dataloader"):
            with DefaultScope.overwrite_default_scope(cfg.get("default_scope")):
                classes = data_classes(cfg.train_dataloader.dataset)
            if classes:
                set_num_classes(cfg.model, len(classes))
        return super().from_cfg(cfg)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        logger.handlers[0].addFilter(_is_for_the_screen)
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Any:
        """MMEngine keeps one for each name, so a second run would log into the first's folder."""
        if isinstance(visualizer, dict):
            visualizer = {**visualizer, "name": uuid.uuid4().hex}
        return super().build_visualizer(visualizer)

    @staticmethod
    def build_dataloader(dataloader: Any, *args: Any, **kwargs: Any) -> DataLoader:
        """Beside a GPU the cores are free to load, unless the config says how many may."""
        if isinstance(dataloader, dict) and torch.cuda.is_available():
            ranks = int(os.getenv("LOCAL_WORLD_SIZE", get_world_size()))
            workers = min(_MOST_WORKERS, (os.process_cpu_count() or 1) // ranks)
            dataloader = {"num_workers": workers, **dataloader}
        if isinstance(dataloader, dict) and dataloader.get("num_workers"):
            dataloader = {"collate_fn": collate_packed, **dataloader}
        loader = Runner.build_dataloader(dataloader, *args, **kwargs)
        if loader.num_workers:
            fill_image_caches(loader.dataset)
        return loader

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and not torch.cuda.is_available():
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(
                module=model, broadcast_buffers=False, find_unused_parameters=unused
            )
        return super().wrap_model(model_wrapper_cfg, model)

    def train(self) -> nn.Module:
        remove_unfinished(Path(self.work_dir))  # Half a checkpoint can be a gigabyte.
        if not any(isinstance(hook, WeightsHook) for hook in self.hooks):
            self.register_hook(WeightsHook())
        return super().train()

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint = read_checkpoint(find_weights(filename))
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        state = checkpoint["state_dict"]
        load_exactly(bare_model(self), state | self._match_class_layers(checkpoint), filename)
        self._has_loaded = True
        self.logger.info(f"Loaded {len(state)} tensors from {filename}")
        self._loaded = checkpoint if self._resume else None
        return checkpoint

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        if find_weights(filename).suffix == ".safetensors":
            raise InputError(f"{filename}: holds weights only; resume from a .pth checkpoint")
        self._resume = True
        super().resume(filename, resume_optimizer=False, resume_param_scheduler=False)
        if self._loaded and "optimizer" in self._loaded:
            self.optim_wrapper: Any = self.build_optim_wrapper(self.optim_wrapper)
            restore_optimizer(self.optim_wrapper, bare_model(self), self._loaded)
        self._loaded = None
        replay_schedulers(self.param_schedulers or (), self.iter, self.epoch)

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        with replacing(Path(out_dir, filename)) as temporary:
            super().save_checkpoint(out_dir, temporary.name, *args, **kwargs)

    def _init_model_weights(self) -> None:
        if self._load_from is None:
            self._refuse_untrained_frozen_parts()
        else:
            # Loading replaces them, so fine-tuning and resuming download no ImageNet weights.
            for module in bare_model(self).modules():
                if getattr(module, "pretrained", None):
                    module.pretrained = None  # type: ignore[assignment]
                if _is_pretrained(getattr(module, "init_cfg", None)):
                    module.init_cfg = None  # type: ignore[assignment]
        try:
            super()._init_model_weights()
        except URLError as error:
            sources = [step["checkpoint"] for step in dicts_with("checkpoint", self.cfg.model)]
            raise InputError(
                f"the pretrained weights {sources} could not be downloaded ({error.reason}); "
                "set the `checkpoint` of that init_cfg to a local file"
            ) from None

    def _refuse_untrained_frozen_parts(self) -> None:
        model = bare_model(self)
        for name in sorted(getattr(model, "frozen", ())):
            if not _is_pretrained([model.init_cfg, getattr(model, name).init_cfg]):
                raise InputError(
                    f"{name} is frozen and would stay untrained: set load_from, "
                    'or an init_cfg of type "Pretrained"'
                )

    def _match_class_layers(self, checkpoint: dict[str, Any]) -> dict[str, torch.Tensor]:
        if self._resume or self._train_loop is None or isinstance(self._train_loop, dict):
            return {}
        classes = classes_of(checkpoint), self.train_dataloader.dataset.metainfo["classes"]
        replaced = match_class_layers(bare_model(self), checkpoint["state_dict"], *classes)
        if replaced:
            sources = find_saved_classes(*classes)
            new = [name for name, index in zip(classes[1], sources, strict=True) if index is None]
            self.logger.info(f"Classes are matched to {classes[0]} by name. Untrained ones: {new}")
        return replaced


def _is_pretrained(init_cfg: Any) -> bool:
    return any(step["type"] == "Pretrained" for step in dicts_with("type", init_cfg))
