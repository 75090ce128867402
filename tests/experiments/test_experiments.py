import csv

import pytest

from mmaerial.cli.experiments import benchmark_command, sweep_command
from mmaerial.errors import InputError
from mmaerial.experiments.benchmark import run_benchmark
from mmaerial.experiments.demo import run_demo
from mmaerial.experiments.space import Range, describe, parse_space
from mmaerial.experiments.sweep import Sweep
from mmaerial.experiments.trial import Trial, TrialFailed
from mmaerial.io.configs import dicts_with

RATE = "optim_wrapper.optimizer.lr"


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def ran(monkeypatch):
    """Trials only note their stage and config. A score is the fold, plus 10 at a rate of 0.5."""
    calls = []

    def run(trial, stage):
        config = trial.config
        calls.append((stage, config))
        fold = config.test_dataloader.dataset.get("fold") or 0
        assert fold == (config.train_dataloader.dataset.get("fold") or 0)
        if (config.optim_wrapper.optimizer.lr, fold) == (0.9, 1):
            raise TrialFailed("diverged")
        score = fold + 10 * (config.optim_wrapper.optimizer.lr >= 0.5)
        return {"train": {}, "time": {"latency_ms": 1}}.get(stage, {"oriented/AP50": score})

    monkeypatch.setattr(Trial, "run", run)
    return calls


def test_a_benchmark_survives_a_failure_and_resumes(trained, tmp_path, monkeypatch):
    config, weights = trained
    (tmp_path / "broken.py").write_text('model = dict(type="Nothing")')
    entries = [f"{config}={weights}", str(tmp_path / "broken.py")]
    rows = run_benchmark(entries, tmp_path)
    assert rows[0]["AP50"] > 80 and rows[0]["steps"] == 300 and "Nothing" in rows[1]["error"]
    precision, recall = rows[0]["precision"], rows[0]["recall"]
    assert rows[0]["F1"] == pytest.approx(2 * precision * recall / (precision + recall))
    table = read_csv(tmp_path / "benchmark.csv")
    text = (tmp_path / "benchmark.md").read_text()
    assert {column for column in table[0] if f"- `{column}`: " not in text} == {"model", "error"}
    assert float(table[0]["latency_ms"]) == rows[0]["latency_ms"]
    assert len(list(tmp_path.glob("*.png"))) == 3
    monkeypatch.setattr("subprocess.run", None)
    assert run_benchmark(entries[:1], tmp_path) == rows[:1]


def test_a_config_of_mmrotates_gets_our_data_and_our_precision(ran, tmp_path):
    theirs = "mmrotate::rotated_fcos/rotated-fcos-le90_r50_fpn_1x_dota.py"
    rows = run_benchmark([theirs, "morpn_light_oirds", "morpn_light_oirds"], tmp_path)
    assert len({row["model"] for row in rows}) == 3
    peer, ours, _ = (config for stage, config in ran if stage == "time")
    assert (peer.model.type, peer.test_evaluator) == ("mmdet.FCOS", ours.test_evaluator)
    assert peer.train_dataloader == ours.train_dataloader
    assert peer.inference.half is ours.inference.half is False


def test_ten_folds_are_one_row(ran, tmp_path):
    benchmark_command(["morpn_vgg16_vedai", "--folds", "all", "--work-dir", str(tmp_path)])
    (row,) = read_csv(tmp_path / "benchmark.csv")
    assert (row["folds"], float(row["AP50_sd"])) == ("10", pytest.approx((55 / 6) ** 0.5))
    assert "| 5.50 ± 3.03 |" in (tmp_path / "benchmark.md").read_text(encoding="utf-8")


def test_one_file_of_weights_is_not_scored_on_several_folds(ran, tmp_path):
    (row,) = run_benchmark(["morpn_vgg16_vedai=a.pth"], tmp_path, options={"fold": [1, 2]})
    assert "{fold}" in row["error"] and not ran


def test_a_sweep_averages_over_folds_and_ranks_on_held_out_images(ran, tmp_path):
    space = {RATE: [0.9, 0.1, 0.5], "fold": [1, 3]}
    options = {"train_dataloader.dataset.part": "all"}
    rows = Sweep("morpn_vgg16_vedai", space, tmp_path, options=options).grid()
    assert [(row[RATE], row["mean"], row["runs"]) for row in rows] == [
        (0.5, 12, 2),
        (0.1, 2, 2),
        (0.9, 13, 1),
    ]
    assert {stage for stage, _ in ran} == {"train", "val"} and (tmp_path / "sweep.png").exists()
    assert {d["part"] for _, c in ran for d in dicts_with("part", c.train_dataloader)} == {"fit"}


def test_folds_alone_are_scored_on_the_test_set_and_never_crossed(ran, tmp_path):
    sweep_command(["morpn_vgg16_vedai", "fold=1,2", "--work-dir", str(tmp_path)])
    assert [row["mean"] for row in read_csv(tmp_path / "sweep.csv")] == ["1.5"]
    assert {stage for stage, _ in ran} == {"train", "test"}
    with pytest.raises(InputError, match="sweep the key `fold`"):
        Sweep("morpn_vgg16_vedai", {"test_dataloader.dataset.fold": [1, 2]}, tmp_path)


def test_a_sweep_trains_each_choice(trained, tmp_path):
    options = {"load_from": str(trained[1]), "train_cfg.max_iters": 3}
    rows = Sweep(str(trained[0]), {RATE: [3.0, 1e-6]}, tmp_path, options=options).grid()
    assert [row[RATE] for row in rows] == [1e-6, 3.0] and rows[0]["mean"] > 80
    assert list(tmp_path.glob("lr=1e-06,seed=0-*/weights.safetensors"))


def test_folder_names_tell_keys_apart():
    choice = {
        "a.rpn.nms_pre": 5,
        "a.rcnn.nms_pre": (1, 2),
        "b.steps.0": 0.12345,
        "config": "x/y.py",
    }
    assert describe(choice) == "rpn.nms_pre=5,rcnn.nms_pre=(1,2),steps.0=0.123,config=y"


def test_optuna_ranks_repeats_seeds_and_replays_after_a_kill(tmp_path, monkeypatch):
    def run(trial, stage):
        rate = trial.config.optim_wrapper.optimizer.lr
        if rate > 0.7:
            raise TrialFailed("diverged")
        return {"oriented/AP50": trial.config.randomness.seed - abs(rate - 0.3)}

    monkeypatch.setattr(Trial, "run", run)
    space = {RATE: Range(0.0, 1.0, False)}
    first, second = (Sweep("morpn_demo", space, tmp_path, seeds=2) for _ in range(2))
    for sweep in (first, second):
        sweep.search(12)
    best = first.rows[0]
    assert first.rows == second.rows and first.rows[-1]["error"] == "diverged"
    assert (best["mean"], best["sd"]) == pytest.approx((0.5 - abs(best[RATE] - 0.3), 0.5**0.5))


def test_spaces_are_parsed_and_a_mistyped_key_is_refused(tmp_path):
    assert parse_space(["a=1,x", "b=(0,),(0,30)", "c=1e-4:1e-2:log", "d=1:9"]) == {
        "a": [1, "x"],
        "b": [(0,), (0, 30)],
        "c": Range(1e-4, 1e-2, True),
        "d": Range(1, 9, False),
    }
    with pytest.raises(InputError, match=r"has no optim_wrapper\.lr"):
        Sweep("morpn_demo", {"optim_wrapper.lr": [1]}, tmp_path)


def test_the_demo_runs_through(tmp_path):
    assert "oriented/AP50" in run_demo(tmp_path, steps=2)
    assert (tmp_path / "search" / "review.html").exists() and len(
        list((tmp_path / "verdicts").iterdir())
    ) == 20
