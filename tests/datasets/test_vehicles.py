import numpy as np
import pytest
import xlwt

from mmaerial.datasets.dota import DOTAFormatDataset
from mmaerial.datasets.oirds import TEST_SCENES, OIRDSDataset
from mmaerial.datasets.vedai import VEDAIDataset
from mmaerial.errors import InputError
from tests.helpers import random_boxes, shape, true_iou

AS_SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank rows": lambda text: "\n  \n" + text.replace("\n", " \n\n"),
    "upper case": str.upper,
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return str(root)


def instances(dataset):
    return [i for n in range(len(dataset)) for i in dataset.get_data_info(n)["instances"]]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_dota_labels_as_users_save_them(tmp_path, saved):
    boxes = random_boxes(30, 900)
    rows = [
        " ".join(map(str, np.ravel(shape(box).exterior.coords[:4]))) + " car 0\n" for box in boxes
    ]
    text = AS_SAVED[saved]("imagesource:x\ngsd:0.2\n" + "".join(rows) + "0 0 9 0 9 4 0 4 car 1\n")
    dataset = DOTAFormatDataset(
        data_root=write(tmp_path, {"images/a.PNG": "", "labelTxt/a.txt": text}), classes="car"
    )
    *found, difficult = instances(dataset)
    assert dataset.metainfo["classes"] == ("car",) and difficult["ignore_flag"]
    assert min(true_iou(i["bbox"], box) for i, box in zip(found, boxes, strict=True)) > 0.999


@pytest.mark.parametrize(
    "row", ["1 2 3 car 0", "0 0 9 0 9 4 0 nan car", "0 0 9 0 9 4 0 4", "0 0 9 0 9 4 0 4 bus 0"]
)
def test_a_bad_row_names_file_and_line(tmp_path, row):
    with pytest.raises(InputError, match=r"a\.txt:2"):
        DOTAFormatDataset(
            data_root=write(tmp_path, {"images/a.png": "", "labelTxt/a.txt": f"\n{row}"}),
            classes="car",
        )


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize(
    "labels",
    [
        {"00000007.txt": "21 11 0 11 1 0 1 41 41 1 1 1 21 21\n9 9 0 23 1 0 1 9 9 1 1 1 5 5\n"},
        {
            "annotation512.txt": "00000007 21 11 0 1 41 41 1 1 1 21 21 011 1 0\n"
            "7 9 9 0 1 9 9 1 1 1 5 5 23 1 0\n"
        },
    ],
)
def test_both_vedai_label_forms(tmp_path, labels, saved):
    files = {f"Annotations512/{name}": AS_SAVED[saved](text) for name, text in labels.items()}
    root = write(
        tmp_path,
        files | {"Vehicules512/00000007_ir.png": "", "Annotations1024/fold03test.txt": "7\n8\n"},
    )
    options = {"data_root": root, "size": 512, "band": "ir", "fold": 3, "split": "test"}
    (vehicle,) = instances(VEDAIDataset(**options))
    assert vehicle["bbox"] == pytest.approx([20, 10, 40, 20, 0], abs=1e-4)
    nine = VEDAIDataset(**options, merged=False)
    assert [nine.classes[i["bbox_label"]] for i in instances(nine)] == ["pickup", "boat"]
    boats = VEDAIDataset(**options, merged=False, classes=["van", "boat"])
    assert [i["bbox_label"] for i in instances(boats)] == [1]
    with pytest.raises(InputError, match="band='co' needs images named ID_co"):
        VEDAIDataset(**options | {"band": "co"})


def test_oirds_spreadsheets(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Stats")
    polygon = "[1 1;31 1;31 11;16 11;1 11]"
    rows = [("Probability of Target", "Image Name", "Intersection Polygon")]
    rows += [
        (1, "1_a.tif", polygon),
        (0.25, "1_a.tif", polygon),
        (1, "1_a.tif", "[ ]"),
        (1, "46946744_a.tif", polygon),
    ]
    for (row, column), _ in np.ndenumerate(np.zeros((5, 3))):
        sheet.write(row, column, rows[row][column])
    root = write(tmp_path, {"DataSet_1/1_a.tif": "", "DataSet_1/46946744_a.tif": ""})
    book.save(str(tmp_path / "DataSet_1" / "DataSet1.xls"))
    for split in ("train", "test"):
        (vehicle,) = instances(OIRDSDataset(data_root=root, split=split))
        assert vehicle["bbox"] == pytest.approx([15, 5, 30, 10, 0], abs=1e-4)
    (tmp_path / ".links").mkdir()
    (tmp_path / ".links" / "DataSet_1").symlink_to(tmp_path / "DataSet_1")
    assert len(OIRDSDataset(data_root=str(tmp_path / ".links"))) == 1


@pytest.mark.parametrize("link", ["vedai", "vedai/Vehicules1024"])
def test_a_dangling_link_is_named(link, tmp_path):
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to("unmounted")
    with pytest.raises(InputError, match=f"{link}: links to unmounted, which does not exist"):
        VEDAIDataset(data_root=str(tmp_path / "vedai"))


@pytest.mark.parametrize("kind", [VEDAIDataset, OIRDSDataset])
def test_a_missing_data_set_says_how_to_get_it(tmp_path, kind):
    with pytest.raises(InputError, match=r"tools/data/download\.py"):
        kind(data_root=str(tmp_path / "none"))


def test_real_oirds_has_the_published_counts(real_data):
    parts = {
        s: OIRDSDataset(data_root=str(real_data("oirds")), split=s)
        for s in ("train", "test", "fit", "val")
    }
    assert [(len(parts[s]), len(instances(parts[s]))) for s in ("train", "test")] == [
        (500, 1009),
        (300, 591),
    ]
    assert len(parts["fit"]) + len(parts["val"]) == 500
    listed = (real_data("oirds") / "test.txt").read_text().split()
    assert {name.split("/")[1].split("_")[0] for name in listed} == TEST_SCENES


def test_real_vedai_has_the_published_counts(real_data):
    dataset = VEDAIDataset(data_root=str(real_data("vedai")))
    labels = dataset._read_labels()
    assert sum(map(len, labels.values())) == 3327
    training = dataset._split_ids(sorted(labels))
    dataset.split = "test"
    assert len(training) == 1000 and sorted(
        training + dataset._split_ids(sorted(labels))
    ) == sorted(labels)
