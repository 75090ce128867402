"""Weights on disk. Loading never runs code from the file, and a mismatch is an error."""

import json
import pickle
from pathlib import Path
from typing import Any

import torch
from mmengine.runner.checkpoint import get_torch_safe_globals
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from mmaerial.errors import InputError
from mmaerial.io.files import PathLike, write_file
from mmaerial.io.migration import rename_weights

FORMAT_VERSION = 2
_NON_COMMERCIAL = "Non-commercial use only."


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """A `.safetensors` or `.pth` file in MMEngine's form: `state_dict`, `meta` and maybe more."""
    checkpoint = _read(Path(path).expanduser())
    state = {key.removeprefix("module."): value for key, value in checkpoint["state_dict"].items()}
    rename_weights(state)
    # On resuming, MMEngine would run this text as Python.
    checkpoint["meta"].pop("config", None)
    return checkpoint | {"state_dict": state}


def classes_of(checkpoint: dict[str, Any]) -> tuple[str, ...]:
    """The class names, also where MMRotate's older releases put them. Empty if it has none."""
    meta = checkpoint["meta"]
    described = {key.lower(): value for key, value in (meta.get("dataset_meta") or meta).items()}
    classes = described.get("classes") or meta.get("CLASSES") or ()
    return (classes,) if isinstance(classes, str) else tuple(classes)


def get_terms(meta: dict[str, Any]) -> str | None:
    """The restriction on the use of weights. Weights that are trained from them inherit it."""
    is_restricted = "non-commercial" in (meta.get("measured") or "").casefold()
    return meta.get("terms") or (_NON_COMMERCIAL if is_restricted else None)


def get_disclaimer(meta: dict[str, Any]) -> str | None:
    """What each result repeats about the weights: what was measured, and any inherited terms."""
    measured, terms = meta.get("measured") or "", meta.get("terms") or ""
    return (measured if terms in measured else f"{measured} {terms}".strip()) or None


def anchors_of(model: dict) -> str | None:
    """A model config's anchors as text. Weights fit other anchors of the same number, wrongly."""
    generator = (model.get("rpn_head") or {}).get("anchor_generator")
    return json.dumps(generator, sort_keys=True) if generator else None


def check_anchors(checkpoint: dict[str, Any], model: dict, source: PathLike) -> None:
    if (anchors := checkpoint["meta"].get("anchors")) not in (None, anchors_of(model)):
        raise InputError(f"{source} does not match the config: it was trained with {anchors}")


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                meta = json.loads((file.metadata() or {}).get("mmaerial", "{}"))
                if meta.get("version", FORMAT_VERSION) > FORMAT_VERSION:
                    raise InputError(f"{path}: written by a newer mmaerial; upgrade to read it")
                return {"state_dict": {k: file.get_tensor(k) for k in file.keys()}, "meta": meta}  # noqa: SIM118
        with torch.serialization.safe_globals(get_torch_safe_globals()):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path}: refused: it is not a plain checkpoint, and loading it could run code"
        ) from None
    except (SafetensorError, RuntimeError, EOFError, OSError, ValueError, KeyError) as error:
        raise InputError(f"{path}: damaged, or not a weights file ({error})") from None
    if not isinstance(checkpoint, dict):
        raise InputError(f"{path}: not a weights file")
    return {"meta": {}} | (checkpoint if "state_dict" in checkpoint else {"state_dict": checkpoint})


def load_exactly(model: nn.Module, state: dict[str, Tensor], source: PathLike) -> None:
    try:
        missing, unexpected = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        detail = str(error).splitlines()[1].strip()
        raise InputError(f"{source} does not match the config: {detail}") from None
    if missing or unexpected:
        raise InputError(
            f"{source} does not match the config: {len(missing)} weights are missing "
            f"{missing[:2]} and {len(unexpected)} have no place {unexpected[:2]}"
        )


def write_weights(path: Path, state: dict[str, Tensor], meta: dict[str, Any]) -> None:
    # Copies, since safetensors refuses layers that share their weights.
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()}
    write_file(path, save(tensors, {"mmaerial": json.dumps(meta | {"version": FORMAT_VERSION})}))
