"""Detect corrupt H.265, VP8, VP9 and WMV packets, which FFmpeg decodes without an error.

The entropy decoder of an intact slice stops at its last byte. That of a corrupt slice loses
synchronization, and stops before it or reads past it. Decoding a packet again with other bytes at
the end of its slices tells these apart. H.265's parsing does not depend on reference frames, so
each of its packets can be checked on its own.
"""

import re

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

CHECKED_CODECS = ("hevc", "vp8", "vp9", "wmv2")
_START_CODE = b"\0\0\1"
_FIRST_NON_SLICE_TYPE = 32
# Arbitrary slice data. It has no zeros, so it holds no start code.
_FILLER = np.random.default_rng(0).integers(1, 256, 32, np.uint8).tobytes()
_MIN_SLICE_SIZE = 512
# A band of rows is suspect if it changed this much more than in the previous frame.
_CHANGE_RATIO, _CHANGE_MARGIN = 1.3, 1.5


class PacketChecker:
    """Checks the packets of one stream. That takes three decodes, so frames are screened first."""

    def __init__(self, decoder: av.VideoCodecContext) -> None:
        self._codec, self._extradata = decoder.name, decoder.extradata
        self._size = decoder.width, decoder.height
        # ISO 14496-15: after an hvcC record, NAL units have a length prefix and no start code.
        record = (decoder.extradata or b"") if decoder.name == "hevc" else b""
        self._prefix_size = (record[21] & 3) + 1 if len(record) > 22 and record[0] == 1 else 0
        self._reformatter = VideoReformatter()
        self._thumbnail: np.ndarray | None = None
        self._change = np.zeros(1)

    def is_suspect(self, frame: av.VideoFrame) -> bool:
        """Whether `frame` differs abruptly from the frame of the previous call."""
        sampled = self._reformatter.reformat(frame, 128, 96, "bgr24", interpolation="POINT")
        thumbnail = cv2.resize(sampled.to_ndarray(), (16, 12), interpolation=cv2.INTER_AREA)
        previous, self._thumbnail = self._thumbnail, thumbnail
        if previous is None:
            return True
        limit = _CHANGE_RATIO * self._change + _CHANGE_MARGIN
        self._change = cv2.absdiff(thumbnail, previous).mean((1, 2))
        return bool((self._change > limit).any())

    def is_corrupt(self, packet: av.Packet) -> bool:
        if self._codec == "hevc":
            units = self._split_units(bytes(packet))
            slices = [n for n, unit in enumerate(units) if unit[0] >> 1 < _FIRST_NON_SLICE_TYPE]
        else:  # Parsing an inter frame depends on the frames before it.
            units, slices = [bytes(packet)], [0] if packet.is_keyframe else []
        slices = [index for index in slices if len(units[index]) >= _MIN_SLICE_SIZE]
        if not slices or (original := self._decode_units(units)) is None:
            return False  # The stream's own decoder reports errors.
        # Blocks that were never decoded keep the zeros of a new buffer.
        if not original[:, ::8, ::8].any(0).all():
            return True
        extended = self._decode_units([u + _FILLER * (n in slices) for n, u in enumerate(units)])
        if extended is not None and not np.array_equal(original, extended):
            return True
        for index in slices:
            edited = units.copy()
            edited[index] = units[index][: -len(_FILLER)] + _FILLER
            if (altered := self._decode_units(edited)) is not None and (altered == original).all():
                return True
        return False

    def _split_units(self, packet: bytes) -> list[bytes]:
        """The NAL units, without the zeros and `cabac_zero_words` that may pad them."""
        if self._prefix_size:
            units, offset = [], 0
            while (start := offset + self._prefix_size) < len(packet):
                offset = start + int.from_bytes(packet[offset:start])
                units.append(packet[start:offset])
        else:
            units = packet.split(_START_CODE)[1:]
        return [data for unit in units if (data := unit[: len(unit) - _count_padding(unit)])]

    def _decode_units(self, units: list[bytes]) -> np.ndarray | None:
        """The (3, h, w) YUV planes that a new decoder returns, or None if it returns no frame."""
        size, start_code = self._prefix_size, _START_CODE if self._codec == "hevc" else b""
        data = b"".join((len(u).to_bytes(size) if size else start_code) + u for u in units)
        decoder = av.CodecContext.create(self._codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata, decoder.thread_count = self._extradata, 1
        decoder.width, decoder.height = self._size
        decoder.options = {
            "flags": "output_corrupt",
            "flags2": "showall",
            "skip_loop_filter": "all",
        }
        try:
            frames = decoder.decode(av.Packet(data)) + decoder.decode(None)
        except av.FFmpegError:
            return None
        return frames[-1].to_ndarray(format="yuv444p") if frames else None


def _count_padding(unit: bytes) -> int:
    padding = re.match(rb"\0*(\x03\0\0)*", unit[::-1])
    return padding.end() if padding else 0
