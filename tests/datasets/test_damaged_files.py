"""Whatever is done to a label or result file, it is read or refused by name."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from mmaerial.datasets.dota import DOTAFormatDataset
from mmaerial.datasets.oriented import OrientedDataset
from mmaerial.datasets.people import PeopleDataset
from mmaerial.datasets.vedai import VEDAIDataset
from mmaerial.errors import InputError
from mmaerial.structures.records import Results
from tests.datasets.test_own_data import LABELS
from tests.datasets.test_people import labels_for
from tests.datasets.test_vehicles import instances, write
from tests.helpers import square

JUNK = ["", "nan", "-1", "1e999", "0", "null", "[]", "{}", '"x"', "é", "\0", "\n", "7", "true"]


def read_people(root):
    return instances(PeopleDataset(data_root=root, test_mode=True))


def read_oriented(root):
    return instances(OrientedDataset(data_root=root, classes="bus"))


def read_detections(root):
    images = Results.load(f"{root}/detections.json").images
    return [{"bbox": found.centre} for image in images for found in image.detections]


FILES = {name: (text, read_people) for name, text in labels_for(20, 10, 60, 40).items()} | {
    "labelTxt/a.txt": (
        "gsd:0.2\n0 0 9 0 9 4 0 4 car 0\n",
        lambda root: instances(DOTAFormatDataset(data_root=root, classes="car")),
    ),
    "obb/a.txt": ("0 .1 .1 .5 .1 .5 .3 .1 .3\n", read_oriented),
    "turned/a.xml": (LABELS["roLabelImg"]([[50, 50, 20, 10, 1]])["a.xml"], read_oriented),
    "annotations.xml": (LABELS["CVAT"]([[50, 50, 20, 10, 1]])["annotations.xml"], read_oriented),
    "Annotations1024/00000007.txt": (
        "21 11 0 11 1 0 1 41 41 1 1 1 21 21\n",
        lambda root: instances(VEDAIDataset(data_root=root)),
    ),
    "detections.json": (
        json.dumps({"version": 1, "images": [{"path": "a", "detections": [square((9, 9))]}]}),
        read_detections,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_changed_or_cut_file(tmp_path, name):
    text, read = FILES[name]
    write(tmp_path, {name: text, "Vehicules1024/00000007_co.png": "", "images/a.jpg": ""})
    Image.new("RGB", (200, 100)).save(tmp_path / "images" / "a.jpg")
    assert len(read(str(tmp_path))) == 1
    spans = [match.span() for match in re.finditer(r'"[^"]*"|[\w.]+|\S', text)]
    cases = [text[:start] + junk + text[end:] for start, end in spans for junk in JUNK]
    for case in [*np.random.permutation(cases)[:400], *(text[:start] for start, _ in spans)]:
        try:
            found = read(write(tmp_path, {name: case}))
        except InputError as error:
            assert str(tmp_path) in str(error)
            continue
        for box in (instance["bbox"] for instance in found):
            assert np.isfinite(box).all(), case
            assert len(box) != 4 or (box[0] <= box[2] and box[1] <= box[3]), case
