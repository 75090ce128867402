"""Another detector's results as the input of a search."""

from pathlib import Path

import numpy as np

from mmaerial.errors import InputError
from mmaerial.io.files import file_sha256
from mmaerial.io.images import image_size
from mmaerial.structures.records import FORMAT_VERSION, Detection, ImageRecord, Results

_STRONG_SCORE = 0.9
_KEPT = {
    "scale",
    "scale_source",
    "scales",
    "poorly_searched",
    "poor_regions",
    "model",
    "video",
    "time_s",
}


def _check_boxes(file: Path, image: ImageRecord, path: Path) -> None:
    """Boxes in other units would get a confident position in the wrong place."""
    if not image.detections:
        return
    if all(abs(value) <= 1.01 for d in image.detections for point in d.polygon for value in point):
        raise InputError(f"{file}: the boxes of {image.path} run from 0 to 1; give them in pixels")
    try:
        size = np.array(image_size(path))
    except InputError:
        return  # The photo is reported as not searched.
    if (image.width or size[0], image.height or size[1]) != tuple(size):
        return  # So is this one.
    for detection in image.detections:
        corners = np.array(detection.polygon)
        if (corners.min(0) > size).any() or (corners.max(0) < 0).any():
            raise InputError(
                f"{file}: a box at {detection.centre.round().tolist()} lies outside {image.path}, "
                f"which has {size[0]}x{size[1]} pixels"
            )


def import_detections(file: Path, folder: Path, photos: list[Path], out_dir: Path) -> Results:
    """A record for every photo. One that the file does not list counts as not searched."""
    results, target = Results.load(file), out_dir / "detections.json"
    # An earlier run's own file may be read and written again: its saved work is beside it.
    if target.exists() and target.samefile(file) and not (out_dir / ".progress").is_dir():
        raise InputError(f"{file}: would be replaced by the results; use another --out")
    on_disk = {photo.resolve(): photo for photo in photos}
    any_case = {str(real).casefold(): photo for real, photo in on_disk.items()}
    records: dict[Path, ImageRecord] = {}
    for image in results.images:
        written = folder / (
            image.path if (folder / image.path).exists() else image.path.replace("\\", "/")
        )
        path = on_disk.get(written.resolve()) or any_case.get(
            str(written.resolve()).casefold(), written.absolute()
        )
        if path in records and image.sha256 and records[path].sha256 not in (None, image.sha256):
            # An output directory lists each card's image at this path. Use the one on this card.
            if not path.is_file() or file_sha256(path) != image.sha256:
                continue
        elif path in records:
            raise InputError(f"{file}: lists {image.path} twice")
        _check_boxes(file, image, path)
        # Verdicts and positions of an earlier search are made anew.
        own = [d for d in image.detections if d.status != "added"]
        records[path] = ImageRecord(
            path=str(path),
            width=image.width,
            height=image.height,
            sha256=image.sha256,
            error=image.error,
            **image.model_dump(include=_KEPT),
            detections=[Detection(label=d.label, score=d.score, polygon=d.polygon) for d in own],
        )
    listed = records.keys() | {Path(image.video) for image in records.values() if image.video}
    if not listed & set(photos):
        raise InputError(
            f"{file}: names no photo in {folder}; paths must be absolute or relative to it"
        )
    for photo in photos:
        if photo not in listed:
            records[photo] = ImageRecord(
                path=str(photo), error=f"not listed in {file.name}", detections=[]
            )
    for model in results.models:
        model.strong_score = min(model.strong_score or _STRONG_SCORE, _STRONG_SCORE)
    return results.model_copy(update={"images": list(records.values()), "version": FORMAT_VERSION})
