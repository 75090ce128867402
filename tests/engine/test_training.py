import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from mmengine.runner import Runner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmaerial import AerialInferencer
from mmaerial.engine.jobs import evaluate, train
from mmaerial.engine.runner import AerialRunner
from mmaerial.errors import InputError
from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.io.configs import load_config
from mmaerial.weights import find_weights
from tests.helpers import run_python, tiny_config, torchrun


def test_the_model_learns_and_two_processes_score_it_as_one_does(trained, tmp_path):
    result = run_python(
        "tools/test.py", *trained, "--work-dir", tmp_path / "one", "--show-dir", tmp_path / "show"
    )
    assert result.returncode == 0, result.stderr
    assert "OneDL" not in result.stdout and "Line NMS" not in result.stdout
    torchrun("tools/test.py", *trained, "--work-dir", tmp_path / "two", "--launcher", "pytorch")
    one, two = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("one", "two")
    )
    assert one["oriented/AP50"] > 80 and two == pytest.approx(one, abs=1e-3)
    assert len(list((tmp_path / "show").glob("*.jpg"))) == 7


def test_two_nodes_train_as_one_process_that_takes_their_batches_in_turn(scenes, tmp_path):
    def without_chance(name, steps, **options):
        config = tiny_config(scenes, tmp_path / name, steps, **{"train_dataloader.batch_size": 1})
        del config.train_dataloader.dataset.pipeline[2]
        config.model.roi_head.gt_jitter, config.model.train_cfg.rcnn.sampler.num = 0, 1000
        config.param_scheduler = config.val_cfg = config.val_dataloader = config.val_evaluator = (
            None
        )
        config.optim_wrapper = {"optimizer": {"type": "SGD", "lr": 1e-3}, **options}
        config.model.backbone.cpu_bfloat16 = False
        return config

    def parameters(weights):
        state = read_checkpoint(weights)["state_dict"]
        return torch.cat([v.flatten() for k, v in state.items() if k.endswith(("weight", "bias"))])

    without_chance("two", 2).dump(str(tmp_path / "c.py"))
    torchrun("tools/train.py", tmp_path / "c.py")
    two = parameters(tmp_path / "two" / "weights.safetensors")
    one, shorter = (
        parameters(train(without_chance(f"one{steps}", steps, accumulative_counts=2)))
        for steps in (4, 2)
    )
    assert (two - one).norm() < 0.02 * (one - shorter).norm()


def test_resuming_keeps_the_optimiser_and_the_step(scenes, tmp_path):
    train(tiny_config(scenes, tmp_path, 2))
    (tmp_path / "last_checkpoint").write_text("")  # as after a kill while it was written
    train(tiny_config(scenes, tmp_path, 3, **{"default_hooks.checkpoint.interval": 1}), resume=True)
    assert not (tmp_path / "iter_1.pth").exists()
    assert read_checkpoint(tmp_path / "iter_3.pth")["optimizer"]["state"][0]["step"] == 3


def test_a_run_goes_on_under_another_kind_of_optimiser(scenes, tmp_path):
    first = tiny_config(scenes, tmp_path, 2)
    first.optim_wrapper = {"optimizer": {"type": "SGD", "lr": 1e-3, "momentum": 0.9}}
    train(first)
    train(tiny_config(scenes, tmp_path, 3), resume=True)
    assert read_checkpoint(tmp_path / "iter_3.pth")["optimizer"]["state"][0]["step"] == 1


def test_a_longer_run_follows_its_new_schedule_and_runs_no_code(scenes, tmp_path):
    def rate_after(name, steps, **options):
        config = tiny_config(scenes, tmp_path / name, steps, **{"train_dataloader.batch_size": 1})
        config.param_scheduler = config.param_scheduler[1:]
        config.val_cfg = config.val_dataloader = config.val_evaluator = None
        config.default_hooks.checkpoint.update(interval=1, max_keep_ckpts=9)
        train(config, **options)
        saved = read_checkpoint(tmp_path / name / f"iter_{min(steps, 4)}.pth")
        return saved["optimizer"]["param_groups"][0]["lr"]

    rate_after("resumed", 2)
    saved = read_checkpoint(tmp_path / "resumed" / "iter_2.pth")
    saved["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    torch.save(saved, tmp_path / "resumed" / "iter_2.pth")
    assert rate_after("resumed", 6, resume=True) == pytest.approx(rate_after("straight", 6))
    assert not (tmp_path / "ran").exists()


def test_training_validates_on_held_out_images_and_keeps_the_best(trained):
    folder = trained[1].parent
    log = min(folder.glob("*/vis_data/scalars.json"))
    assert json.loads(log.read_text().splitlines()[-1])["oriented/AP50"] > 70
    assert len(list(folder.glob("best_oriented_AP50_*.pth"))) == 1
    assert (folder / "loss.png").exists()
    runner = AerialRunner.from_cfg(load_config(trained[0], {"work_dir": str(folder / "again")}))
    fit, val = (
        {loader.dataset.get_data_info(i)["img_path"] for i in range(len(loader.dataset))}
        for loader in (runner.train_dataloader, runner.val_dataloader)
    )
    assert val and not fit & val and len(fit | val) == 30


def test_the_weights_of_a_run_with_ema_are_the_averaged_ones(scenes, tmp_path):
    config = tiny_config(scenes, tmp_path, 2, custom_hooks=[{"type": "EMAHook", "momentum": 0.5}])
    key = "roi_head.bbox_head.fc_cls.weight"
    weights, saved = read_checkpoint(train(config)), read_checkpoint(tmp_path / "iter_2.pth")
    # EMAHook saves the average as `state_dict`, and the trained weights as `ema_state_dict`.
    assert torch.equal(weights["state_dict"][key], saved["state_dict"][key])
    assert not torch.equal(weights["state_dict"][key], saved["ema_state_dict"][f"module.{key}"])


def test_one_line_adds_tensorboard(scenes, tmp_path):
    options = {"visualizer.vis_backends": [{"type": "TensorboardVisBackend"}]}
    options["default_hooks.logger.interval"] = 1
    train(tiny_config(scenes, tmp_path, 1, **options))
    (events,) = tmp_path.glob("*/vis_data/events.*")
    assert {"loss_rpn_cls", "oriented/AP50"} <= set(
        EventAccumulator(str(events)).Reload().Tags()["scalars"]
    )


def three_classes(scenes, folder):
    shutil.copytree(scenes / "test", folder)
    for index, path in enumerate(sorted(folder.glob("labelTxt/*"))):
        path.write_text(path.read_text().replace("vehicle", ("bus", "car", "van")[index % 3]))
    roots = {f"{part}_dataloader.dataset.data_root": str(folder) for part in ("train", "test")}
    return roots | {"work_dir": str(folder / ".run"), "train_cfg.max_iters": 1}


def test_the_shipped_model_is_tuned_on_three_classes(scenes, tmp_path, capfd):
    config = load_config("morpn_finetune", three_classes(scenes, tmp_path / "data"))
    before, after = (read_checkpoint(path) for path in (find_weights("vehicles"), train(config)))
    assert after["meta"]["dataset_meta"]["classes"] == ["bus", "car", "van"]
    assert after["state_dict"]["roi_head.bbox_head.fc_cls.bias"].shape == (4,)
    kept = [state["state_dict"]["roi_head.bbox_head.fc_reg.bias"] for state in (before, after)]
    torch.testing.assert_close(*kept, atol=1e-3, rtol=0)
    screen = capfd.readouterr().out
    assert "Untrained ones: ['bus', 'car', 'van']" in screen and "before training" in screen
    assert "Hooks will be" not in screen and "train_dataloader" not in screen


def test_a_baselines_head_follows_the_data_or_mmengines_runner_says_so(scenes, tmp_path):
    options = three_classes(scenes, tmp_path / "data") | {"model.backbone.pretrained": False}
    config = load_config("oriented_rcnn", options, protocol="morpn_demo")
    assert AerialRunner.from_cfg(config).model.roi_head.bbox_head.num_classes == 3
    with pytest.raises(AssertionError, match="num_classes"):
        Runner.from_cfg(config).train()


def test_a_checkpoint_of_mmrotates_older_releases_opens(trained, scenes, tmp_path):
    state = {f"module.{k}": v for k, v in read_checkpoint(trained[1])["state_dict"].items()}
    torch.save({"state_dict": state, "meta": {"CLASSES": ("car",)}}, tmp_path / "old.pth")
    (image,) = AerialInferencer(trained[0], tmp_path / "old.pth")(
        scenes / "test/images/scene_000.png"
    ).images
    assert {found.label for found in image.detections} == {"car"}


def test_one_network_trains_alone_on_the_frozen_other(trained, scenes, tmp_path):
    config = tiny_config(scenes, tmp_path, 2, **{"model.train_cfg.parts": ["odn"]})
    with pytest.raises(InputError, match="stay untrained"):
        train(config)
    for name in ("backbone", "neck", "rpn_head"):
        start = {"type": "Pretrained", "checkpoint": str(trained[1]), "prefix": name}
        config.model[name].init_cfg = start
    before, after = (read_checkpoint(path)["state_dict"] for path in (trained[1], train(config)))
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {
        "roi_head"
    }


def test_a_classifier_learns_from_two_folders(tmp_path):
    for name, grain in (("other", 2), ("forest", 60)):
        (tmp_path / name).mkdir()
        for index in range(8):
            cv2.imwrite(
                str(tmp_path / name / f"{index}.png"),
                np.random.normal(120, grain, (81, 81, 3)).astype(np.uint8),
            )
    options = {f"{part}_dataloader.dataset.data_root": str(tmp_path) for part in ("train", "test")}
    options |= {
        "work_dir": str(tmp_path / "run"),
        "train_cfg.max_iters": 150,
        "train_dataloader.batch_size": 4,
    }
    config = load_config("forest_classifier", options)
    assert evaluate(config, train(config))["patches/accuracy"] == 100


def test_fine_tuning_the_shipped_model_needs_no_download(tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.random.randint(0, 255, (600, 600, 3), np.uint8))
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    options = {"train_dataloader.dataset.data_root": str(tmp_path), "train_cfg.max_iters": 1}
    tuned = train(load_config("rfccd_finetune", options | {"work_dir": str(tmp_path / "run")}))
    before, after = (
        read_checkpoint(path)["state_dict"]["fpn.head.rpn_conv.weight"].float()
        for path in (find_weights("people-starter"), tuned)
    )
    assert 0 < (before - after).abs().max() < 1e-3


def test_a_run_that_diverges_stops_and_leaves_no_weights(scenes, tmp_path):
    config = tiny_config(
        scenes, tmp_path, 40, **{"model.roi_head.bbox_head.loss_cls.loss_weight": float("nan")}
    )
    with pytest.raises(InputError, match="not a number"):
        train(config)
    assert not (tmp_path / "weights.safetensors").exists()
