"""Detect in many files: resumably, and shared between torchrun's processes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from rich.progress import Progress

from mmaerial.errors import THERMAL_REFUSAL, InputError
from mmaerial.geo.metadata import read_metadata
from mmaerial.geo.raster import locate_in_raster, pixel_aspect
from mmaerial.inference.inspection import find_poor_regions
from mmaerial.inference.resolution import ScaleGuess
from mmaerial.inference.scales import Searched, search_scales
from mmaerial.inference.tiled import TiledDetector, check_count, to_detections
from mmaerial.io.images import decoded_pixels, is_tiff, open_image
from mmaerial.io.processes import cpu_process_group, rank_and_count, wait_for_all
from mmaerial.io.progress import Allowance, in_parallel, progress_bar
from mmaerial.io.sources import ImageSource, SquaredSource
from mmaerial.io.store import Store
from mmaerial.review.output import OutputFolder
from mmaerial.structures.found import Found
from mmaerial.structures.records import ImageRecord

# A mosaic is saved, and shared out, in pieces of this many tiles.
_TILES_A_PIECE = 32
# Of the pictures that are open at a time: 16 of 20 MP, or one giant.
_PIXELS_IN_MEMORY = 320_000_000
# Pixels that are this near to square count as square.
_ASPECT_TOLERANCE = 0.05


def to_record(
    source: ImageSource, guess: ScaleGuess, searched: Searched, classes: Sequence[str], score: float
) -> ImageRecord:
    file = source.source if isinstance(source, SquaredSource) else source
    return ImageRecord(
        path="",
        width=file.width,
        height=file.height,
        scale=round(searched.scale, 4),
        scale_source=guess.source,
        scales=[round(scale, 4) for scale in searched.scales],
        detections=to_detections(searched.found[searched.found.scores >= score], classes, source),
    )


@dataclass
class DetectionJob:
    detector: TiledDetector
    classes: Sequence[str]
    score: float
    scale_for: Callable[[Path], ScaleGuess]
    identity: str  # of all that results depend on, but the picture and its scale
    store: Store
    output: OutputFolder | None
    _stopped: Event = field(default_factory=Event)
    _memory: Allowance = field(default_factory=lambda: Allowance(_PIXELS_IN_MEMORY))

    def run(self, paths: list[Path], progress: bool) -> list[ImageRecord]:
        rank, processes = rank_and_count()
        if processes > 1 and self.store.folder is not None:
            with cpu_process_group():
                self._pass(paths, progress and rank == 0, rank, processes)
                wait_for_all()
            if rank > 0:
                return []
        # After a shared pass this one finds the work in the store.
        return [record for record in self._pass(paths, progress, 0, 1) if record]

    def _pass(
        self, paths: list[Path], progress: bool, rank: int, processes: int
    ) -> list[ImageRecord | None]:
        records = []
        with progress_bar(progress) as bar:
            task = bar.add_task("Detecting", total=len(paths))

            def work(index: int) -> ImageRecord | None:
                return self._attempt(
                    paths[index], lambda piece: (index + piece) % processes == rank, bar
                )

            workers = min(len(paths), self.detector.model.workers)
            for record in in_parallel(work, range(len(paths)), workers, self._stopped):
                records.append(record)
                bar.advance(task)
        return records

    def _attempt(
        self, path: Path, is_mine: Callable[[int], bool], bar: Progress
    ) -> ImageRecord | None:
        unsearched = ImageRecord(path=str(path), detections=[])
        with unsearched.noting_failure():
            # Only TIFFs are read in pieces, which several processes can share.
            if not is_mine(0) and not is_tiff(path):
                return None
            if record := self._detect(path, is_mine, bar):
                # Not stored: a world file beside the picture can change on its own.
                locate_in_raster(path, record.detections)
                record.model = self.detector.model.record.name
            return record
        return unsearched

    def _detect(
        self, path: Path, is_mine: Callable[[int], bool], bar: Progress
    ) -> ImageRecord | None:
        if self.detector.settings.thermal is False and read_metadata(path).thermal:
            raise InputError(THERMAL_REFUSAL)
        guess = self.scale_for(path)
        if is_tiff(path):  # Past a limit it is refused before its gigabytes are hashed.
            with open_image(path) as source:
                self.detector.plan(source, guess.scale)
        sha256 = self.store.get_file_sha256(path)
        aspect = pixel_aspect(path)
        key = self.identity, sha256, *guess, round(aspect, 2)
        stored = self.store.get(*key)
        record = ImageRecord.model_validate(stored | {"path": str(path)}) if stored else None
        if record and (self.output is None or self.output.is_drawn(record)):
            return record
        with self._memory.using(decoded_pixels(path)), ExitStack() as opened:
            # Pictures and crops need more detail than a network for coarse imagery does.
            source = opened.enter_context(open_image(path, max(guess.scale, 0.5)))

            def squared() -> ImageSource:
                return (
                    source if abs(aspect - 1) < _ASPECT_TOLERANCE else SquaredSource(source, aspect)
                )

            def look(scale: float) -> Found | None:
                nonlocal source
                if source.detail < min(scale, 1) * 0.99:  # A JPEG may have been decoded in part.
                    source = opened.enter_context(open_image(path, scale))
                return self._detect_pieces(squared(), scale, (*key, scale), is_mine, bar)

            if record is None:
                pixels, settings = source.width * source.height, self.detector.settings
                searched = search_scales(settings, guess, pixels, look, self.classes)
                if searched is None:
                    return None
                record = to_record(squared(), guess, searched, self.classes, self.score)
                record.poorly_searched, record.poor_regions = find_poor_regions(
                    source, settings, guess
                )
                record.path, record.sha256 = str(path), sha256
                self.store.put(record.model_dump(exclude_none=True), *key)
            if self.output is not None:
                self.output.draw(source, record)
        return record

    def _detect_pieces(
        self,
        source: ImageSource,
        scale: float,
        key: tuple,
        is_mine: Callable[[int], bool],
        bar: Progress,
    ) -> Found | None:
        """None while other processes still owe pieces."""
        tiles = self.detector.plan(source, scale)
        pieces = [tiles[at : at + _TILES_A_PIECE] for at in range(0, len(tiles), _TILES_A_PIECE)]
        large = len(pieces) > 1
        task = bar.add_task("Tiles", total=len(tiles), visible=large)
        rows: list[Found] = []
        count = 0
        for number, piece in enumerate(pieces):
            if self._stopped.is_set():
                return None
            stored = self.store.get(*key, number) if large else None
            found = [Found.from_json(tile) for tile in stored or []]
            if not found and is_mine(number):
                found = self.detector.detect_tiles(source, piece, scale)
                if large:
                    self.store.put([tile.to_json() for tile in found], *key, number)
            rows += found
            count += sum(map(len, found))
            check_count(count)
            bar.advance(task, len(piece))
        bar.remove_task(task)
        if len(rows) < len(tiles):
            return None
        return self.detector.merge(rows, tiles)
