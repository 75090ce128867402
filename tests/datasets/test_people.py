import json

import numpy as np
import pytest
from PIL import Image

from mmaerial.datasets.heridal import HERIDALDataset
from mmaerial.datasets.people import PeopleDataset
from mmaerial.errors import InputError
from tests.datasets.test_vehicles import AS_SAVED, instances, write


def voc(x1=20, y1=10, x2=60, y2=40, name="human"):
    box = f"<xmin>{x1}</xmin><xmax>{x2}</xmax><ymin>{y1}</ymin><ymax>{y2}</ymax>"
    return (
        f"<annotation>\n<object><name>{name}</name><bndbox>{box}</bndbox></object>\n</annotation>"
    )


def labels_for(x1, y1, x2, y2):
    w, h = x2 - x1, y2 - y1
    coco = {
        "images": [{"id": 5, "file_name": "images\\a.jpg"}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "Person"}],
        "annotations": [
            {"image_id": "5", "category_id": k, "bbox": [x1, y1, w, h]} for k in (1, 2)
        ],
    }
    return {
        "Annotations/a.xml": voc(x1, y1, x2, y2),
        "labels/a.txt": f"0 {(x1 + w / 2) / 200} {(y1 + h / 2) / 100} {w / 200} {h / 100}\n"
        "3 .5 .5 .1 .1\n",
        "annotations/a.txt": f"{x1},{y1},{w},{h},1,2,0,0\n1,1,9,9,1,4,0,0,\n",
        "instances.json": json.dumps(coco, indent=1),
    }


def coco_people(folder, rows, image_ids=(5,)):
    coco = {
        "images": [{"id": number, "file_name": "a.jpg"} for number in image_ids],
        "categories": [{"id": 2, "name": "person"}],
        "annotations": [{"image_id": 5, "category_id": 2, "bbox": [1, 2, 3, 4]} | r for r in rows],
    }
    (folder / "labels.json").write_text(json.dumps(coco))
    return instances(PeopleDataset(data_root=write(folder, {"a.jpg": ""})))


@pytest.mark.parametrize("spelt", [int, float, str, "{}.0".format])
def test_coco_ids_and_flags_count_however_they_are_written(tmp_path, spelt):
    rows = [{"image_id": spelt(5), "category_id": spelt(2), "iscrowd": spelt(n)} for n in (0, 1)]
    assert [person["ignore_flag"] for person in coco_people(tmp_path, rows)] == [0, 1]


def test_a_photo_listed_twice_in_coco_keeps_each_person_once(tmp_path):
    assert len(coco_people(tmp_path, [{}, {"image_id": 6}], image_ids=(5, 6, 6))) == 2


def test_a_coco_category_that_is_not_listed_is_named(tmp_path):
    with pytest.raises(InputError, match=r"labels\.json.*category 3 is used but not listed"):
        coco_people(tmp_path, [{"category_id": 3}])


def test_people_in_an_image_that_coco_does_not_list_are_reported(tmp_path):
    with pytest.warns(match=r"labels\.json.*does not list.*image_id 9"):
        assert len(coco_people(tmp_path, [{}, {"image_id": 9}])) == 1


@pytest.mark.parametrize(("name", "other"), [("a.xml", "hiker"), ("instances.json", "dog")])
def test_a_class_taken_for_background_is_named(tmp_path, name, other):
    labels = labels_for(0, 0, 9, 9) | {"a.xml": f"<a>{voc()}{voc(name='Hiker')}</a>"}
    with pytest.warns(match=f"'{other}' is not in `names`"):
        dataset = PeopleDataset(data_root=write(tmp_path, {"a.jpg": "", name: labels[name]}))
    assert len(instances(dataset)) == 1


@pytest.mark.parametrize("saved", ["clean", "windows", "tabs", "blank rows"])
@pytest.mark.parametrize("name", labels_for(0, 0, 1, 1))
def test_every_format_gives_the_same_person(tmp_path, name, saved):
    (tmp_path / "images").mkdir()
    stored = Image.new("RGB", (100, 200))
    stored.getexif()[0x0112] = 6  # upright it is 200 by 100
    stored.save(tmp_path / "images" / "a.jpg", exif=stored.getexif())
    for _ in range(5):
        box = [*np.random.randint(0, 50, 2).tolist(), *np.random.randint(51, 100, 2).tolist()]
        root = write(tmp_path, {name: AS_SAVED[saved](labels_for(*box)[name])})
        assert [i["bbox"] for i in instances(PeopleDataset(data_root=root))] == [pytest.approx(box)]


def test_equal_names_in_two_folders_keep_their_own_labels(tmp_path):
    files = {f"images/{n}/a.jpg": "" for n in (1, 2, 3)} | {
        f"labels/{n}/a.xml": voc(n) for n in (1, 2)
    }
    assert [i["bbox"][0] for i in instances(PeopleDataset(data_root=write(tmp_path, files)))] == [
        1,
        2,
    ]


def test_labels_without_any_person_are_an_error(tmp_path):
    with pytest.raises(InputError, match="set `names`"):
        PeopleDataset(data_root=write(tmp_path, {"a.jpg": "", "a.xml": voc(name="hiker")}))


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
def test_visdrone_ignore_regions(tmp_path, separator):
    root = write(
        tmp_path, {"a.jpg": "", "a.txt": "1,1,9,9,0,0,0,0\n5,5,9,9,1,1,0,0".replace(",", separator)}
    )
    assert [i["ignore_flag"] for i in instances(PeopleDataset(data_root=root))] == [1, 0]


@pytest.mark.parametrize(
    ("photos", "labels"), [("{}Images", "{}Images/labels"), ("v/JPEGImages", "v/Annotations")]
)
def test_both_heridal_layouts(tmp_path, photos, labels):
    files = {}
    for name, text in {
        "train_A_1": voc(),
        "train_A_2": "<annotation/>",
        "test_B_1": voc(5),
    }.items():
        split = name.split("_")[0]
        files |= {
            f"{photos.format(split)}/{name}.JPG": "",
            f"{labels.format(split)}/{name}.xml": text,
        }
    root = write(tmp_path, files | {f"{labels.format('test')}/test_no_photo.xml": voc()})
    train, test = (HERIDALDataset(data_root=root, split=split) for split in ("train", "test"))
    assert (len(train), len(instances(train)), len(test)) == (2, 1, 1)
    assert instances(test)[0]["bbox"] == [5, 10, 60, 40]


def test_real_people_have_the_published_counts(real_data):
    def people(dataset):
        return sum(not i["ignore_flag"] for i in instances(dataset))

    assert people(PeopleDataset(data_root=str(real_data("people/visdrone")))) == 4485
    assert people(PeopleDataset(data_root=str(real_data("people/unicamp")))) == 189
    assert (
        sum(
            people(HERIDALDataset(data_root=str(real_data("heridal")), split=s))
            for s in ("train", "test")
        )
        == 8
    )
