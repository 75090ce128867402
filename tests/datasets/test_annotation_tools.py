"""Ultralytics' data.yaml, and the JSON files of labelme and X-AnyLabeling."""

import json

import cv2
import numpy as np
import pytest

from mmaerial.cli.scripts import train_command
from mmaerial.datasets.formats.data_yaml import use_data_yaml
from mmaerial.datasets.oriented import OrientedDataset
from mmaerial.errors import InputError
from mmaerial.io.checkpoints import classes_of, read_checkpoint
from mmaerial.io.configs import load_config
from mmaerial.registry import DATASETS
from tests.helpers import random_boxes, shape, true_iou


def write_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.full((128, 128, 3), 90, np.uint8))


def write_yolo_split(root, layout, split, count):
    """Every split has the same file names. An object's x is 10 px times the split's size."""
    for index in range(count):
        write_image(root / layout.format(kind="images", split=split) / f"{index}.png")
        label = root / layout.format(kind="labels", split=split) / f"{index}.txt"
        label.parent.mkdir(parents=True, exist_ok=True)
        label.write_text(f"1 {10 * count / 128} 0.5 0.25 0.1\n")


def describe_splits(path, name="morpn_light_custom"):
    config = load_config(name)
    use_data_yaml(config, path)
    datasets = [DATASETS.build(config[f"{s}_dataloader"].dataset) for s in ("train", "val", "test")]
    return [
        [round(data.get_data_info(i)["instances"][0]["bbox"][0]) for i in range(len(data))]
        for data in datasets
    ], datasets[0].metainfo["classes"]


@pytest.mark.parametrize(
    ("layout", "entries"),
    [
        ("{kind}/{split}", "path: .\ntrain: images/train\nval: images/valid\ntest: # none"),
        ("{kind}/{split}", "path: C:\\elsewhere\r\ntrain: images\\train\r\nval: [images/valid]"),
        ("{split}/{kind}", "\ufefftrain: ../train/images\nval: ../valid/images\ntest: null"),
        ("{kind}/{split}", "train: fit.txt\nval: held.txt"),
    ],
)
def test_data_yaml_gives_its_splits_and_classes(layout, entries, tmp_path):
    for split, name, count in (("train", "fit", 3), ("valid", "held", 2)):
        write_yolo_split(tmp_path, layout, split, count)
        rows = [f"./images/{split}/{index}.png" for index in range(count)]
        (tmp_path / f"{name}.txt").write_text("\n".join(rows))
    (tmp_path / "Cars.YAML").write_text(f"{entries}\nnames:\n  0: van\n  1: car\n", "utf-8")
    assert describe_splits(tmp_path / "Cars.YAML") == (
        [[30] * 3, [20] * 2, [20] * 2],
        ("van", "car"),
    )


def test_data_yaml_without_val_holds_images_out_and_trains(tmp_path):
    for split, count in (("train", 6), ("test", 2)):
        write_yolo_split(tmp_path, "{kind}/{split}", split, count)
    path = tmp_path / "data.yaml"
    path.write_text("train: images/train\ntest: images/test\nnames: [dog, person]")
    (fit, val, test), _ = describe_splits(path)
    assert val and fit + val == [60] * 6 and test == [20] * 2
    assert describe_splits(path, "rfccd_light_custom")[1] == ("person",)
    options = "--work-dir", str(tmp_path / "run"), "--cfg-options", "train_cfg.max_iters=1"
    train_command(["morpn_demo", "--data", str(path), *options])
    assert classes_of(read_checkpoint(tmp_path / "run/weights.safetensors")) == ("dog", "person")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: gone\nnames: [a]", "'gone' does not exist"),
        ("names: [a]", "found no 'train'"),
        ("train: .\nnames:\n  0:\n  1: a", "class 0 has an empty name"),
    ],
)
def test_a_faulty_data_yaml_is_named(text, message, tmp_path):
    (tmp_path / "data.yaml").write_text(text)
    with pytest.raises(InputError, match=f"data.yaml.*{message}"):
        describe_splits(tmp_path / "data.yaml")


def test_one_json_file_for_each_image_is_read(tmp_path):
    boxes = random_boxes(8, 100).tolist()
    corners = [shape(box).exterior.coords[:4] for box in boxes]
    files = [
        [{"label": "car", "shape_type": "rotation", "points": points} for points in corners[:4]],
        [{"label": "car", "shape_type": "polygon", "points": points} for points in corners[4:]],
        [
            {"label": "bus", "shape_type": "rectangle", "points": [[50, 40], [10, 20]]},
            {
                "label": "bus",
                "shape_type": "circle",
                "points": [[9, 9], [12, 13]],
                "difficult": True,
            },
        ],
        [],
    ]
    for index, shapes in enumerate(files):
        write_image(tmp_path / f"{index}.png")
        (tmp_path / f"{index}.json").write_text(json.dumps({"shapes": shapes}), "utf-8-sig")
    dataset = OrientedDataset(str(tmp_path))
    instances = [i for index in range(4) for i in dataset.get_data_info(index)["instances"]]
    expected = [*boxes, [30, 30, 40, 20, 0], [9, 9, 10, 10, 0]]
    assert min(map(true_iou, [i["bbox"] for i in instances], expected, strict=True)) > 0.999
    flags = [(i["bbox_label"], i["ignore_flag"]) for i in instances]
    assert flags == [(1, 0)] * 8 + [(0, 0), (0, 1)] and dataset.classes == ("bus", "car")

    line = {"label": "road", "shape_type": "line", "points": [[0, 0], [5, 5]]}
    (tmp_path / "3.json").write_text(json.dumps({"shapes": [line]}))
    with pytest.raises(InputError, match=r"3.json: shape 1.*'line'"):
        OrientedDataset(str(tmp_path))
