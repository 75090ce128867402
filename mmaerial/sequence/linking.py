"""Register the photos of a flight to their neighbours, in flat memory and resumably."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

import mmaerial
from mmaerial.errors import InputError
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.io.files import file_sha256, replacing
from mmaerial.io.images import image_size, is_tiff, open_image
from mmaerial.io.progress import in_parallel, progress_bar, usable_cores
from mmaerial.io.sources import read_whole
from mmaerial.io.store import Store, fingerprint
from mmaerial.sequence.exports import is_same_exposure
from mmaerial.sequence.neighbours import pairs_to_compare
from mmaerial.sequence.quality import QUALITY_SIDE, Regions, assess_quality, serialize_regions
from mmaerial.sequence.registration import Links, Registrar, Registration
from mmaerial.sequence.spectrum import Spectrum, classify_spectrum
from mmaerial.structures.records import ImageRecord

_REGIONS: TypeAdapter[Regions | None] = TypeAdapter(Regions | None)


def link_photos(
    photos: Sequence[ImageRecord],
    metadata: Sequence[PhotoMetadata],
    registrar: Registrar,
    ahead: int,
    store: Store,
    progress: bool = False,
) -> Links:
    """The registrations that succeed, between `photos` in capture order.

    Fills in each record's size, hash and `registered`, or its `error` if it cannot be read.
    """
    with _scratch(store) as folder, progress_bar(progress) as bar, threadpool_limits(1, "blas"):
        for photo, known in zip(photos, metadata, strict=True):
            photo.taken = known.taken.isoformat() if known.taken else None
            photo.camera, photo.thermal = known.camera or None, known.thermal or None
        linker = _Linker(registrar, store, folder)
        searched = [photo for photo in photos if photo.error is None]
        for _ in bar.track(
            in_parallel(linker.inspect, searched, usable_cores()),
            len(searched),
            description="Reading",
        ):
            pass
        usable = [index for index in distinct(photos) if metadata[index].panorama is None]
        sizes = [max(photos[i].size) for i in usable]
        pairs = [
            (usable[a], usable[b])
            for a, b in pairs_to_compare([metadata[i] for i in usable], sizes, ahead)
        ]
        found = in_parallel(
            lambda pair: linker.register(photos[pair[0]], photos[pair[1]]), pairs, usable_cores()
        )
        tracked = bar.track(found, len(pairs), description="Registering")
        links = {pair: link for link, pair in zip(tracked, pairs, strict=True) if link}
    for (a, b), link in links.items():
        link.is_same_exposure = is_same_exposure(link, metadata[a], metadata[b])
    linked = {index for pair, link in links.items() if not link.is_same_exposure for index in pair}
    for index, photo in enumerate(photos):
        photo.registered = index in linked
    return links


def distinct(photos: Sequence[ImageRecord]) -> list[int]:
    """The readable ones without their copies, which would confirm every false alarm."""
    firsts = {p.sha256: i for i, p in reversed(list(enumerate(photos))) if p.error is None}
    return sorted(firsts.values())


class _Linker:
    def __init__(self, registrar: Registrar, store: Store, folder: Path) -> None:
        self.registrar, self.store, self.folder = registrar, store, folder
        self.method = fingerprint(mmaerial.__version__, type(registrar).__name__, vars(registrar))

    def inspect(self, photo: ImageRecord) -> None:
        with photo.noting_failure():
            if is_tiff(Path(photo.path)):
                # Past a limit it is refused before its gigabytes are hashed.
                image_size(photo.path)
            searched, photo.sha256 = photo.sha256, file_sha256(Path(photo.path))
            if searched not in (None, photo.sha256):
                raise InputError("the file has changed since its detections were made")
            key = "inspection", mmaerial.__version__, photo.sha256, photo.thermal
            stored = self.store.get(*key)
            if stored is None:
                description = self._description(photo)
                stored = description["size"].tolist(), json.loads(str(description["inspection"]))
                self.store.put(stored, *key)
            size, (is_thermal, flaws, regions) = stored
            photo.thermal = is_thermal or None
            if not photo.poorly_searched:
                photo.poorly_searched = flaws
                photo.poor_regions = _REGIONS.validate_python(regions)
            stated = photo.width or size[0], photo.height or size[1]
            photo.width, photo.height = size
            if stated != photo.size:
                raise InputError(
                    f"its detections are for {stated[0]}x{stated[1]} pixels, "
                    f"but upright it has {size[0]}x{size[1]}"
                )

    def register(self, a: ImageRecord, b: ImageRecord) -> Registration | None:
        key = self.method, a.sha256, b.sha256
        stored = self.store.get(*key)
        if stored is None:
            link = self.registrar.register(self._description(a), self._description(b))
            stored = link.to_json() if link else {}
            self.store.put(stored, *key)
        return Registration.from_json(stored) if stored else None

    def _description(self, photo: ImageRecord) -> dict[str, np.ndarray]:
        path = self.folder / f"{fingerprint(self.method, photo.sha256, 'inspection')}.npz"
        if path.exists():
            with np.load(path) as saved:
                return dict(saved)
        description = describe_photo(Path(photo.path), self.registrar, bool(photo.thermal))
        with replacing(path) as temporary:
            np.savez(temporary, **description)  # type: ignore[arg-type]
        return description


def describe_photo(
    path: Path, registrar: Registrar, is_thermal: bool = False
) -> dict[str, np.ndarray]:
    """The registrar's description, and an `inspection`: JSON of is_thermal, flaws and regions."""
    with open_image(path, longest=max(registrar.side, QUALITY_SIDE)) as source:
        size = source.width, source.height
        pixels = read_whole(source, min(1, registrar.side / max(size)))
        is_thermal = is_thermal or classify_spectrum(source) is Spectrum.THERMAL
        quality = assess_quality(source, is_thermal)
    inspection = is_thermal, quality.describe_flaws(), serialize_regions(quality.get_regions())
    description = registrar.describe(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), size)
    return description | {"inspection": np.array(json.dumps(inspection))}


@contextmanager
def _scratch(store: Store) -> Iterator[Path]:
    """Descriptions wait on disk. Beside a store they outlive a kill, but not a finished run."""
    if store.folder is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    else:
        yield store.folder / "descriptions"
        shutil.rmtree(store.folder / "descriptions", ignore_errors=True)
