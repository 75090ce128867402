"""Released weights, given to a name or a config that has since moved on to another model."""

import copy
from typing import Any

from mmengine.config import Config

from mmaerial.io.configs import load_config

_TODAYS_PEOPLE_MODEL = "_base_/models/rfccd_dino"
_FIRST_PEOPLE_KEYS = "classifier.branches."
_NUM_SOFTMAX_LOGITS = 2 * 72


def config_for(config: Config, checkpoint: dict[str, Any], shipped: str | None = None) -> Config:
    """`config`, or the one that fits such weights. `shipped` is the name that stood for it.

    A config of people gets the model and thresholds of its `predecessor`, which holds the arguments
    of `load_config`. What a user's config changes in the `inference` section stays.
    """
    # Only by name: a config may train from such weights with other anchors.
    if shipped == "vehicles" and checkpoint["meta"].get("version") == 1:
        return load_config("morpn_vehicles_oirds")
    scores = checkpoint["state_dict"].get("rpn_head.pred_score.bias", ())
    if config.get("predecessor") and len(scores) == _NUM_SOFTMAX_LOGITS:
        return _restore_whole_image_model(config)
    is_first_kind = any(key.startswith(_FIRST_PEOPLE_KEYS) for key in checkpoint["state_dict"])
    classifier = config.get("model", {}).get("classifier") or {}
    if not is_first_kind or not config.get("predecessor") or "patch" in classifier:
        return config
    first, defaults = load_config(**config.predecessor), load_config(_TODAYS_PEOPLE_MODEL).inference
    own = {key: value for key, value in config.inference.items() if value != defaults.get(key)}
    config = copy.deepcopy(config)
    config.model, config.inference = first.model, {**first.inference, **own}
    return config


def _restore_whole_image_model(config: Config) -> Config:
    """For VGG-16 weights with a softmax MORPN, which were trained on whole VEDAI images."""
    config, earlier = copy.deepcopy(config), load_config(**config.predecessor)
    model = config.model
    if not model.rpn_head.loss_cls.get("use_sigmoid"):
        return config
    model.rpn_head.loss_cls = earlier.model.rpn_head.loss_cls
    model.train_cfg.rpn = earlier.model.train_cfg.rpn
    model.roi_head.bbox_head.bbox_coder = earlier.model.roi_head.bbox_head.bbox_coder
    model.roi_head.bbox_roi_extractor.margin = 0
    model.test_cfg, config.inference = earlier.model.test_cfg, earlier.inference
    for name in ("val_dataloader", "test_dataloader"):
        config[name].dataset.pipeline = earlier.test_dataloader.dataset.pipeline
    return config
