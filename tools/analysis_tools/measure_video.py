"""Render a 1080p video of a flight over generated ground, with its subtitles, and time a search."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from mmaerial.structures.records import Results
from tools.analysis_tools.rendered_flights import (
    Hills,
    Shot,
    ground_texture,
    write_srt,
    write_video,
)

_RATE, _SPEED_M_S, _HEIGHT_M, _LINE_S = 30, 8, 40, 30


def flight(seconds: float) -> list[Shot]:
    """Straight down, winding to and fro with a turn every half minute."""
    times = np.arange(0, seconds, 1 / _RATE)
    yaws = 90 * np.tanh(4 * np.sin(np.pi * times / _LINE_S))
    east, north = (np.cumsum(of(np.radians(yaws))) * _SPEED_M_S / _RATE for of in (np.sin, np.cos))
    places = zip(east.tolist(), north.tolist(), yaws.tolist(), strict=True)
    return [Shot(x, y, _HEIGHT_M, yaw, size=(1920, 1080)) for x, y, yaw in places]


def render(shot: Shot) -> np.ndarray:
    """One pixel of the texture for each of the frame, which is quick for flat ground."""
    corners = np.array([[0, 0], [999, 0], [0, 999]], np.float32)
    texels = shot.ground(corners, Hills())[:, :2] * shot.focal_px / shot.up
    matrix = cv2.getAffineTransform(corners, texels.astype(np.float32))
    matrix[:, 2] %= len(ground_texture())
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        ground_texture(), matrix, shot.size, flags=flags, borderMode=cv2.BORDER_WRAP
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", type=Path, help="a folder for the video, which is kept")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--model", default="people-starter")
    parser.add_argument("--render-only", action="store_true")
    arguments = parser.parse_args()
    if not (subtitles := arguments.card / "DJI_0001.SRT").exists():
        arguments.card.mkdir(parents=True, exist_ok=True)
        shots = flight(60 * arguments.minutes)
        write_video(
            subtitles.with_suffix(".MP4"), map(render, shots), _RATE, coder="cabac", b="25M"
        )
        write_srt(subtitles, shots, _RATE)
    if arguments.render_only:
        return
    with tempfile.TemporaryDirectory() as out:
        command = ["search", str(arguments.card), "--model", arguments.model, "--out", out]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "mmaerial", *command], check=True)
        seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        frames_searched = len(Results.load(Path(out, "detections.json")).images)
    processor, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    print(f"{frames_searched} frames in {seconds:.0f} s ({processor:.0f} s busy), {memory:.2f} GB")


if __name__ == "__main__":
    main()
