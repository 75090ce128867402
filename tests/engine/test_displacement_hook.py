import json

import numpy as np
import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import rbox2hbox

from mmaerial.engine.jobs import evaluate
from mmaerial.io.checkpoints import write_weights
from mmaerial.io.configs import load_config
from mmaerial.registry import MODELS
from tests.helpers import CARS, SHOTS, seen_from, square, torchrun


@MODELS.register_module(force=True)
class TruthWithOneDecoy(BaseModel):
    def __init__(self, horizontal):
        super().__init__()
        self.horizontal = horizontal
        self.unused = torch.nn.Linear(1, 1)  # distributed wrapping needs a parameter

    def forward(self, inputs, data_samples: list[DetDataSample], mode):
        for sample in data_samples:
            decoy = torch.tensor([[400.0, 200, 24, 24, 0]])[: sample.img_path.endswith("0001.JPG")]
            boxes = torch.cat([sample.gt_instances.bboxes.tensor, decoy])
            sample.pred_instances = InstanceData(
                bboxes=rbox2hbox(boxes) if self.horizontal else boxes,
                scores=torch.full((len(boxes),), 0.8),
                labels=torch.zeros(len(boxes), dtype=torch.long),
            )
        return data_samples


def filtered_config(flight, folder, horizontal, batch_size):
    for photo in range(len(SHOTS) - 1):  # an odd count, so that two ranks need padding
        places = [p for car in CARS if (p := seen_from(photo, car)) is not None]
        rows = [
            " ".join(map(str, np.ravel(square(place)["polygon"]))) + " vehicle\n"
            for place in places
        ]
        (folder / f"DJI_{photo:04d}.txt").write_text("".join(rows))
    config = load_config(
        "morpn_demo", {"work_dir": str(folder), "test_dataloader.batch_size": batch_size}
    )
    config.model = {"type": "TruthWithOneDecoy", "horizontal": horizontal}
    config.custom_imports = {"imports": ["tests.engine.test_displacement_hook"]}
    config.test_evaluator = {"type": "mmaerial.PeopleMetric"}
    data = config.test_dataloader.dataset | {
        "type": "mmaerial.DOTAFormatDataset",
        "classes": "vehicle",
        "data_root": str(folder),
        "images": str(flight),
        "labels": ".",
    }
    config.test_dataloader.dataset = {"type": "mmaerial.SequenceDataset", "dataset": data}
    config.custom_hooks = [{"type": "mmaerial.DisplacementFilterHook"}]
    config.sequence_filter = load_config("sequence/dv").sequence_filter
    write_weights(folder / "none.safetensors", TruthWithOneDecoy(horizontal).state_dict(), {})
    return config


def assert_only_the_decoy_went(metrics):
    assert (metrics["people/FP"], metrics["filtered/people/FP"]) == (1, 0)
    assert metrics["filtered/people/TP"] == metrics["people/TP"] == metrics["people/GT"] > 8


@pytest.mark.parametrize(("horizontal", "batch_size"), [(False, 1), (True, 3)])
def test_scores_with_and_without_the_filter(flight, tmp_path, horizontal, batch_size):
    assert_only_the_decoy_went(
        evaluate(
            filtered_config(flight, tmp_path, horizontal, batch_size), tmp_path / "none.safetensors"
        )
    )


def test_the_hook_takes_the_filter_as_the_options_leave_it(flight, tmp_path):
    assert load_config("rfccd_starter_heridal_sequences").custom_hooks == [
        {"type": "mmaerial.DisplacementFilterHook"}
    ]
    config = filtered_config(flight, tmp_path, False, 1)
    config.merge_from_dict({"sequence_filter.ahead": 0, "sequence_filter.rule.type": "PaperRule"})
    metrics = evaluate(config, tmp_path / "none.safetensors")
    assert metrics["filtered/people/TP"] < metrics["people/TP"]


def test_the_papers_table_of_filters_comes_from_one_run(flight, tmp_path):
    config, paper = filtered_config(flight, tmp_path, True, 1), load_config("rfccd_vgg16_sequences")
    config.custom_hooks, config.sequence_filter = paper.custom_hooks, paper.sequence_filter
    config.sequence_filter.registration.tolerance = 30  # These photos are a sixth as wide.
    config.test_dataloader.dataset.length = 4  # No car is in all three of a set here.
    # Left without its labels, this photo gets no detections of the cars.
    (tmp_path / "DJI_0002.txt").write_text("")
    metrics = evaluate(config, tmp_path / "none.safetensors")
    true, false = (
        [
            metrics[f"{row}people/{key}"]
            for row in ("", "filtered/DV/", "filtered/DVA/", "filtered/DVAC/")
        ]
        for key in ("TP", "FP")
    )
    assert true[0] > true[1] == true[2] == true[3]  # The literal rule drops what one photo shows.
    assert false[1] < false[2] and false[1] <= false[3] <= false[2]


def test_a_sequence_split_over_two_ranks(flight, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    filtered_config(flight, tmp_path, False, 2).dump(str(tmp_path / "c.py"))
    assert (
        "with the filter"
        in torchrun(
            "tools/test.py",
            tmp_path / "c.py",
            tmp_path / "none.safetensors",
            "--cfg-options",
            "log_level=INFO",
        ).stdout
    )
    assert_only_the_decoy_went(json.loads((tmp_path / "metrics.json").read_text()))
