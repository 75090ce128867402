"""What all our data sets share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmaerial.datasets.holdout import hold_out
from mmaerial.errors import InputError
from mmaerial.io.files import read_text, walk_files
from mmaerial.io.listing import find_images


class AerialDataset(BaseDataset):
    """Images with `instances`, whose `bbox` is a rotated box (5 values) or a horizontal one (4).

    With `lazy_init=True` no label or image is read, and `metainfo["classes"]` is known.

    Args:
        data_root: The data set's folder.
        classes: The class names. MMRotate's `metainfo=dict(classes=...)` means the same.
        part: "all" of the images that the other arguments select, the "val" share of them that is
            held out for validation, or the rest, to "fit" on.
        val_share: The share of images in "val". None is the data set's `VAL_SHARE`.
    """

    HOW_TO_GET = "set data_root in the config"
    VAL_SHARE = 0.1

    def __init__(
        self,
        data_root: str,
        classes: str | Sequence[str] | None = None,
        part: str = "all",
        val_share: float | None = None,
        **kwargs: Any,
    ) -> None:
        self.root = Path(data_root).expanduser()
        self.part = one_of("part", part, ("all", "fit", "val"))
        self.val_share = self.VAL_SHARE if val_share is None else val_share
        if not 0 < self.val_share < 1:
            raise InputError(f"val_share must lie between 0 and 1, not {val_share}")
        metainfo = dict(kwargs.pop("metainfo", None) or {})
        classes = classes or metainfo.get("classes") or self.default_classes()
        self.classes = (classes,) if isinstance(classes, str) else tuple(classes)
        super().__init__(
            data_root=data_root, metainfo=metainfo | {"classes": self.classes}, **kwargs
        )

    def default_classes(self) -> Sequence[str]:
        if not self.METAINFO.get("classes"):
            raise InputError(f"{type(self).__name__} needs `classes` in its config")
        return self.METAINFO["classes"]

    def read_records(self) -> list[dict]:
        """One `record` for each image that the arguments other than `part` select."""
        raise NotImplementedError

    def load_data_list(self) -> list[dict]:
        records = self.read_records() if self.root.is_dir() else []
        if not records:
            for link in (self.root, *(walk_files(self.root) if self.root.is_dir() else ())):
                if link.is_symlink() and not link.exists():
                    raise InputError(f"{link}: links to {link.readlink()}, which does not exist")
            raise InputError(f"{self.root}: no labelled images found; {self.HOW_TO_GET}")
        if self.part != "all":
            records = self._select_part(records)
        return [{"img_id": index, **record} for index, record in enumerate(records)]

    def held_out(self, records: list[dict]) -> list[bool] | None:
        """For each record, whether it is in "val"; None if there are too few to divide."""
        names = [Path(record["img_path"]).name for record in records]
        return hold_out(names, [labels_in(record) for record in records], self.val_share)

    def _select_part(self, records: list[dict]) -> list[dict]:
        held_out = self.held_out(records)
        if held_out is None:
            message = "too few labelled images to hold any out, so it validates on what it fits"
        else:
            wanted = self.part == "val"
            records = [r for r, held in zip(records, held_out, strict=True) if held == wanted]
            message = f"{len(records)} of these {len(held_out)} images"
        print_log(f"{type(self).__name__} part {self.part}: {message}", "current")
        return records

    def report(self, records: list[dict], expected: int, part: str) -> list[dict]:
        objects = sum(not i["ignore_flag"] for record in records for i in record["instances"])
        print_log(
            f"{type(self).__name__} {part}: found {len(records)} of {expected} images "
            f"in {self.root}, with {objects} objects",
            "current",
        )
        return records


def record(image: Path, instances: list[dict]) -> dict:
    return {"img_path": str(image), "instances": instances}


def instance(box: Sequence[float] | Any, label: int = 0, ignore: bool = False) -> dict:
    return {"bbox": [float(v) for v in box], "bbox_label": label, "ignore_flag": int(ignore)}


def labels_in(record: dict) -> set[int]:
    """The classes of a record's objects, without the ignored ones."""
    return {i["bbox_label"] for i in record["instances"] if not i["ignore_flag"]}


def one_of(argument: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"`{argument}` must be one of {', '.join(choices)}, not {value!r}")
    return value


def label_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield "file:line" and the fields of each row that is not blank."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if fields := line.split():
            yield f"{path}:{number}", fields


def read_names(path: Path) -> list[str]:
    """A list with one name a line."""
    return [name for line in read_text(path).splitlines() if (name := line.strip())]


@contextmanager
def parsing(place: str | Path, expected: str) -> Iterator[None]:
    """Turn a failure to parse into a message that names the place."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: expected {expected} (found no {error})") from None
    except (ValueError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{place}: expected {expected} ({error})") from None


def numbers(fields: Sequence[Any], count: int | None = None) -> list[float]:
    values = [float(field) for field in fields]
    if count is not None and len(values) != count:
        raise ValueError(f"found {len(values)} numbers, not {count}")
    # OpenCV and torch work in float32, where the square of a larger number can overflow.
    if not all(abs(value) < 1e15 for value in values):
        raise ValueError("a number is not finite")
    return values


def pair_labels(images: Path, labels: Path, suffix: str) -> tuple[list[tuple[Path, Path]], int]:
    """(image, label file) pairs by name without regard to case, and the count of all names."""

    def key(path: Path, folder: Path) -> str:
        return path.relative_to(folder).with_suffix("").as_posix().casefold()

    pictures = find_images([images]) if images.is_dir() else []
    files = {
        key(path, labels): path
        for path in (walk_files(labels) if labels.is_dir() else ())
        if path.suffix.lower() == suffix
    }
    pairs = [(p, files[key(p, images)]) for p in pictures if key(p, images) in files]
    return pairs, max(len(pictures), len(files.keys() | {key(p, images) for p in pictures}))
