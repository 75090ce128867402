"""Identify a file's format from its first bytes, or from its suffix if those are damaged."""

import re
import zipfile
from enum import Enum
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".mts", ".m2ts", ".ts"}
RAW_SUFFIXES = {
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"),
    *(".gpr", ".iiq", ".3fr", ".pef", ".srw"),
}
# Fisheye and stereo recordings, in containers that would otherwise be decoded.
MULTI_LENS_SUFFIXES = {".mpo", ".insp", ".insv", ".osv"}
UNSUPPORTED_SUFFIXES = {
    *RAW_SUFFIXES,
    *MULTI_LENS_SUFFIXES,
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".jxl", ".gif"),
}
INCOMPLETE_SUFFIXES = {".part", ".partial", ".crdownload", ".tmp"}
_MJPEG_SUFFIXES = {".mjpeg", ".mjpg"}
_HEADER_SIZE = 1024


class FileFormat(Enum):
    IMAGE = "image"  # decoded as a whole
    TIFF = "tiff"  # read in windows
    VIDEO = "video"
    UNSUPPORTED = "unsupported"  # imagery that cannot be decoded
    ARCHIVE = "archive"  # a ZIP file with imagery in it
    INCOMPLETE = "incomplete"  # imagery with the temporary name of an interrupted copy


# The first match decides: HEIF, CR3 and audio files share MP4's container.
_SIGNATURES: list[tuple[FileFormat | None, list[bytes]]] = [
    (
        FileFormat.IMAGE,
        [rb"\xff\xd8\xff", rb"\x89PNG", rb"RIFF....WEBP", rb"BM.{12}[\x0c-\x7c]\0\0\0"],
    ),
    (
        FileFormat.UNSUPPORTED,
        [
            rb"....ftyp(hei[cmsx]|hev[cx]|m[is]f1|avi[fs]|crx )",  # HEIF, AVIF, CR3
            rb"II\*\0....CR|IIR[OS]|IIU\0|FUJIFILMCCD",  # other camera raw formats
            rb"\0\0\0\x0c(jP  |JXL )|\xff\x4f\xff\x51",  # JPEG 2000, JPEG XL
            rb"GIF8[79]a|8BPS|v/1\x01|qoif|P[2356]\s+(#|\d+\s+\d)",  # GIF, PSD, EXR, QOI, PNM
            rb"NITF0|NSIF0|EHFA_HEADER_TAG|PCIDSK  |msid",  # NITF, ERDAS, PCI, MrSID
            rb"FFF\0",  # FLIR's radiometric frames and sequences
        ],
    ),
    (FileFormat.TIFF, [rb"II[*+]\0|MM\0[*+]"]),
    (None, [rb"....ftypM4[ABP] "]),
    (
        FileFormat.VIDEO,
        [
            rb"....(ftyp|styp|moof)|\0...(moov|mdat|wide)",  # MP4, QuickTime
            rb"RIFF....AVI |\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|FLV\x01",  # AVI, Matroska, ASF, FLV
            rb"(?=.*\0)(.{0,187}?(G.{187}){3}G|.{4}(G.{191}){3}G)",  # MPEG-TS, M2TS
            rb"\0\0\x01[\xba\xb3\xb0]",  # MPEG-PS, MPEG-2 and MPEG-4 elementary streams
            rb"\0?\0\0\x01([\x09\x27\x47\x67]|[\x40\x46]\x01)",  # H.264 and H.265, Annex B
            rb"\x06\x0e\x2b\x34|DKIF|YUV4MPEG2|DHAV|OggS.{24}\x80theora",  # MXF, IVF, Y4M, DAV, Ogg
        ],
    ),
]
_PATTERNS = [(kind, re.compile(b"|".join(parts), re.DOTALL)) for kind, parts in _SIGNATURES]
_FORMAT_BY_SUFFIX = {
    **dict.fromkeys(IMAGE_SUFFIXES, FileFormat.IMAGE),
    **dict.fromkeys(
        VIDEO_SUFFIXES
        | _MJPEG_SUFFIXES
        | {".mpg", ".mpeg", ".vob", ".webm", ".wmv", ".asf", ".flv", ".3gp", ".mxf", ".ogv"}
        | {".h264", ".264", ".h265", ".265", ".hevc", ".dav", ".lrf", ".lrv"},
        FileFormat.VIDEO,
    ),
    **dict.fromkeys(
        UNSUPPORTED_SUFFIXES
        | {".img", ".ntf", ".nitf", ".ecw", ".sid", ".bil", ".bip", ".bsq", ".mbtiles", ".tga"}
        | {".seq", ".csq", ".360"},
        FileFormat.UNSUPPORTED,
    ),
}


def identify_format(path: Path) -> FileFormat | None:
    """Return the format of the imagery in `path`, or None if it holds none."""
    try:
        with path.open("rb") as stream:
            header = stream.read(_HEADER_SIZE)
    except OSError:
        header = b""  # The decoder reports the cause.
    suffix = path.suffix.lower()
    is_incomplete = suffix in INCOMPLETE_SUFFIXES
    by_suffix = _get_format_by_suffix(path.stem if is_incomplete else path.name)
    file_format = next((kind for kind, pattern in _PATTERNS if pattern.match(header)), by_suffix)
    if file_format is None and suffix == ".zip":  # Office documents are ZIP files with images too.
        return FileFormat.ARCHIVE if _may_hold_imagery(path) else None
    if file_format and is_incomplete:
        return FileFormat.INCOMPLETE
    # These start like a plain TIFF, JPEG or MP4, whose decoder would return only a part.
    is_raw = suffix in RAW_SUFFIXES and file_format is FileFormat.TIFF
    if is_raw or suffix in MULTI_LENS_SUFFIXES | {".360"} or suffix in _MJPEG_SUFFIXES:
        return by_suffix
    return file_format


def _get_format_by_suffix(name: str) -> FileFormat | None:
    return _FORMAT_BY_SUFFIX.get(Path(name).suffix.lower())


def _may_hold_imagery(archive_path: Path) -> bool:
    try:
        with zipfile.ZipFile(archive_path) as archive:
            return any(map(_get_format_by_suffix, archive.namelist()))
    except OSError, zipfile.BadZipFile:
        return True
