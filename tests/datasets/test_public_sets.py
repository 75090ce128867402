"""iSAID, HIT-UAV and VisDrone's vehicles, and the parts that every data set has."""

from pathlib import Path

import numpy as np
import pytest

from mmaerial.datasets.base import AerialDataset
from mmaerial.datasets.hit_uav import HITUAVDataset
from mmaerial.datasets.holdout import hold_out
from mmaerial.datasets.isaid import ISAIDDataset
from mmaerial.datasets.oirds import VALIDATION_SCENES, OIRDSDataset
from mmaerial.datasets.oriented import OrientedDataset
from mmaerial.datasets.visdrone import VisDroneVehicleDataset
from mmaerial.registry import DATASETS
from tests.datasets.test_own_data import corners, named, row
from tests.datasets.test_vehicles import instances, write
from tests.helpers import true_iou


def stems(dataset):
    return {Path(dataset.get_data_info(n)["img_path"]).stem for n in range(len(dataset))}


def test_adding_images_moves_no_others():
    names = [f"{number}.jpg" for number in range(2000)]
    few, many = (hold_out(names[:count], [{0}] * count, 0.1) for count in (500, 2000))
    assert few == many[:500] and 160 < sum(many) < 240


def test_small_sets_keep_every_class_for_training_and_validate_on_objects():
    for trial in range(300):
        present = np.random.rand(np.random.randint(1, 9), 3) < 0.25
        names = [f"{trial}_{n}" for n in range(len(present))]
        held = hold_out(names, [set(np.flatnonzero(p)) for p in present], 0.3)
        needed = present[:, present.sum(0) == 1].any(1)  # the only image of some class
        can_spare = (present.any(1) & ~needed).any() if present.any() else len(present) > 1
        assert (held is not None) == can_spare
        if held is not None:
            held = np.array(held)
            assert held.any() and not held.all() and present[held].any() == present.any()
            assert (present[~held].any(0) == present.any(0)).all()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_parts_divide_a_set_that_can_spare_an_image(tmp_path, count):
    files = {f"{n}.{end}": "0 0 9 0 9 4 0 4 car" for n in range(count) for end in ("png", "txt")}
    root = write(tmp_path, files)
    fit, val, whole = (stems(OrientedDataset(root, part=part)) for part in ("fit", "val", "all"))
    assert fit and val and fit | val == whole and fit.isdisjoint(val) == (count > 1)


def test_every_data_set_knows_its_classes_without_its_data(tmp_path):
    kinds = [kind for kind in DATASETS.module_dict.values() if issubclass(kind, AerialDataset)]
    assert len(kinds) > 9
    for kind in kinds:
        own = {"metainfo": {"classes": ("a",)}} if issubclass(kind, OrientedDataset) else {}
        assert kind(data_root=str(tmp_path / "no"), lazy_init=True, **own).metainfo["classes"]


def test_oirds_holds_out_whole_scenes(real_data):
    dataset = OIRDSDataset(data_root=str(real_data("oirds")), split="fit", part="val")
    assert {stem.split("_")[0] for stem in stems(dataset)} == VALIDATION_SCENES


def test_isaid_tiles_by_rule_and_by_list(tmp_path):
    tiles = {"car": (0, 30), "tiny": (0, 12), "bus": (1, 70), "ship": (10, 70)}
    files = {"data.yaml": "names: [plane, ship]"}
    for name, (label, length) in tiles.items():
        files[f"valid/images/{name}.jpg"] = ""
        files[f"valid/labels/{name}.txt"] = f"{label} {row(corners([99, 50, length, 8, 1]) / 512)}"
    root = write(tmp_path, files)
    listed = ISAIDDataset(root, "valid")
    assert named(listed) == ["large-vehicle", "small-vehicle"]
    assert true_iou(instances(listed)[0]["bbox"], [99, 50, 70, 8, 1]) > 0.999
    assert stems(ISAIDDataset(root, "valid", "unlisted")) == {"tiny", "ship"}
    write(tmp_path, {"valid.txt": "valid/images/tiny.jpg\n"})
    assert stems(ISAIDDataset(root, "valid")) == {"tiny"}
    assert named(ISAIDDataset(root, "valid", "unlisted", merged=True)) == ["vehicle"] * 2


def hit_uav(folder, frames):
    box = "<robndbox><cx>9</cx><cy>9</cy><w>4</w><h>8</h><angle>0.5</angle></robndbox>"
    names = ("Person", "Car", "OtherVehicle", "Bicycle", "DontCare")
    objects = "".join(f"<object><name>{name}</name>{box}</object>" for name in names)
    files = {"ImageSets/Main/train.txt": frames[0]}
    for frame in frames:
        files[f"JPEGImages/{frame}.jpg"] = ""
        files[f"Annotations/{frame}.xml"] = f"<a><folder>20210116</folder>{objects}</a>"
    write(folder / "rotate_xml", files)
    return str(folder)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(None, [(0, 0), (1, 0), (1, 0), (0, 1), (0, 1)]), ("vehicle", [(0, 0), (0, 0), (0, 1)])],
)
def test_hit_uav_classes(tmp_path, classes, expected):
    root = hit_uav(tmp_path, ["0_60_30_0_1", "0_60_30_0_2"])
    found = instances(HITUAVDataset(root, classes=classes))
    assert [(i["bbox_label"], i["ignore_flag"]) for i in found] == expected


def test_no_hit_uav_video_is_in_two_splits_or_parts(tmp_path):
    frames = [f"0_{height}_{tilt}_0_1" for height in range(40) for tilt in (30, 90)]
    root = hit_uav(tmp_path, frames)
    pieces = [("train", "fit"), ("train", "val"), ("val", "all"), ("test", "all")]
    found = [stems(HITUAVDataset(root, split, by_video=True, part=part)) for split, part in pieces]
    assert set().union(*found) == set(frames)
    assert sum(len({stem.split("_")[1] for stem in piece}) for piece in found) == 40


def test_visdrone_vehicles(tmp_path):
    rows = "".join(f"10,20,6,30,1,{number},0,0\n" for number in range(12))
    dataset = VisDroneVehicleDataset(
        write(tmp_path, {"images/a.jpg": "", "annotations/a.txt": rows})
    )
    found = [None if i["ignore_flag"] else i["bbox_label"] for i in instances(dataset)]
    assert found == [None, 0, 0, 1, None, None, 1] and dataset.get_data_info(0)["upright_labels"]
    assert instances(dataset)[1]["bbox"] == pytest.approx([13, 35, 30, 6, -np.pi / 2])
