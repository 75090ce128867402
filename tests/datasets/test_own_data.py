"""Users' labels, as each tool saves them. Shapely builds the expected shapes."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from mmaerial.datasets.dota import DOTAFormatDataset
from mmaerial.datasets.oriented import OrientedDataset
from mmaerial.datasets.people import PeopleDataset
from mmaerial.errors import InputError
from tests.datasets.test_vehicles import AS_SAVED, instances, write
from tests.helpers import random_boxes, shape, true_iou

SIZE = (400, 200)


def corners(box):
    return np.array(shape(box).exterior.coords[:4])


def row(points):
    return " ".join(map(str, np.ravel(points)))


def cvat_box(box):
    x, y, w, h, angle = box
    return x - w / 2, y - h / 2, x + w / 2, y + h / 2, math.degrees(angle) % 360


def yolo(outline):
    return lambda boxes: {
        "data.yaml": "names:\n  0: car\n  1: bus\n",
        "labels/a.txt": "".join(f"1 {row(outline(box) / SIZE)}\n" for box in boxes),
    }


def voc(template, values):
    return lambda boxes: {
        "a.xml": "<annotation>\n"
        + "".join(f"<object><name>bus</name>{template.format(*values(b))}</object>" for b in boxes)
        + "\n</annotation>"
    }


def cvat(element):
    return lambda boxes: {
        "annotations.xml": '<annotations>\n<image name="a.jpg"><tag label="day"/>'
        + "".join(map(element, boxes))
        + "</image>\n</annotations>"
    }


def coco(annotation):
    return lambda boxes: {
        "annotations/instances_default.json": json.dumps(
            {
                "images": [{"id": 1, "file_name": "a.jpg"}],
                "categories": [{"id": 3, "name": "bus"}],
                "annotations": [{"image_id": 1, "category_id": 3} | annotation(b) for b in boxes],
            }
        )
    }


def coco_polygon(box):
    left, top, right, bottom = shape(box).bounds
    bounds = [left, top, right - left, bottom - top]
    return {"bbox": bounds, "segmentation": [corners(box).ravel().tolist()]}


LABELS = {
    "DOTA": lambda boxes: {"labelTxt/a.txt": "".join(f"{row(corners(b))} bus\n" for b in boxes)},
    "YOLO-OBB": yolo(corners),
    "YOLO polygons": yolo(lambda box: np.array(shape(box).segmentize(9).exterior.coords)),
    "roLabelImg": voc(
        "<robndbox><cx>{}</cx><cy>{}</cy><w>{}</w><h>{}</h><angle>{}</angle></robndbox>", list
    ),
    "CVAT's VOC": voc(
        "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox><attributes>"
        "<attribute><name>age</name><value>7</value></attribute>"
        "<attribute><name>rotation</name><value>{}</value></attribute></attributes>",
        cvat_box,
    ),
    "CVAT's COCO": coco(
        lambda box: {
            "bbox": [*cvat_box(box)[:2], *box[2:4]],
            "segmentation": [],
            "attributes": {"rotation": cvat_box(box)[4]},
        }
    ),
    "COCO polygons": coco(coco_polygon),
    "CVAT": cvat(
        lambda box: '<box label="bus" xtl="{}" ytl="{}" xbr="{}" ybr="{}" rotation="{}"/>'.format(
            *cvat_box(box)
        )
    ),
    "CVAT polygons": cvat(
        lambda box: '<polygon label="bus" points="{}"/>'.format(
            ";".join(f"{x},{y}" for x, y in corners(box))
        )
    ),
}


def write_set(root, files):
    write(root, files)
    for name in (name for name in files if name.endswith(".jpg")):
        Image.new("RGB", SIZE).save(root / name)
    return str(root)


def named(dataset):
    return [dataset.metainfo["classes"][i["bbox_label"]] for i in instances(dataset)]


@pytest.mark.parametrize("saved", ["clean", "windows"])
@pytest.mark.parametrize("tool", LABELS)
def test_every_tool_gives_the_same_boxes(tmp_path, tool, saved):
    boxes = random_boxes(40, 200, seed=len(tool)).tolist()
    files = {name: AS_SAVED[saved](text) for name, text in LABELS[tool](boxes).items()}
    root = write_set(tmp_path, files | {"images/a.jpg": ""})
    dataset = OrientedDataset(data_root=root)
    found = [i["bbox"] for i in instances(dataset)]
    assert named(dataset) == ["bus"] * 40 and "upright_labels" not in dataset.get_data_info(0)
    assert min(map(true_iou, found, boxes, strict=True)) > 0.999
    assert all(w >= h and -math.pi / 2 <= angle < math.pi / 2 for *_, w, h, angle in found)
    bounds = [i["bbox"] for i in instances(PeopleDataset(data_root=root, names="Bus"))]
    np.testing.assert_allclose(bounds, [shape(box).bounds for box in boxes], atol=1e-6)


@pytest.mark.parametrize(
    ("pictures", "labels", "root", "split"),
    [
        ("images/{}", "labels/{}", "", "val"),
        ("images/{}", "labels/{}", "images/valid", None),
        ("{}/images", "{}/labels", "", "validation"),
        ("{}/images", "{}/labels", "valid", None),
        ("{}", "{}", "", "valid"),
    ],
)
def test_the_layouts_of_yolo(tmp_path, pictures, labels, root, split):
    files = {"data.yaml": "nc: 3\nnames: [car, 'no', bus]"}
    for number, name in enumerate(("train", "valid")):
        files[f"{pictures.format(name)}/a.jpg"] = ""
        files[f"{labels.format(name)}/a.txt"] = f"{number} .5 .5 .1 .4"
    write_set(tmp_path, files)
    dataset = OrientedDataset(data_root=str(tmp_path / root), split=split)
    assert dataset.metainfo["classes"] == ("car", "no", "bus") and named(dataset) == ["no"]
    assert true_iou(instances(dataset)[0]["bbox"], [200, 100, 40, 80, 0]) > 0.999
    assert dataset.get_data_info(0)["upright_labels"]
    with pytest.raises(InputError, match="holds the splits train, val; set `split`"):
        OrientedDataset(data_root=str(tmp_path))


def test_a_split_can_be_a_list_or_have_its_own_coco_file(tmp_path):
    files = {"ImageSets/Main/val.txt": "b\n"}
    for name in "ab":
        files |= {f"{name}.jpg": "", f"{name}.txt": f"0 0 9 0 9 4 0 4 {name}"}
    assert named(OrientedDataset(data_root=write(tmp_path / "list", files), split="val")) == ["b"]
    files = {}
    for count, name in enumerate(("train", "valid"), 1):
        (text,) = LABELS["COCO polygons"]([[9, 9, 4, 2, 0]] * count).values()
        files |= {f"{name}/a.jpg": "", f"{name}/_annotations.coco.json": text}
    assert len(named(OrientedDataset(data_root=write(tmp_path / "coco", files), split="val"))) == 2


@pytest.mark.parametrize(
    ("names", "options", "classes", "expected"),
    [
        ({}, {}, ("0", "1", "2"), ["2", "0"]),
        ({}, {"classes": ("a", "b", "c")}, ("a", "b", "c"), ["c", "a"]),
        ({"labels/classes.txt": "x\ny\nbig z\n"}, {}, ("x", "y", "big z"), ["big z", "x"]),
        ({"obj.names": "x\ny\nz"}, {"metainfo": {"classes": ("z", "x")}}, ("z", "x"), ["z", "x"]),
        ({"classes.txt": "x\ny\nz"}, {"rename": {"X": None, "z": "y"}}, ("y",), ["y"]),
    ],
)
def test_where_class_names_come_from(tmp_path, names, options, classes, expected):
    files = {"images/a.jpg": "", "labels/a.txt": "2 .5 .5 .1 .1\n0 .2 .2 .1 .1"}
    root = write_set(tmp_path, files | names)
    assert OrientedDataset(root, lazy_init=True, **options).metainfo["classes"] == classes
    assert named(OrientedDataset(root, **options)) == expected


@pytest.mark.parametrize(("options", "left"), [({}, 60), ({"yolo_ids": [0]}, 180)])
@pytest.mark.filterwarnings("ignore:class 'car'")
def test_the_person_is_found_by_name_among_yolo_classes(tmp_path, options, left):
    files = {"a.jpg": "", "a.txt": "0 .5 .5 .1 .1\n1 .2 .2 .1 .1"}
    root = write_set(tmp_path, files | {"data.yaml": "names: [car, person]"})
    (person,) = instances(PeopleDataset(data_root=root, **options))
    assert person["bbox"][0] == pytest.approx(left)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "0 10 10 50 10 50 30 10 30"}, r"a\.txt:1.*out of range"),
        ({"a.txt": "0 .5 .5 .1 .1 .9"}, r"a\.txt:1.*found 5 coordinates"),
        ({"a.txt": "2 .5 .5 .1 .1", "classes.txt": "car"}, r"a\.txt:1.*class 2 is not among"),
        ({"a.txt": "0 .5 .5 .1 .1", "data.yaml": "names: [car"}, r"data\.yaml: not valid YAML"),
        ({"a.txt": "", "data.yaml": "kpt_shape: [17, 2]"}, r"data\.yaml: describes keypoints"),
        ({"annotations.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({}, "no labelled images"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        OrientedDataset(data_root=write_set(tmp_path, files | {"a.jpg": ""}))


@pytest.mark.parametrize("kind", [OrientedDataset, DOTAFormatDataset])
def test_an_unlabelled_folder_is_a_test_set(tmp_path, kind):
    root = write(tmp_path, {"images/a.png": "", "images/b.png": ""})
    dataset = kind(data_root=root, classes="car", test_mode=True)
    assert len(dataset) == 2 and instances(dataset) == []
