"""Keep a GPU supplied with small crops by a few worker processes."""

import io
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from mmengine.dataset import pseudo_collate
from torch import Tensor

from mmaerial.datasets.transforms.loading import LoadImage


def collate_packed(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """`pseudo_collate` for a worker process, which sends its batch as two objects.

    Each tensor that a worker sends costs a file descriptor and a round trip, and a sample has five.
    """
    batch = pseudo_collate(samples)
    images = batch["inputs"]
    if all(isinstance(image, Tensor) and image.shape == images[0].shape for image in images):
        batch["inputs"] = torch.stack(images)
    return batch | {"data_samples": _PackedList(batch["data_samples"])}


def fill_image_caches(dataset: Any) -> None:
    """Decode images before the workers fork, so that they share one cache."""
    for leaf in _iterate_leaf_datasets(dataset):
        for transform in getattr(getattr(leaf, "pipeline", None), "transforms", ()):
            if isinstance(transform, LoadImage):
                transform.fill_cache(map(leaf.get_data_info, range(len(leaf))))


def _iterate_leaf_datasets(dataset: Any) -> Iterator[Any]:
    """Through MMEngine's wrappers, such as `ConcatDataset` and `RepeatDataset`."""
    children = (
        [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    )
    for child in children:
        yield from _iterate_leaf_datasets(child)
    if not children:
        yield dataset


class _ArrayPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        return (torch.from_numpy, (obj.numpy(),)) if isinstance(obj, Tensor) else NotImplemented


class _PackedList(list):
    """Is pickled as one byte string, and unpickled as a plain list."""

    def __reduce_ex__(self, protocol: Any) -> tuple:
        stream = io.BytesIO()
        _ArrayPickler(stream).dump(list(self))
        return pickle.loads, (stream.getvalue(),)
