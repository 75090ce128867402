import json
import os

import pytest
import torch

from mmaerial.errors import InputError
from mmaerial.io.checkpoints import load_exactly, read_checkpoint, write_weights
from mmaerial.io.files import replacing
from mmaerial.structures.records import Results

# Format 1 as released: it must open whole in every later version.
VERSION_1 = """{"version": 1, "model": {"name": "m", "sha256": "0", "measured": "x"},
 "images": [{"path": "a.jpg", "width": 4000, "height": 3000, "registered": true, "detections": [
  {"label": "person", "score": 0.93, "polygon": [[10, 10], [60, 10], [60, 40], [10, 40]],
   "status": "confirmed", "find": 7, "lon": -91.99, "lat": 46.84, "radius_m": 4.0}]}]}"""


def test_detections_survive_a_round_trip_from_windows(tmp_path):
    (tmp_path / "a.json").write_bytes(b"\xef\xbb\xbf" + VERSION_1.replace("\n", "\r\n").encode())
    Results.load(tmp_path / "a.json").save(tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text()) == json.loads(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.93", "93", "images.0.detections.0.score"),
        ("0.93", "NaN", "score"),
        ("[10, 10],", "[10],", "polygon"),
        ('"version": 1', '"version": 2', "upgrade"),
        ("]}]}", "", "a.json:4"),
    ],
)
def test_bad_detections_name_the_place(tmp_path, old, new, message):
    (tmp_path / "a.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(InputError, match=message):
        Results.load(tmp_path / "a.json")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(InputError, match="No space left"), replacing(tmp_path / "a") as temporary:
        temporary.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_checkpoint_that_carries_code_is_refused(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": {}, "meta": Code()}, tmp_path / "a.pth")
    with pytest.raises(InputError, match="refused"):
        read_checkpoint(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("other", [torch.nn.Linear(3, 3), torch.nn.Linear(2, 3, bias=False)])
def test_weights_of_another_model_are_an_error(tmp_path, other):
    write_weights(tmp_path / "a.safetensors", other.state_dict(), {})
    with pytest.raises(InputError, match="does not match the config"):
        load_exactly(
            torch.nn.Linear(2, 3), read_checkpoint(tmp_path / "a.safetensors")["state_dict"], "a"
        )
