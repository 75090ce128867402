"""Decode a video, and report the parts of it that cannot be decoded."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.stream import Disposition
from av.subtitles.subtitle import AssSubtitle

from mmaerial.errors import InputError
from mmaerial.io.bitstream import CHECKED_CODECS, PacketChecker
from mmaerial.io.depth import convert_to_8_bit, estimate_value_range, normalize_log_profile
from mmaerial.io.progress import usable_cores
from mmaerial.io.sources import check_decodable

# Containers in which seeking is exact. The others are decoded from their start.
_INDEXED_DEMUXERS = ("mov", "matroska")
_OTHER_DEMUXERS = (
    *("avi", "mpegts", "mpeg", "asf", "flv", "mxf", "ogg", "ivf", "dhav", "yuv4mpegpipe"),
    *("h264", "hevc", "mpegvideo", "m4v", "mjpeg", "jpeg_pipe"),
)
# By their names, since FFmpeg would follow a playlist in disguise to the addresses in it.
_OPTIONS = {"format_whitelist": ",".join(_INDEXED_DEMUXERS + _OTHER_DEMUXERS)}
# Timestamps may differ this much from the next frame's, or from the stated duration.
_MAX_GAP_S = 1.0
# A container's own bytes between two video packets: a constant, and a fraction of the payload.
# The constant is just over the 3,200 bytes to which ASF rounds a packet's position.
_MAX_OVERHEAD_BYTES, _MAX_OVERHEAD_FRACTION = 3328, 0.1
_TS_PACKET_SIZES = (188, 192, 204)
_MAX_THREADS = 8
_MAX_PENDING_PACKETS = 32
_SUBTITLE_HEADER_SIZE = 2**16
_COLOR_MODE = re.compile(r"color_md\s*:\s*([\w-]+)")
_FLAT_COLOR_MODE = re.compile("log|cinelike|hlg|flat", re.IGNORECASE)
_HLG_TRANSFER, _PQ_TRANSFER = 18, 16  # ITU-T H.273

type _CheckedFrame = tuple[av.VideoFrame | None, bool]


class Frame(NamedTuple):
    time_s: float
    decoded: av.VideoFrame
    has_log_profile: bool = False

    def grey(self, longest: int) -> np.ndarray:
        """Reduced to at most this side, and not turned upright."""
        width, height = self.decoded.width, self.decoded.height
        factor = -(-max(width, height) // longest)
        size = max(1, width // factor), max(1, height // factor)
        return self.decoded.reformat(*size, "gray", interpolation="AREA").to_ndarray()

    def pixels(self) -> np.ndarray:
        """Upright 8-bit BGR, with the contrast of a standard color profile."""
        components = self.decoded.format.components
        if len(components) == 1 and components[0].bits > 8:
            deep = np.dstack([self.decoded.to_ndarray(format="gray16le")] * 3)
            pixels = convert_to_8_bit(deep, estimate_value_range(deep))
        elif self.has_log_profile or self.decoded.color_trc in (_HLG_TRANSFER, _PQ_TRANSFER):
            pixels = normalize_log_profile(self.decoded.to_ndarray(format="bgr48le"))
        else:
            pixels = self.decoded.to_ndarray(format="bgr24")
        return np.ascontiguousarray(np.rot90(pixels, round(self.decoded.rotation / 90)))


class Damage(NamedTuple):
    start_s: float
    end_s: float | None  # None for the rest of the video


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=_OPTIONS) as container,
        ):
            if not container.streams.video:
                raise ValueError("it holds no pictures")
            yield container
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as a video from 0:00.0 on: {cause}") from None


def read_frames(path: Path, from_s: float = 0) -> Iterator[Frame | Damage]:
    """Yield the frames from `from_s` on, and a `Damage` in place of each damaged interval.

    A decoder would conceal damage with older pixels, in which nobody can be found.

    Raises:
        InputError: If the file cannot be opened; or, after the last frame, if it has more video
            tracks than the one that was read.
    """
    has_log_profile = _has_log_profile(path)
    with _opened(path) as container:
        stream = container.streams.best("video")
        assert isinstance(stream, av.VideoStream)
        if (decoder := stream.codec_context) is None:
            raise ValueError("its codec is unknown")
        check_decodable(decoder.width, decoder.height)
        # With slices in threads, which is the default, H.264's decoder does not mark damage.
        decoder.thread_type, decoder.thread_count = "FRAME", min(usable_cores(), _MAX_THREADS)
        if decoder.name == "mjpeg":  # It ignores invalid data by default.
            decoder.options = {"err_detect": "explode"}
        if from_s and container.format.name.startswith(_INDEXED_DEMUXERS):
            assert stream.time_base
            offset = (stream.start_time or 0) + round(from_s / stream.time_base)
            container.seek(offset, stream=stream)
        clock, last_good_s, is_damaged = _FrameClock(stream), from_s, False
        packets = _demux_packets(container, stream)
        for decoded, is_intact in _CheckedDecoder(decoder).decode_packets(packets):
            time_s = last_good_s if decoded is None else clock.advance(decoded)
            is_damaged |= not is_intact
            # Until the next key frame, all frames depend on the damaged one.
            if decoded is None or not is_intact or (is_damaged and not decoded.key_frame):
                continue
            if time_s >= from_s:
                if is_damaged and (time_s > from_s or not from_s):
                    yield Damage(last_good_s, time_s)
                last_good_s = time_s
                yield Frame(time_s, decoded, has_log_profile)
            is_damaged = False
        if is_damaged:
            yield Damage(last_good_s, None)
        thumbnail = Disposition.attached_pic | Disposition.timed_thumbnails
        other_tracks = [
            str(track.index)
            for track in container.streams.video
            if track.index != stream.index and not track.disposition & thumbnail
        ]
        if other_tracks:
            raise InputError(
                f"{path}: only video track {stream.index} was searched, not track "
                f"{', '.join(other_tracks)}; save each track as a file of its own"
            )


def _get_frame_interval(stream: av.VideoStream) -> float:
    return max(1 / float(stream.guessed_rate or stream.average_rate or 25), 0.001)


class _FrameClock:
    """Increasing frame times, also where timestamps are missing or restart."""

    def __init__(self, stream: av.VideoStream) -> None:
        assert stream.time_base
        self._tick_s = float(stream.time_base)
        self._interval_s = _get_frame_interval(stream)
        self._origin_s = (stream.start_time or 0) * self._tick_s
        # AVI stores no presentation times, so those of reordered frames are wrong.
        self._is_counted = (
            stream.container.format.name == "avi" and stream.codec_context.has_b_frames
        )
        self._time_s = -self._interval_s

    def advance(self, frame: av.VideoFrame) -> float:
        if frame.pts is None or self._is_counted:
            self._time_s += self._interval_s
        elif (time_s := frame.pts * self._tick_s - self._origin_s) > self._time_s:
            self._time_s = time_s
        else:
            self._time_s += self._interval_s
            if frame.key_frame:  # A concatenated recording starts here.
                self._origin_s += time_s - self._time_s
        return round(max(self._time_s, 0), 3)


@dataclass
class _PendingPacket:
    """A packet whose frame the decoder has not returned yet."""

    packet: av.Packet
    pts: int | None
    follows_loss: bool
    is_corrupt: bool | None = None  # None until it is checked


class _CheckedDecoder:
    """Yields each frame with whether it is intact, and (None, False) where data is lost."""

    def __init__(self, decoder: av.VideoCodecContext) -> None:
        self._decoder = decoder
        self._checker = PacketChecker(decoder) if decoder.name in CHECKED_CODECS else None
        self._pending: dict[int, _PendingPacket] = {}  # by index in decoding order
        # Frames that may refer to a pending packet, with their own indices.
        self._held: list[tuple[int, _CheckedFrame]] = []

    def decode_packets(self, packets: Iterable[av.Packet | None]) -> Iterator[_CheckedFrame]:
        index, follows_loss = 0, False
        for packet in packets:
            if packet is not None:
                self._pending[index] = _PendingPacket(packet, packet.pts, follows_loss)
                self._pending.pop(index - _MAX_PENDING_PACKETS, None)
                packet.pts = index  # The decoder copies it to the packet's frame.
                yield from self._decode_packet(packet, index)
                index += 1
            follows_loss = packet is None
        yield from self._decode_packet(None, index)
        yield from (checked for _, checked in self._held)
        if follows_loss:
            yield None, False

    def _decode_packet(self, packet: av.Packet | None, index: int) -> Iterator[_CheckedFrame]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            # With frame threads, the error belongs to an earlier packet.
            if failed := self._pending.get(index - self._decoder.delay):
                failed.is_corrupt = True
            self._held.append((-1, (None, False)))
            return
        for frame in frames:
            self._check_frame(frame)
            while self._held and self._held[0][0] < min(self._pending, default=index + 1):
                yield self._held.pop(0)[1]

    def _check_frame(self, frame: av.VideoFrame) -> None:
        index, frame.pts = frame.pts, None
        if index is None or index not in self._pending:
            self._held.append((-1, (frame, not frame.is_corrupt)))
            return
        # Frames come in display order, and may refer to pending packets that were decoded earlier.
        references = [entry for other, entry in self._pending.items() if other <= index]
        frame.pts = self._pending.pop(index).pts
        if any(entry.follows_loss for entry in references):
            self._held.append((-1, (None, False)))
        if frame.key_frame:
            references = references[-1:]
            self._pending = {i: entry for i, entry in self._pending.items() if i > index}
        if self._checker and self._checker.is_suspect(frame):
            for entry in references:
                if entry.is_corrupt is None:
                    entry.is_corrupt = self._checker.is_corrupt(entry.packet)
        is_intact = not (frame.is_corrupt or any(entry.is_corrupt for entry in references))
        if not is_intact:
            self._held = [
                (other, (earlier, was_intact and other < index))
                for other, (earlier, was_intact) in self._held
            ]
        self._held.append((index, (frame, is_intact)))


def _demux_packets(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.Packet | None]:
    """Yield the packets of `stream`, and None where the container has lost some.

    A gap in the timestamps alone is a pause. It is a loss if the demuxer also skipped bytes.
    """
    is_mp4 = container.format.name.startswith("mov")  # Its index lists every packet.
    end_s = video_end_s = position = None
    payload_size = 0
    # Reordered frames leave gaps of their own, and MPEG's streams may be padded.
    is_regular = not (stream.codec_context.has_b_frames or container.format.name.startswith("mpeg"))
    max_gap_s = 1.5 * _get_frame_interval(stream) if is_regular else _MAX_GAP_S

    def has_skipped_to(offset: int) -> bool:
        max_size = payload_size * (1 + _MAX_OVERHEAD_FRACTION) + _MAX_OVERHEAD_BYTES
        return position is not None and offset - position > max_size

    try:
        for packet in container.demux():
            start_s = None if packet.pts is None else float(packet.pts * packet.time_base)
            if start_s is not None:
                end_s = max(end_s or 0, start_s + float((packet.duration or 0) * packet.time_base))
            if packet.stream_index == stream.index and packet.size:
                # An H.264 or H.265 decoder waits for a key frame or a recovery point by itself.
                lacks_key_frame = video_end_s is None and not packet.is_keyframe
                if lacks_key_frame and stream.codec_context.name not in ("h264", "hevc"):
                    yield None
                if packet.pos is not None:
                    has_gap = start_s is not None and start_s > (video_end_s or 0) + max_gap_s
                    if has_gap and not is_mp4 and has_skipped_to(packet.pos):
                        yield None
                    position, payload_size = packet.pos, 0
                video_end_s = max(video_end_s or 0, start_s or 0)
                yield None if packet.is_corrupt else packet
            payload_size += packet.size
    except av.FFmpegError:
        yield None
        return
    if _is_truncated(container, stream, end_s or 0):
        yield None


def _is_truncated(
    container: av.container.InputContainer, stream: av.VideoStream, end_s: float
) -> bool:
    """Whether the file is shorter than its container states. Its last packet ends at `end_s`."""
    duration_s, file_size = (container.duration or 0) / av.time_base, container.size or 0
    match container.format.name.partition(",")[0]:
        case "mov":
            return any(entry.pos + entry.size > file_size for entry in stream.index_entries)
        case "mpegts":
            return all(file_size % size for size in _TS_PACKET_SIZES)
        case "asf" if container.duration is None:  # FFmpeg drops it if the file size is wrong.
            return True
        case "avi":  # FFmpeg scales the duration to the file size.
            duration_s = stream.frames * float(stream.time_base or 0)
        case "mpeg" | "h264" | "hevc" | "mpegvideo" | "m4v" | "mjpeg" | "jpeg_pipe":
            return False  # They state no length.
    return duration_s - end_s > max(_MAX_GAP_S, 2 / float(stream.average_rate or 1))


def _has_log_profile(path: Path) -> bool:
    """Whether DJI's subtitles name a flat color profile. It cannot change during a recording."""
    text = ""
    with suppress(OSError):
        if subtitle_file := find_subtitle_file(path):
            with subtitle_file.open("rb") as stream:
                text = stream.read(_SUBTITLE_HEADER_SIZE).decode(errors="replace")
    if not _COLOR_MODE.search(text):
        with suppress(InputError), closing(_read_cues(path)) as cues:
            _, text = next(cues, (0, ""))
    mode = _COLOR_MODE.search(text)
    return bool(mode and _FLAT_COLOR_MODE.search(mode[1]))


def find_subtitle_file(video: Path) -> Path | None:
    return next(filter(Path.is_file, map(video.with_suffix, (".SRT", ".srt", ".Srt"))), None)


def recorded_at(path: Path) -> datetime | None:
    """By the clock that the file states, which may be UTC or the camera's own."""
    with _opened(path) as container:
        try:
            return datetime.fromisoformat(container.metadata["creation_time"]).replace(tzinfo=None)
        except KeyError, ValueError:
            return None


def embedded_subtitles(path: Path) -> list[tuple[float, str]]:
    """The start and the text of each cue. Some DJI models keep their telemetry there."""
    return list(_read_cues(path))


def _read_cues(path: Path) -> Generator[tuple[float, str]]:
    with _opened(path) as container:
        yield from (
            (float(packet.pts * packet.time_base), cue.dialogue.decode(errors="replace"))
            for stream in container.streams.subtitles[:1]
            for packet in container.demux(stream)
            if packet.pts is not None
            for cue in stream.decode(packet)
            if isinstance(cue, AssSubtitle)
        )
