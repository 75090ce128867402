from copy import deepcopy

import pytest
import torch
import yaml
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.optim import build_optim_wrapper

from mmaerial.engine.data_settings import validation_loader
from mmaerial.engine.runner import AerialRunner
from mmaerial.errors import InputError
from mmaerial.io.configs import CONFIG_ROOT, build_model, dicts_with, load_config
from mmaerial.registry import DATASETS, SEQUENCE
from tests.helpers import ROOT, tiny_config

CONFIGS = sorted(
    str(p.relative_to(CONFIG_ROOT)) for p in CONFIG_ROOT.rglob("*.py") if "_base_" not in p.parts
)
BASELINES = [name for name in CONFIGS if name.startswith("baselines")]


@pytest.mark.parametrize("name", CONFIGS)
def test_each_config_builds(name):
    config = load_config(name)
    if "model" not in config:
        assert callable(SEQUENCE.build(config.sequence_filter).rule)
        return
    with torch.device("meta" if "vgg" in name else "cpu"):
        assert list(build_model(config).parameters())
    assert config.val_cfg and config.val_evaluator and config.val_dataloader.dataset.pipeline
    found = [dataset["pipeline"] for dataset in dicts_with("pipeline", config.to_dict())]
    assert found and all(Compose(pipeline).transforms for pipeline in found)


def test_the_model_index_names_real_files():
    (imported,) = yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]
    index = yaml.safe_load((ROOT / imported).read_text())
    files = [
        model[key] for model in index["Models"] for key in ("Config", "Weights") if key in model
    ]
    assert len(files) > 4 and all((ROOT / file).is_file() for file in files)


def test_the_model_index_gives_the_benchmarks_figures():
    rows = (ROOT / "docs/benchmarks.md").read_text().splitlines()
    row_of = {
        "vehicles": "`vehicles` |",
        "vehicles-dota": "`vehicles-dota` |",
        "thermal": "All 579",
    }
    models = yaml.safe_load((ROOT / "configs/metafile.yml").read_text())["Models"]
    results = {model["Name"]: model["Results"][0] for model in models if "Results" in model}
    assert results.keys() == row_of.keys()
    for name, result in results.items():
        row = next(row for row in rows if row.startswith(f"| {row_of[name]}"))
        assert " | ".join(map(str, result["Metrics"].values())) in row


def test_the_owners_spelling_is_the_papers_config():
    spelt, paper = (
        load_config(n, {"work_dir": "."}) for n in ("morpn_vggl16_vedai", "morpn_vgg16_vedai")
    )
    assert spelt.to_dict() == paper.to_dict()


def test_a_users_config_inherits_ours(tmp_path):
    (tmp_path / "mine.py").write_text(
        '_base_ = "mmaerial::configs/morpn_light_custom.py"\n'
        "model = dict(roi_head=dict(bbox_head=dict(num_classes=3)))\n"
    )
    assert (
        build_model(load_config(tmp_path / "mine.py")).roi_head.bbox_head.fc_cls.out_features == 4
    )


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_takes_a_step_and_predicts(name, scenes, tmp_path):
    data = tiny_config(scenes, tmp_path, 1).train_dataloader.dataset
    assert_takes_a_step_and_predicts(narrowed(load_config(name)), DATASETS.build(data))


@pytest.mark.parametrize("data", ["oirds", "vedai"])
@pytest.mark.parametrize("name", ["baselines/oriented_rcnn", "baselines/yolov3"])
def test_baselines_take_a_step_on_real_data(name, data, real_data):
    protocol = {"oirds": "morpn_crops_clutter_oirds", "vedai": "morpn_vgg16_vedai"}[data]
    config = narrowed(load_config(name, protocol=protocol))
    settings = config.train_dataloader.dataset | {"data_root": str(real_data(data))}
    assert_takes_a_step_and_predicts(config, DATASETS.build(settings))


def narrowed(config):
    """VGG's 4,096 units would take most of the suite's time."""
    for head in dicts_with("fc_channels", config.model):
        head["fc_channels"] = (16, 16)
    for head in dicts_with("fc_out_channels", config.model):
        head["fc_out_channels"] = 16
    return config


def assert_takes_a_step_and_predicts(config, dataset):
    model = build_model(config)
    for module in model.modules():
        module.pretrained = None
    model.init_weights()
    batch = model.data_preprocessor(pseudo_collate([dataset[0], dataset[1]]), True)
    if type(model).__name__ != "MORPNDetector":  # mmcv's RoI layers misread any other memory layout
        assert all(level.is_contiguous() for level in model.extract_feat(batch["inputs"]))
    loss, _ = model.parse_losses(model(**batch, mode="loss"))
    loss.backward()
    build_optim_wrapper(model, config.optim_wrapper).step()
    assert 0 < loss < float("inf")
    assert all(p.grad is not None for p in model.parameters() if p.requires_grad)
    with torch.no_grad():
        (sample,) = model.eval().test_step(pseudo_collate([dataset[0]]))
    assert sample.pred_instances.bboxes.shape[1] in (4, 5)
    return model


@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        ("oriented_rcnn_morpn_head", "roi_head", "rpn_head"),
        ("oriented_rcnn_moroi", "rpn_head", "roi_head.bbox_roi_extractor"),
        ("morpn_light_oriented_rpn_oirds", "rpn_head", "roi_head"),
    ],
)
def test_our_parts_and_mmrotates_learn_together(name, theirs, ours, scenes, tmp_path):
    data = tiny_config(scenes, tmp_path, 1).train_dataloader.dataset
    config, dataset = load_config(name), DATASETS.build(data)
    model = assert_takes_a_step_and_predicts(config, dataset).train()
    packages = [type(model.get_submodule(part)).__module__ for part in (theirs, ours)]
    assert [package.startswith("mmaerial") for package in packages] == [False, True]
    wrapper, samples = build_optim_wrapper(model, config.optim_wrapper), [dataset[0], dataset[1]]
    steps = [model.train_step(pseudo_collate(deepcopy(samples)), wrapper) for _ in range(12)]
    first, last = ([step[key].item() for key in ("loss", "loss_rpn_cls")] for step in steps[::11])
    assert last[0] < first[0] and last[1] < 0.9 * first[1]


def test_a_baselines_child_keeps_its_own_settings(tmp_path):
    (tmp_path / "mine.py").write_text(
        '_base_ = "mmaerial::configs/baselines/oriented_rcnn.py"\n'
        'train_dataloader = dict(dataset=dict(data_root="mine"))\n'
        "optim_wrapper = dict(optimizer=dict(lr=0.123))\n"
        'train_cfg, load_from = dict(max_iters=7), "start.pth"\n'
    )
    for config in (load_config(tmp_path / "mine.py"), Config.fromfile(tmp_path / "mine.py")):
        data = config.train_dataloader.dataset
        assert (data.type, data.data_root) == ("mmaerial.OIRDSDataset", "mine")
        assert (config.optim_wrapper.optimizer.lr, config.train_cfg.max_iters) == (0.123, 7)
        assert config.load_from == "start.pth"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('protocol = "morpn_light_oirds"', "`protocol` is gone"),
        ("model = dict(odn=dict(head=dict(num_classes=2)))", "`model.odn` is gone"),
        ('_base_ = "mmaerial::configs/morpn_crops_oirds.py"', "configs/shipped/morpn_crops_oirds"),
    ],
)
def test_a_config_of_the_first_release_is_told_what_changed(text, message, tmp_path):
    (tmp_path / "old.py").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "old.py")


def test_a_misspelt_option_of_a_baseline_is_refused():
    with pytest.raises(InputError, match="did you mean score_thr"):
        load_config("oriented_rcnn", {"model.test_cfg.rcnn.score_th": 0.1})


def test_one_fold_key_moves_training_validation_and_test():
    config = load_config("morpn_vgg16_vedai", {"fold": 3})
    validation = validation_loader(config.val_dataloader, config).dataset
    datasets = config.train_dataloader.dataset, validation, config.test_dataloader.dataset
    assert [(d.fold, d.split, d.get("part")) for d in datasets] == [
        (3, "train", "fit"),
        (3, "train", "val"),
        (3, "test", None),
    ]
    config.test_dataloader.dataset.fold = 4
    with pytest.raises(InputError, match="different folds"):
        AerialRunner.from_cfg(config)


@pytest.mark.parametrize("prefix", ["", "train_dataloader.dataset."])
def test_band_and_merged_apply_to_every_split(prefix):
    config = load_config("morpn_vgg16_vedai", {f"{prefix}band": "ir", f"{prefix}merged": False})
    validation = validation_loader(config.val_dataloader, config).dataset
    datasets = config.train_dataloader.dataset, validation, config.test_dataloader.dataset
    assert [(dataset.band, dataset.merged) for dataset in datasets] == [("ir", False)] * 3


def test_a_baseline_can_keep_its_optimizer_and_hooks():
    name = "mmrotate::rotated_rtmdet/rotated_rtmdet_tiny-3x-dota.py"
    shared, own = (load_config(name, None, "morpn_light_oirds", keep) for keep in (False, True))
    assert (shared.optim_wrapper.optimizer.lr, own.optim_wrapper.optimizer.lr) == (1e-3, 2.5e-4)
    assert "EMAHook" in [hook.type for hook in own.custom_hooks] and "custom_hooks" not in shared
    assert own.train_dataloader == shared.train_dataloader


@pytest.mark.parametrize(
    "name",
    [
        "rotated_fcos/rotated-fcos-le90_r50_fpn_1x_dota.py",
        "gliding_vertex/gliding-vertex-qbox_r50_fpn_1x_dota.py",
    ],
)
def test_a_config_of_mmrotate_takes_our_data_and_its_classes(name, scenes, tmp_path):
    tiny_config(scenes, tmp_path, 1).dump(str(tmp_path / "protocol.py"))
    small = {"model.backbone.depth": 18, "model.neck.in_channels": [64, 128, 256, 512]}
    config = load_config(f"mmrotate::{name}", small, tmp_path / "protocol.py")
    model, dataset = build_model(config, ["car"]), DATASETS.build(config.train_dataloader.dataset)
    heads = [m.num_classes for m in model.modules() if hasattr(m, "num_classes")]
    assert set(heads) == {1}
    assert dataset[0]["data_samples"].gt_instances.bboxes.shape[1] == (8 if "qbox" in name else 5)
