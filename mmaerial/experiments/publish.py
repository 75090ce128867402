"""Make trained weights ready to hand on."""

from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.runner import set_random_seed
from numpy.random import permutation

from mmaerial.inference.export import export_classifier, export_detector
from mmaerial.inference.loading import load_model
from mmaerial.inference.quantize import quantize_networks
from mmaerial.io.checkpoints import (
    anchors_of,
    get_terms,
    load_exactly,
    read_checkpoint,
    write_weights,
)
from mmaerial.io.configs import build_model
from mmaerial.io.files import write_file
from mmaerial.registry import DATASETS
from mmaerial.weights import onnx_beside

_CALIBRATION_BATCHES = 24


def publish(
    config: Config, weights: list[Path], out: Path, measured: str | None, int8: bool
) -> None:
    """Write half-precision safetensors to `out` and, with `int8`, the whole 8-bit model beside it.

    Several `weights`, each a further round of training on the one before, are averaged.
    """
    rounds = [read_checkpoint(path) for path in weights]
    state = dict(rounds[0]["state_dict"])
    for name, tensor in state.items():
        if tensor.is_floating_point():
            mean = torch.stack([one["state_dict"][name].float() for one in rounds]).mean(0)
            # Variances can lie below what half precision holds.
            state[name] = mean.half() if tensor.ndim > 1 else mean
    meta: dict = {}
    for key in ("iter", "training_seconds"):
        spent = [one["meta"].get(key) for one in rounds]
        meta[key] = None if None in spent else sum(spent)
    classes = list(rounds[0]["meta"]["dataset_meta"]["classes"])
    meta["terms"] = next(filter(None, (get_terms(one["meta"]) for one in rounds)), None)
    meta["anchors"] = anchors_of(config.model)
    write_weights(out, state, meta | {"dataset_meta": {"classes": classes}, "measured": measured})
    if int8:
        publish_onnx(config, out)


def publish_onnx(config: Config, weights: Path) -> None:
    """Write the whole detector beside its weights, with networks in 8 bits.

    A patch classifier is small, and stays in floats.
    """
    if config.model.type.endswith("PatchClassifier"):
        classifier = build_model(config)
        load_exactly(classifier, read_checkpoint(weights)["state_dict"], weights)
        write_file(onnx_beside(weights), export_classifier(classifier))
        return
    model = load_model(config, weights)
    set_random_seed(0)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    chosen = permutation(max(len(dataset), 8 * _CALIBRATION_BATCHES)) % len(dataset)
    batches = (
        pseudo_collate([dataset[int(i)] for i in chosen[8 * n : 8 * n + 8]])
        for n in range(_CALIBRATION_BATCHES)
    )
    description = model.description.model_copy(update={"int8": True}, deep=True)
    networks = quantize_networks(model.network, batches)
    write_file(onnx_beside(weights), export_detector(model.network, description, networks))
