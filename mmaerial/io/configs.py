"""Find and load config files."""

import copy
import difflib
import glob
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmengine.utils import get_installed_path

from mmaerial.errors import InputError
from mmaerial.io.files import PathLike
from mmaerial.registry import MODELS

_PACKAGE = Path(__file__).parents[1]
_PACKAGED = _PACKAGE / ".mim" / "configs" / "configs"
# A Windows checkout has no symbolic link at the packaged place.
CONFIG_ROOT = _PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parent / "configs"
VEDAI_KEYS = ("fold", "band", "merged")
# MMEngine would pass over these in silence.
_REMOVED_KEYS = ("protocol", "load_parts", "model.morpn", "model.odn")


def find_config(name: PathLike) -> Path:
    """A file, `mmrotate::PATH`, or a packaged config by its name with or without `.py`."""
    scope, _, rest = str(name).rpartition("::")
    root = CONFIG_ROOT
    if scope != "mmaerial" and scope in MODULE2PACKAGE:
        root = Path(get_installed_path(MODULE2PACKAGE[scope]), ".mim", "configs")
    packaged = root / rest.removeprefix("configs/")
    stem = glob.escape(packaged.name.removesuffix(".py"))
    # Only what names no folder of the user's is looked for in our other folders.
    elsewhere = root.glob(f"[!_]*/{stem}.py") if packaged.parent == root else ()
    for path in (Path(name), packaged, Path(f"{packaged}.py"), *elsewhere):
        if path.is_file() and path.suffix in (".py", ".json", ".yaml", ".yml"):
            return path
    raise InputError(f"{name}: no such config file; the packaged ones are in {root}")


def load_config(
    name: PathLike,
    options: dict[str, Any] | None = None,
    protocol: PathLike | None = None,
    own_optimizer: bool = False,
) -> Config:
    """Load a config as `Config.fromfile` does.

    Args:
        options: Dotted keys, as in `--cfg-options`. Those in `VEDAI_KEYS` apply to every VEDAI
            data set.
        protocol: Another config, whose data, schedule and metric replace this one's.
        own_optimizer: With a `protocol`, keep this config's `optim_wrapper` and `custom_hooks`.
    """
    path, options = find_config(name), dict(options or {})
    try:
        config = Config.fromfile(path)
    except (SyntaxError, FileNotFoundError) as error:
        moved = "".join(
            f"; did you mean mmaerial::configs/{other.relative_to(CONFIG_ROOT).as_posix()}?"
            for other in CONFIG_ROOT.glob("[!_]*/*.py")
            if f"/{other.name}" in str(error)
        )
        raise InputError(f"{path}: {error}{moved}") from None
    _refuse_removed_keys(config, path)
    if protocol is not None:
        config = use_protocol(config, load_config(protocol), own_optimizer)
    for key in options:
        _refuse_misspelling(config, key)
    config.merge_from_dict(options)
    _refuse_removed_keys(config, path)
    _share_vedai_keys(config)
    config.setdefault("work_dir", str(Path("work_dirs") / path.stem))
    return config


def use_protocol(config: Config, protocol: Config, own_optimizer: bool = False) -> Config:
    """`protocol` with the model of `config`, and with the settings that belong to that model."""
    own, shared = config.to_dict(), protocol.to_dict()
    model = own["model"] | {"_scope_": own["model"].get("_scope_", own.get("default_scope"))}
    data = shared.get("inference", {})
    scaling = {key: data[key] for key in ("scale", "gsd") if key in data}
    tiling = {key: data[key] for key in ("tile", "overlap") if key in data}
    shared |= {"model": model, "inference": tiling | own.get("inference", {}) | scaling}
    shared["load_from"] = own.get("load_from")
    shared["predecessor"] = own.get("predecessor")
    if own_optimizer and own.get("optim_wrapper"):
        scope = {"_scope_": own.get("default_scope")}
        shared["optim_wrapper"] = own["optim_wrapper"]
        shared["custom_hooks"] = [scope | hook for hook in own.get("custom_hooks") or ()]
    elif shared.get("optim_wrapper"):
        shared["optim_wrapper"]["paramwise_cfg"] = own.get("optim_wrapper", {}).get("paramwise_cfg")
    if (box_type := _trained_box_type(own)) != "rbox":
        convert = {"type": "mmrotate.ConvertBoxType", "box_type_mapping": {"gt_bboxes": box_type}}
        for dataset in dicts_with("pipeline", shared.get("train_dataloader")):
            dataset["pipeline"] = [*dataset["pipeline"][:-1], convert, dataset["pipeline"][-1]]
    del shared["work_dir"]
    return Config(shared, filename=config.filename)


def dicts_with(key: str, node: Any) -> Iterator[dict]:
    """Every dict at any depth of a config that has `key`."""
    if isinstance(node, dict):
        yield from [node] if key in node else []
        node = list(node.values())
    for child in node if isinstance(node, list | tuple) else ():
        yield from dicts_with(key, child)


def set_num_classes(model: dict, count: int) -> None:
    """In every head of a model's config but the RPN's, which knows only objects."""
    for head in dicts_with("num_classes", {k: v for k, v in model.items() if k != "rpn_head"}):
        head["num_classes"] = count


def build_model(config: Config, classes: Sequence[str] = ()) -> Any:
    """The config's model, with heads for `classes` if any are given."""
    model = copy.deepcopy(config.model)
    if classes:
        set_num_classes(model, len(classes))
    with DefaultScope.overwrite_default_scope(config.get("default_scope") or "mmaerial"):
        return revert_sync_batchnorm(MODELS.build(model))


def _trained_box_type(config: dict) -> str:
    """Some of MMRotate's detectors learn from corners, or from upright boxes."""
    steps = list(dicts_with("box_type", config.get("train_dataloader")))
    if not any(step.get("box_type") == "qbox" for step in steps):
        return "rbox"
    conversions = dicts_with("box_type_mapping", config["train_dataloader"])
    return ["qbox", *(step["box_type_mapping"]["gt_bboxes"] for step in conversions)][-1]


def find_vedai_datasets(node: Any) -> list[dict]:
    """The configs of `VEDAIDataset` at any depth of `node`."""
    return [d for d in dicts_with("type", node) if str(d["type"]).endswith("VEDAIDataset")]


def _share_vedai_keys(config: Config) -> None:
    """Move the top-level `VEDAI_KEYS` into every VEDAI data set."""
    datasets = find_vedai_datasets(dict(config))
    for key in VEDAI_KEYS:
        if (value := config.pop(key, None)) is not None:
            if not datasets:
                raise InputError(f"{config.filename}: `{key}` is set, but no data set is VEDAI")
            for dataset in datasets:
                dataset[key] = value
    inherit_vedai_keys(config)


def inherit_vedai_keys(config: Config) -> None:
    """A VEDAI test set takes `band`, `merged` and `classes` from training, unless it sets them."""
    training = find_vedai_datasets(config.get("train_dataloader"))
    test = find_vedai_datasets(config.get("test_dataloader"))
    for source, target in product(training[:1], test):
        for key in source.keys() & {"band", "merged", "classes"}:
            target.setdefault(key, source[key])


def _refuse_removed_keys(config: Config, path: Path) -> None:
    for key in _REMOVED_KEYS:
        section, _, name = key.rpartition(".")
        if name in ((config.get(section) or {}) if section else config):
            raise InputError(f"{path}: the key `{key}` is gone; CHANGELOG.md names its successor")


def _refuse_misspelling(config: Config, key: str) -> None:
    """Other packages' models pass over a key of `train_cfg` or `test_cfg` that they do not know."""
    if not key.startswith(("model.train_cfg.", "model.test_cfg.")):
        return
    node: Any = config.get("model")
    if str(node.get("type")).startswith("mmaerial."):
        return
    for name in key.split(".")[1:]:
        if isinstance(node, dict) and name not in node:
            if close := difflib.get_close_matches(name, list(node), 1, 0.8):
                raise InputError(f"the config has no {key}; did you mean {close[0]}?")
            return
        node = node[name] if isinstance(node, dict) else None
