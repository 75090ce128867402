import shutil

import pytest

from tests.helpers import run_python, write_detections


def mmaerial(*arguments):
    return run_python("-m", "mmaerial", *arguments)


def test_help_imports_nothing_heavy():
    result = run_python("-X", "importtime", "-m", "mmaerial", "--help")
    assert "search" in result.stdout
    assert " torch" not in result.stderr and " numpy" not in result.stderr


def test_missing_ops_give_one_line():
    code = "import sys; sys.modules['mmcv._ext'] = None; from mmaerial.cli.main import main; main()"
    result = run_python("-c", code, "export", "--out", "unused")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "mmaerial setup" in line


def test_search_has_no_default_model(tmp_path):
    result = mmaerial("search", tmp_path, "--out", tmp_path)
    assert result.returncode == 1 and "people-starter" in result.stderr and "miss" in result.stderr


@pytest.mark.parametrize("command", ["detect", "search"])
def test_an_unreadable_photo_sets_the_exit_status(command, flight, trained, tmp_path):
    shutil.copy(flight / "DJI_0001.JPG", tmp_path)
    (tmp_path / "cut.JPG").write_bytes((flight / "DJI_0002.JPG").read_bytes()[:5000])
    listing = write_detections(tmp_path / "in.json", {"DJI_0001.JPG": [], "cut.JPG": []})
    source = (
        ["--detections", listing]
        if command == "search"
        else ["--model", trained[0], "--weights", trained[1]]
    )
    result = mmaerial(command, tmp_path, "--out", tmp_path / "out", *source)
    assert result.returncode == 3 and f"NOT SEARCHED: {tmp_path / 'cut.JPG'}" in result.stderr
    assert "in 1 picture\n" in result.stdout and "mmengine" not in result.stdout


def test_an_output_that_cannot_be_written_is_named(flight, trained, tmp_path):
    (tmp_path / "file").touch()
    result = mmaerial(
        "detect",
        flight,
        "--out",
        tmp_path / "file" / "out",
        "--model",
        trained[0],
        "--weights",
        trained[1],
    )
    assert result.returncode == 1 and "cannot be written: Not a directory" in result.stderr
