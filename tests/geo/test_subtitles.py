import numpy as np
import pytest

from mmaerial.geo import pinhole
from mmaerial.geo.subtitles import Telemetry, parse_srt, read_srt
from mmaerial.search.flight import search_flight
from mmaerial.sequence.card import Card
from mmaerial.structures.records import Results
from tools.analysis_tools.rendered_flights import Hills, Shot, metres_off, write_photo, write_srt

SIZE = (1920, 1080)
PIXELS_A_MILLIMETRE = 1920 * 1.25 / 43.267


@pytest.mark.parametrize(
    ("name", "place", "height", "focal", "pitch"),
    [
        ("Avata360.SRT", (6.500739, 53.505080), 5.4, 28, 0),
        ("MAVIC3.srt", (-3.50440, 3.50531), None, 24, None),
        ("Mini5PRO.SRT", (6.500719, 53.505108), 6, 24, None),
        ("air2s.srt", (2.504156, 41.504724), None, 24, None),
        ("matrice_300.srt", (-6.5020, 36.5046), 0.3, None, None),
        ("mavic_2_style.SRT", (149.5051, -20.5033), None, None, None),
        ("mavic_2pro_new.SRT", (-60.506702, -35.500155), None, 28, None),
        ("mavic_air.SRT", None, None, None, None),
        ("mavic_mini.SRT", (-121.5058, 48.5071), 200.7, None, None),
        ("mavic_pro.SRT", (149.5051, -20.5033), 1.9, None, None),
        ("mavic_pro_buggy.SRT", (-1.5018, 42.5068), None, None, None),
        ("neo2_nogps.SRT", (-84.501966, 32.508932), 0.4, None, None),
        ("old_format.SRT", (149.5051, -20.5033), 1.9, None, None),
        ("p4_rtk.SRT", (-58.501745, -34.507922), 85.8, None, -24.4),
        ("p4p_sample.SRT", (8.5090, 47.5092), 45.6, None, None),
    ],
)
def test_the_first_cue_of_each_model(name, place, height, focal, pitch, real_data):
    photo = Telemetry(read_srt(real_data("srt") / name)).at(0, SIZE)
    assert photo.place == (place and pytest.approx(place, abs=1e-7))
    assert (photo.height_m, photo.pitch) == (height, pitch)
    assert photo.focal_px == (focal and pytest.approx(focal * PIXELS_A_MILLIMETRE, rel=1e-4))


def cue(lon, lat=10):
    return f"[latitude: {lat:.4f}] [longitude: {lon:.4f}]"


def test_a_fix_that_stands_in_many_cues_is_interpolated_also_across_the_date_line():
    texts = [(n / 10, cue((179.9996 + n // 10 * 0.0002 + 180) % 360 - 180)) for n in range(40)]
    telemetry = Telemetry(texts)
    assert [telemetry.at(t, SIZE).lon for t in (0.5, 2.5)] == pytest.approx([179.9997, -179.9999])
    assert telemetry.at(1, SIZE).fix_error_m > 5  # Four decimals are 11 m apart.


def test_no_position_is_made_up_where_the_fix_or_the_subtitles_end():
    telemetry = Telemetry([(n, cue(5) if n < 3 or n > 15 else cue(0, 0)) for n in range(20)])
    assert [telemetry.at(t, SIZE).lon for t in (2, 9, 17, 30)] == [5, None, 5, None]


def test_damaged_subtitles_never_crash(real_data, tmp_path):
    for path in real_data("srt").iterdir():
        clean = np.array(list(path.read_text("utf-8-sig")[:900]))
        for _ in range(15):
            damaged = clean.copy()
            damaged[np.random.randint(len(clean), size=12)] = np.random.choice(
                list("09.,:-\n ("), 12
            )
            (tmp_path / "a.srt").write_text("".join(damaged), "utf-8")
            photo = Telemetry(read_srt(tmp_path / "a.srt")).at(0.5, SIZE)
            assert photo.lat is None or abs(photo.lat) <= 90


@pytest.mark.parametrize(
    ("text", "expected_mm"),
    [
        ("[focal_len: 52.00] [dzoom: 4.00]", 208),
        ("[focal_len: 52.00]\n\n0\n[dzoom_ratio: 40000, delta:0]", 208),
        ("[focal_len: 52.00] [dzoom: 4.00]\n\n0\n[dzoom_ratio: 10000, delta:0]", 208),
        ("[focal_len : 240] [dzoom_ratio: 2.00]", 48),
        ("F/2.8, SS 678.52, ISO 100, EV 0, DZOOM 2.000, GPS (-3.9130, 56.5019, 26)", 48),
    ],
)
def test_digital_zoom_scales_the_focal_length(text, expected_mm):
    cues = parse_srt(f"1\n00:00:00,000 --> 00:00:01,000\n{text}\n\n")
    state = pinhole.tagged_state(Telemetry(cues).at(0, SIZE), SIZE)
    focal_px = np.exp(state[pinhole.LOG_FOCAL]) * np.hypot(*SIZE) / 2
    assert focal_px == pytest.approx(expected_mm * PIXELS_A_MILLIMETRE, rel=0.06)


@pytest.mark.parametrize("filler", [b"\xff" * 64, b"\0" * 300, None], ids=["ff", "zero", "cut"])
def test_corruption_at_any_offset_gives_no_wrong_position(filler, tmp_path):
    shots, path = [Shot(3 * second, 0, 50) for second in range(4)], tmp_path / "a.srt"
    write_srt(path, shots, rate=1)
    data = path.read_bytes()
    for offset in range(len(data) // 4, len(data), 3):
        path.write_bytes(data[:offset] + (filler + data[offset + len(filler) :] if filler else b""))
        telemetry = Telemetry(read_srt(path))
        assert metres_off(*telemetry.at(0, SIZE).place, shots[0].place) < 0.2
        for second, shot in enumerate(shots):
            metadata = telemetry.at(second, SIZE)
            # A cue that lost its fix takes that of its neighbour, 3 m away.
            assert metadata.place is None or metres_off(*metadata.place, shot.place) < 3.2
            assert metadata.height_m in (None, 50)


def test_corrupt_srt_is_reported_and_its_intact_cues_are_used(tmp_path):
    shot, card, srt = Shot(0, 0, 50, size=(160, 120)), tmp_path / "card", tmp_path / "card/a.SRT"
    write_photo(card / "frame.jpg", shot.render(Hills()), Shot(900, 0, 50))
    write_srt(srt, [shot] * 2, rate=1)
    srt.write_bytes(srt.read_bytes() + b"\xff" * 64)
    frame = {"path": "frame.jpg", "video": str(card / "a.MP4"), "time_s": 0, "detections": []}
    Results(images=[frame | {"width": 160, "height": 120}]).save(tmp_path / "boxes.json")
    results = search_flight(card, tmp_path / "out", tmp_path / "boxes.json", progress=False)
    (damaged,) = results.not_searched
    assert damaged.path == str(srt) and "64 characters" in damaged.error
    (searched,) = (image for image in results.images if image.video)
    assert metres_off(searched.lon, searched.lat, shot.place) < 0.2
    assert len(Card.of(results.images).photos) == 2
