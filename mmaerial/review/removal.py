"""The explicit request by which images and finds leave an output directory."""

from collections.abc import Sequence
from pathlib import Path

from mmaerial.errors import InputError
from mmaerial.review.layout import Layout, path_parts
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.structures.records import ImageRecord


def remove_from_results(
    output_directory: Path, selectors: Sequence[str], earlier_finds: bool = False
) -> int:
    """Remove the selected images from the stored results, and return their count.

    Args:
        selectors: Paths of images, videos or directories, or titles as the review page shows them.
        earlier_finds: Also remove the finds that only earlier runs detected.
    """
    if not selectors and not earlier_finds:
        raise InputError("name the images to remove, or give --earlier-finds")
    snapshots = SnapshotStore(output_directory)
    operation = snapshots.load_existing()
    images = operation.results.images
    layout = Layout(output_directory, [image.video or image.path for image in images])
    layout.disambiguate_titles(images)
    selected: dict[int, ImageRecord] = {}
    for selector in selectors:
        matches = [i for i in images if layout.title(i) == selector or _is_below(i, selector)]
        if not matches:
            raise InputError(f"{selector}: matches no image in {output_directory}")
        selected |= {id(image): image for image in matches}
    operation.remove_images(list(selected.values()))
    if earlier_finds:
        operation.remove_earlier_finds()
    snapshots.save(operation)
    return len(selected)


def _is_below(image: ImageRecord, path: str) -> bool:
    prefix = path_parts(path)
    return bool(path) and path_parts(image.video or image.path)[: len(prefix)] == prefix
