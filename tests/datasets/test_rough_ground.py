import cv2
import numpy as np
import torch
from mmdet.structures.bbox import HorizontalBoxes

from mmaerial.datasets.background import BackgroundDataset
from mmaerial.datasets.posed_figures import draw_posed_person
from mmaerial.datasets.relief import cast_shadows
from mmaerial.datasets.transforms import paste_people
from mmaerial.datasets.transforms.camera import RandomPalette
from mmaerial.datasets.transforms.paste_people import PastePeople
from mmaerial.datasets.transforms.rough_ground import BleachGround, PasteRocks
from tools.analysis_tools.measure_people import count_hits


def ground(*boxes):
    return {
        "img": np.full((96, 96, 3), 100, np.uint8),
        "gt_bboxes": HorizontalBoxes(torch.tensor(boxes).reshape(-1, 4).float()),
        "gt_bboxes_labels": np.zeros(len(boxes), np.int64),
        "gt_ignore_flags": np.zeros(len(boxes), bool),
    }


def test_a_wall_under_a_sun_at_45_degrees_throws_a_shadow_of_its_height():
    heights = np.zeros((4, 60), np.float32)
    heights[:, 30:40] = 11
    shadow = cast_shadows(heights, np.array([1, 0, 1]) / 2**0.5)[0]
    assert np.flatnonzero(shadow > 0.5).tolist() == list(range(20, 30))


def test_a_posed_figures_box_fits_its_body():
    for seed in range(8):
        figure = draw_posed_person(np.random.RandomState(seed))
        body = np.argwhere(figure.pixels[..., 3] == 255)[:, ::-1]
        assert abs((body.min(0) + body.max(0)) / 2 - figure.box[:2]).max() < 2
        assert abs(np.ptp(body, axis=0) - figure.box[2:4]).max() < 5


def test_rocks_never_cover_a_labelled_person():
    rocks = PasteRocks(prob=1, fields=1)
    assert rocks(ground())["img"].std() > 1
    assert rocks(ground([10, 10, 30, 30]))["img"].std() == 0


def test_bleaching_greys_green_ground_but_never_a_labelled_person():
    np.random.seed(0)
    green = np.full((96, 96, 3), (20, 120, 20), np.uint8)
    greyed = [np.ptp(BleachGround(1)(ground() | {"img": green})["img"], axis=2) for _ in range(5)]
    assert 0.2 < (np.array(greyed) < 30).mean() < 0.9
    assert (BleachGround(1)(ground([10, 10, 30, 30]) | {"img": green})["img"] == green).all()


def test_a_partly_hidden_person_shows_at_least_a_third(monkeypatch):
    figure = draw_posed_person(np.random.RandomState(0))
    figure.pixels[..., :3] = 255

    def shown(hidden):
        np.random.seed(0)
        paste = PastePeople(most=1, length=(30, 30), hidden=hidden)
        monkeypatch.setattr(paste, "_person", lambda _: figure)
        monkeypatch.setattr(paste, "_decoy", lambda *_: figure._replace(pixels=0 * figure.pixels))
        samples = [paste(ground()) for _ in range(60)]
        return np.median([(s["img"] > 150).sum() for s in samples if len(s["gt_bboxes"])])

    assert 1 / 3 < shown(1) / shown(0) < 0.9


def test_what_a_background_set_labels_is_ignored(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), ground()["img"])
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.25 0.25")
    source = {"type": "mmaerial.PeopleDataset", "data_root": str(tmp_path)}
    (instance,) = BackgroundDataset(source).get_data_info(0)["instances"]
    assert instance["ignore_flag"] and instance["bbox"] == [36, 36, 60, 60]


def test_every_palette_tells_hot_from_cold():
    np.random.seed(0)
    ramp = np.tile(np.arange(256, dtype=np.uint8)[None, :, None], 3)
    for _ in range(60):
        colours = RandomPalette(coloured=1)({"img": ramp})["img"][0].astype(int)
        assert np.ptp(colours, axis=0).max() > 60
        assert abs(np.diff(colours, axis=0)).max() < 40


def test_people_whom_nobody_could_see_are_not_pasted(monkeypatch):
    paste = PastePeople(most=20, length=(20, 30))
    figure = draw_posed_person(np.random.RandomState(0))
    monkeypatch.setattr(paste, "_person", lambda _: figure)
    monkeypatch.setattr(paste, "_decoy", lambda *_: figure._replace(pixels=0 * figure.pixels))
    monkeypatch.setattr(paste_people, "_lit_like", lambda cutout, *_: cutout)
    for value, is_seen in ((100, False), (250, True)):
        figure.pixels[..., :3] = value
        assert any(len(paste(ground())["gt_bboxes"]) for _ in range(3)) == is_seen


def test_a_person_counts_once_and_ignored_ground_not_at_all():
    people, ignored = np.array([[0, 0, 20, 20], [15, 0, 35, 20]]), np.array([[50, 0, 70, 20]])
    both, first, doubtful, stone = [17, 5], [5, 5], [60, 5], [90, 5]
    assert count_hits(np.array([both, first, first, doubtful, stone]), people, ignored) == (2, 2)
    assert count_hits(np.zeros((0, 2)), people, ignored) == (0, 0)
