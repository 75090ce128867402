from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest

from mmaerial.datasets.scenes import draw_ground
from mmaerial.errors import InputError
from mmaerial.io import video
from mmaerial.io.bitstream import PacketChecker
from mmaerial.io.listing import find_imagery, is_video
from mmaerial.io.video import Damage, Frame, read_frames

RATE, FRAME_COUNT, GOP_SIZE, WIDTH, HEIGHT = 25, 40, 10, 256, 160
X265 = f"log-level=none:pools=none:keyint={GOP_SIZE}:min-keyint={GOP_SIZE}:scenecut=0:qp=12"
ENCODER_OPTIONS = {
    "libx264": {"preset": "superfast", "qp": "12", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": X265},
    "libvpx": {"deadline": "realtime", "cpu-used": "-8", "threads": "1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}
CODECS = {
    **{f"h264.{suffix}": "libx264" for suffix in ("mp4", "mkv", "avi", "ts", "flv", "h264")},
    **{f"h265.{suffix}": "libx265" for suffix in ("mp4", "ts", "hevc")},
    "vp8.webm": "libvpx",
    "vp9.webm": "libvpx-vp9",
    "mpeg2.mpg": "mpeg2video",
    "wmv2.wmv": "wmv2",
}


@cache
def render_frames():
    random = np.random.RandomState(0)
    ground = draw_ground(WIDTH + 2 * FRAME_COUNT, HEIGHT, random)
    noise = random.randint(0, 12, (FRAME_COUNT, HEIGHT, WIDTH, 3), np.uint8)
    return [cv2.add(ground[:, 2 * n : 2 * n + WIDTH], noise[n]) for n in range(FRAME_COUNT)]


def encode_video(path, codec="libx264", frames=None, ticks=None, track_count=1, **options):
    """`ticks` are the frames' times in units of 1 / RATE."""
    frames = render_frames() if frames is None else frames
    pixel_format = options.pop("pixel_format", "yuv420p")
    options = {"g": str(GOP_SIZE), "b": "3M"} | ENCODER_OPTIONS.get(codec, {}) | options
    muxer_options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=muxer_options) as container:
        streams = [container.add_stream(codec, RATE, options) for _ in range(track_count)]
        for encoder in (stream.codec_context for stream in streams):
            encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, pixel_format
        for stream in streams:
            for tick, pixels in zip(ticks or range(len(frames)), frames, strict=True):
                frame = av.VideoFrame.from_ndarray(
                    pixels, "gray16le" if pixels.ndim == 2 else "bgr24"
                )
                frame.pts, frame.time_base = tick, Fraction(1, RATE)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


@pytest.fixture(scope="module", params=CODECS)
def intact_video(request, tmp_path_factory):
    return encode_video(tmp_path_factory.mktemp("video") / request.param, CODECS[request.param])


def list_packets(path):
    with av.open(str(path)) as container:
        return [packet for packet in container.demux(video=0) if packet.size]


def read_video(path, from_s=0):
    """The frames by their indices, and the damage."""
    items = list(read_frames(path, from_s))
    frames = {round(item.time_s * RATE): item for item in items if isinstance(item, Frame)}
    return frames, [item for item in items if isinstance(item, Damage)]


def compute_error(frame, expected):
    return cv2.absdiff(frame.pixels(), expected).mean()


def assert_frames_match_source(frames):
    assert max(compute_error(frame, render_frames()[n]) for n, frame in frames.items()) < 6


def test_video_is_found_and_decoded_without_its_suffix(intact_video, tmp_path):
    (path := tmp_path / "FILE0001.CHK").write_bytes(intact_video.read_bytes())
    assert find_imagery([tmp_path]) == [path] and is_video(path)
    frames, damage = read_video(path)
    assert (list(frames), damage) == (list(range(FRAME_COUNT)), [])
    assert_frames_match_source(frames)
    frames, damage = read_video(path, 23 / RATE)
    assert (list(frames), damage) == (list(range(23, FRAME_COUNT)), [])


def test_truncated_video_is_damaged_to_its_end(intact_video, tmp_path):
    packet = [packet for packet in list_packets(intact_video) if packet.is_keyframe][1]
    path = tmp_path / intact_video.name
    path.write_bytes(intact_video.read_bytes()[: packet.pos + packet.size // 2])
    frames, damage = read_video(path)
    assert damage == [Damage(max(frames) / RATE, None)] and 5 < max(frames) < GOP_SIZE


@pytest.mark.parametrize("thread_count", [1, 4])
def test_corrupt_key_frame_is_reported_with_times(
    intact_video, thread_count, tmp_path, monkeypatch
):
    monkeypatch.setattr(video, "usable_cores", lambda: thread_count)
    packet = [packet for packet in list_packets(intact_video) if packet.is_keyframe][1]
    data, start = bytearray(intact_video.read_bytes()), packet.pos + packet.size // 3
    size = min(4096, packet.size // 3)
    data[start : start + size] = np.random.default_rng(0).bytes(size)
    (path := tmp_path / intact_video.name).write_bytes(data)
    frames, (damage,) = read_video(path)
    assert 6 / RATE <= damage.start_s < GOP_SIZE / RATE
    assert damage.end_s == pytest.approx(2 * GOP_SIZE / RATE, abs=2.1 / RATE)
    assert not any(damage.start_s < frame.time_s < damage.end_s for frame in frames.values())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pixel_format": "yuv420p10le"},
        {"x265-params": f"{X265}:pools=1:slices=2:hash=1:bframes=0"},
    ],
)
def test_h265_check_separates_intact_and_corrupt_packets(options, tmp_path):
    path = encode_video(tmp_path / "a.mp4", "libx265", render_frames()[:12], **options)
    random = np.random.default_rng(0)
    with av.open(str(path)) as container:
        checker = PacketChecker(container.streams.video[0].codec_context)
    for packet in list_packets(path):
        assert not checker.is_corrupt(packet)
        data, start = bytearray(packet), packet.size * 2 // 3
        data[start : start + 200] = random.bytes(200)
        assert checker.is_corrupt(av.Packet(bytes(data)))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".flv"])
def test_pause_in_variable_frame_rate_is_not_damage(suffix, tmp_path):
    ticks = [n + 45 * (n > 14) for n in range(FRAME_COUNT)]
    frames, damage = read_video(encode_video(tmp_path / f"a{suffix}", ticks=ticks))
    assert (list(frames), damage) == (ticks, [])


def test_lost_clusters_are_damage_and_not_a_pause(tmp_path):
    path = encode_video(tmp_path / "a.mkv", ticks=range(0, 5 * FRAME_COUNT, 5), bf="0")
    _, second, third, _ = (packet.pos for packet in list_packets(path) if packet.is_keyframe)
    data = path.read_bytes()
    start, end = (data.rindex(b"\x1f\x43\xb6\x75", 0, offset) for offset in (second, third))
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])
    assert read_video(path)[1] == [Damage(1.8, 4)]


def test_concatenated_recordings_keep_all_frames(tmp_path):
    data = encode_video(tmp_path / "a.h264").read_bytes()
    (tmp_path / "b.h264").write_bytes(2 * data)
    assert list(read_video(tmp_path / "b.h264")[0]) == list(range(2 * FRAME_COUNT))
    data = encode_video(tmp_path / "a.mpg", "mpeg2video").read_bytes()
    (tmp_path / "b.mpg").write_bytes(2 * data)
    assert len(read_video(tmp_path / "b.mpg")[0]) == 2 * FRAME_COUNT


def test_second_video_track_is_reported_after_the_first_is_read(tmp_path):
    frames = read_frames(
        encode_video(tmp_path / "a.mp4", frames=render_frames()[:3], track_count=2)
    )
    assert [next(frames).time_s for _ in range(3)] == [0, 0.04, 0.08]
    with pytest.raises(InputError, match="only video track 0 was searched, not track 1"):
        next(frames)


@pytest.mark.parametrize(
    "color_mode", ["color_md: dlog_m", "color_md : d_log", "color_md: default"]
)
def test_log_profile_is_normalized_if_subtitles_name_it(color_mode, tmp_path):
    original = cv2.normalize(render_frames()[0], None, 0, 255, cv2.NORM_MINMAX)
    gray = original.mean(2, keepdims=True)
    flat = (60 + 0.5 * (gray + 0.7 * (original - gray))).astype(np.uint8)
    path = encode_video(tmp_path / "a.mp4", frames=[flat])
    path.with_suffix(".SRT").write_text(f"1\n00:00:00,000 --> 00:00:00,040\n[{color_mode}]\n")
    (frame,) = read_frames(path)
    if "default" in color_mode:
        assert compute_error(frame, flat) < 3
    else:
        pixels = frame.pixels()
        assert pixels.std() > 0.85 * original.std()
        assert np.ptp(pixels, axis=2).mean() > 0.85 * np.ptp(original, axis=2).mean()


def test_radiometric_video_is_stretched(tmp_path):
    gray = cv2.normalize(render_frames()[0][..., 1], None, 0, 255, cv2.NORM_MINMAX)
    deep = 28315 + 10 * gray.astype(np.uint16)
    (frame,) = read_frames(
        encode_video(tmp_path / "a.mkv", "ffv1", [deep], pixel_format="gray16le")
    )
    assert compute_error(frame, cv2.merge([gray] * 3)) < 6
