import json
import shutil
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from mmaerial import AerialInferencer
from mmaerial.geo.footage import Footage
from mmaerial.io.store import Store
from mmaerial.search.flight import search_flight
from mmaerial.sequence import frames
from mmaerial.sequence.card import list_pictures
from tests.conftest import made_once
from tests.helpers import square
from tests.search.test_flight import finds_of
from tools.analysis_tools.rendered_flights import Hills, Shot, metres_off, write_srt, write_video

RATE, FLAT = 10, Hills()
SHOTS = [Shot(0, 0.6 * n, 70, 0, -70, size=(480, 270)) for n in range(16 * RATE)]
THING = np.array([[10.0, 70, 0]])


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """Two frames in three are smeared."""

    def make(folder):
        pictures = (cv2.blur(s.render(FLAT), (7 if n % 3 else 1, 1)) for n, s in enumerate(SHOTS))
        write_video(folder / "DJI_0001.MP4", pictures, RATE)
        write_srt(folder / "DJI_0001.SRT", SHOTS, RATE)

    return made_once(tmp_path_factory, "video", make)


def extract(video, out):
    return list_pictures([video], out, Store(out / ".progress"), progress=False)


def search_for_the_thing(card, out):
    """With a perfect detector on the frames picked."""
    images = []
    for frame in extract(card / "DJI_0001.MP4", out):
        (pixel,) = SHOTS[round(frame.time_s * RATE)].pixels(THING)
        found = [] if np.isnan(pixel).any() else [square(pixel, side=12)]
        images.append(frame.model_dump() | {"detections": found})
    (out / "boxes.json").write_text(json.dumps({"images": images}))
    return search_flight(card, out, out / "boxes.json", progress=False)


def test_few_sharp_frames_show_all_the_ground_twice(card, tmp_path):
    picked = [round(frame.time_s * RATE) for frame in extract(card / "DJI_0001.MP4", tmp_path)]
    assert 5 <= len(picked) <= 12 and all(number % 3 == 0 for number in picked)
    ground = np.array([[0, north, 0] for north in range(20, 110, 3)])
    assert np.sum([~np.isnan(SHOTS[n].pixels(ground)[:, 0]) for n in picked], 0).min() >= 2


def test_a_thing_in_a_hundred_frames_is_one_find_where_the_subtitles_put_it(card, tmp_path):
    assert sum(not np.isnan(shot.pixels(THING)).any() for shot in SHOTS) >= 100
    results = search_for_the_thing(card, tmp_path)
    (find,) = finds_of(results).values()
    assert find.status == "confirmed" and not results.not_searched
    assert metres_off(find.lon, find.lat, THING[0]) < 2 and find.radius_m < 25


def test_without_subtitles_it_is_one_find_without_a_position(card, tmp_path):
    (tmp_path / "card").mkdir()
    shutil.copy(card / "DJI_0001.MP4", tmp_path / "card")
    (find,) = finds_of(search_for_the_thing(tmp_path / "card", tmp_path / "out")).values()
    assert (find.status, find.lon) == ("confirmed", None) and "no GPS" in find.position_note


def test_search_gives_each_frame_its_video_time_and_place(card, tmp_path):
    results = search_flight(card, tmp_path, AerialInferencer("vehicles"), progress=False)
    assert len(results.images) >= 5
    for image in results.images:
        assert (image.video, image.model) == (str(card / "DJI_0001.MP4"), "vehicles")
        assert metres_off(image.lon, image.lat, SHOTS[round(image.time_s * RATE)].place) < 1


@pytest.mark.parametrize("is_saved", [True, False])
def test_detect_takes_videos_beside_photos_and_refuses_thermal_ones(is_saved, flight, tmp_path):
    shots = SHOTS[:12]
    for name in ("DJI_0001_W", "DJI_0001_T"):
        write_video(tmp_path / f"{name}.MP4", (shot.render(FLAT) for shot in shots), RATE)
    write_srt(tmp_path / "DJI_0001_W.SRT", shots, RATE)
    inputs = [tmp_path, flight / "DJI_0000.JPG"]
    results = AerialInferencer("vehicles")(inputs, tmp_path / "out" if is_saved else None)
    wide = [image for image in results.images if (image.video or "").endswith("_W.MP4")]
    assert [image.time_s for image in wide] == [0, 1.1] and len(results.images) == 5
    assert metres_off(wide[1].lon, wide[1].lat, shots[11].place) < 0.2
    assert all(Path(image.path).is_file() for image in results.images)
    assert ["--model thermal" in image.error for image in results.not_searched] == [True] * 2


def test_a_killed_run_goes_on_from_its_last_frame_and_picks_the_same(card, tmp_path, monkeypatch):
    video, pick, starts = card / "DJI_0001.MP4", frames.pick_frames, []
    whole = [frame.time_s for frame in extract(video, tmp_path / "whole")]

    def killed(decoded):
        yield from islice(pick(decoded), 4)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(frames, "pick_frames", killed)
        extract(video, tmp_path)
    read = frames.read_frames
    monkeypatch.setattr(
        frames, "read_frames", lambda *given: starts.append(given[1]) or read(*given)
    )
    for _ in range(2):
        assert [frame.time_s for frame in extract(video, tmp_path)] == whole
    assert starts == [whole[3]]


def position_of_second(video, second):
    with av.open(str(video)) as container:
        return next(p.pos for p in container.demux(video=0) if p.pts * p.time_base >= second)


@pytest.mark.parametrize("kind", ["cut", "overwritten"])
def test_damage_is_reported_from_its_time_and_the_rest_is_searched(kind, card, tmp_path):
    data, at = (card / "DJI_0001.MP4").read_bytes(), position_of_second(card / "DJI_0001.MP4", 7.3)
    rest = b"" if kind == "cut" else b"\xff" * 300 + data[at + 400 :]
    (tmp_path / "a.mp4").write_bytes(data[: at + 100] + rest)
    *picked, fault = extract(tmp_path / "a.mp4", tmp_path)
    end = "its end" if kind == "cut" else "0:08.0"
    assert f"damaged from 0:07.2 to {end}" in fault.error and fault.time_s == 7.2
    times = [frame.time_s for frame in picked]
    assert 7.2 in times and max(times) == (7.2 if kind == "cut" else 15.9)


@pytest.mark.parametrize(
    "content", [b"", b"\0\0\0\x18ftypmp42" + bytes(99), b"ffconcat version 1.0\nfile real.mp4\n"]
)
def test_what_is_no_video_is_not_searched(content, card, tmp_path):
    shutil.copy(card / "DJI_0001.MP4", tmp_path / "real.mp4")
    (tmp_path / "a.mp4").write_bytes(content)
    (fault,) = extract(tmp_path / "a.mp4", tmp_path)
    assert fault.error.startswith("cannot be read as a video from 0:00.0")


def test_a_turned_video_is_upright(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = 255
    write_video(tmp_path / "a.mov", [picture], RATE)
    data = (tmp_path / "a.mov").read_bytes()
    at, one = data.index(b"tkhd") + 44, 0x10000  # ISO 14496-12: this matrix turns it clockwise.
    matrix = np.array([0, one, 0, -one, 0, 0, 0, 0, one << 14], ">i4").tobytes()
    (tmp_path / "a.mov").write_bytes(data[:at] + matrix + data[at + 36 :])
    (frame,) = extract(tmp_path / "a.mov", tmp_path)
    assert frame.size == (48, 64) and cv2.imread(frame.path)[4, 44].min() > 200


def test_subtitles_inside_the_video_are_read(card, tmp_path):
    with (
        av.open(str(card / "DJI_0001.MP4")) as video,
        av.open(str(card / "DJI_0001.SRT")) as subtitles,
        av.open(str(tmp_path / "a.mkv"), "w") as both,
    ):
        copies = [both.add_stream_from_template(part.streams[0]) for part in (video, subtitles)]
        for part, copy in zip((video, subtitles), copies, strict=True):
            for packet in filter(lambda packet: packet.size, part.demux()):
                packet.stream = copy
                both.mux(packet)
    photo = Footage(tmp_path / "a.mkv").metadata(5, (480, 270))
    assert metres_off(*photo.place, SHOTS[5 * RATE].place) < 0.2
