"""Fetch and unpack the public data sets."""

import hashlib
import shutil
import tarfile
import urllib.error
import urllib.request
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from mmaerial.errors import InputError
from mmaerial.io.files import replacing, write_file


class Archive(NamedTuple):
    name: str
    parts: int = 0  # served as name.001, name.002 and so on
    md5: str | None = None
    # For GitHub's archives: unpack only these, and without the repository's own folder.
    keep: tuple[str, ...] = ()


SOURCES = {
    "vedai": (
        "https://downloads.greyc.fr/vedai",
        [
            Archive("Annotations512.tar"),
            Archive("Annotations1024.tar"),
            Archive("Vehicules512.tar", parts=2),
            Archive("Vehicules1024.tar", parts=5),
        ],
    ),
    "oirds": (
        "https://sourceforge.net/projects/oirds/files/OIRDS%20-%20Vehicles/1.0",
        [Archive("OIRDS_v1_0.zip")],
    ),
    "heridal": (
        "https://zenodo.org/records/5662351/files",
        [Archive("heridal_keras_retinanet_voc.zip", md5="c2b625ae986898a870b9d8a907aefe45")],
    ),
    "heridal-official": ("http://ipsar.fesb.unist.hr/ipsar_data", [Archive("heridal.zip")]),
    "hit-uav": (
        "https://github.com/suojiashun/HIT-UAV-Infrared-Thermal-Dataset/archive",
        [Archive("f8100db7ce3ab602005dd9f32854bb57d4de9b87.zip", keep=("rotate_xml", "LICENSE"))],
    ),
    "isaid": (
        "https://github.com/mihajlov39547/iSAID-Sliced-512/archive",
        [Archive("a9db8880a048bbf0505c35bb1bc50fccc1f4770e.zip", keep=("train", "valid", "test"))],
    ),
}


def download(name: str, folder: Path, base_url: str | None = None) -> None:
    """An interrupted call continues where it stopped. Archives already in `folder` are used."""
    default_url, archives = SOURCES[name]
    for archive in archives:
        done, path = folder / f".{archive.name}.unpacked", folder / archive.name
        if done.exists():
            continue
        url = f"{(base_url or default_url).rstrip('/')}/{archive.name}"
        fetched = not path.exists()
        if fetched and archive.parts:
            _fetch_and_join(url, path, archive.parts)
        elif fetched:
            _fetch(url, path)
        try:
            _unpack(path, folder, archive)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
            raise InputError(f"{path}: cannot be unpacked ({error}); delete it and retry") from None
        write_file(done, "")
        if fetched:
            path.unlink()


def _fetch_and_join(url: str, path: Path, count: int) -> None:
    parts = [Path(f"{path}.{number:03d}") for number in range(1, count + 1)]
    missing = [part for part in parts if not part.exists()]
    for part in missing:
        _fetch(url + part.suffix, part)
    with replacing(path) as temporary, temporary.open("wb") as joined:
        for part in parts:
            with part.open("rb") as stream:
                shutil.copyfileobj(stream, joined)
    for part in missing:
        part.unlink()


def _fetch(url: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(f"{path}.part")
    # One byte is fetched again, so that the range is valid even if all had arrived.
    start = max(partial.stat().st_size - 1, 0) if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    columns = *Progress.get_default_columns(), DownloadColumn()
    try:
        with (
            urllib.request.urlopen(request, timeout=60) as response,
            partial.open("ab") as file,
            Progress(*columns, console=Console(stderr=True)) as bar,
        ):
            start = start if response.status == 206 else 0
            file.truncate(start)
            total = None if response.length is None else start + response.length
            task = bar.add_task(path.name, total=total, completed=start)
            while chunk := response.read(2**20):
                bar.advance(task, file.write(chunk))
            if response.length:
                raise ConnectionError("the connection closed early")
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{url}: {error}. Run the command again to continue, or put the file into {path.parent}"
        ) from None
    partial.replace(path)


def _unpack(path: Path, folder: Path, archive: Archive) -> None:
    if archive.md5:
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "md5").hexdigest() != archive.md5:
                raise ValueError("its checksum is wrong")
    # Both keep every member inside the folder.
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            zipped.extractall(folder, _kept(zipped, archive.keep) if archive.keep else None)
    else:
        with tarfile.open(path) as tar:
            tar.extractall(folder, filter="data")


def _kept(zipped: zipfile.ZipFile, keep: tuple[str, ...]) -> list[zipfile.ZipInfo]:
    members = []
    for member in zipped.infolist():
        inner = member.filename.partition("/")[2]
        if inner.partition("/")[0] in keep:
            member.filename = inner
            members.append(member)
    if not members:
        raise ValueError(f"it holds no {keep[0]}")
    return members
