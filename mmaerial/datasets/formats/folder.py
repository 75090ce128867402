"""Finding the labels of pictures in the layouts that labelling tools save."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from os.path import abspath, commonprefix
from pathlib import Path, PureWindowsPath

from mmaerial.datasets.base import read_names
from mmaerial.datasets.formats import text
from mmaerial.datasets.formats.coco import read_coco
from mmaerial.datasets.formats.cvat import read_cvat
from mmaerial.datasets.formats.labelme import is_labelme, read_labelme
from mmaerial.datasets.formats.names import find_names_file, read_class_names
from mmaerial.datasets.formats.shapes import Shape
from mmaerial.datasets.formats.voc import read_voc
from mmaerial.errors import InputError
from mmaerial.io.files import walk_files
from mmaerial.io.images import image_size
from mmaerial.io.listing import find_images

Labelled = list[tuple[Path, list[Shape]]]


class LabelFolder:
    """The pictures at any depth below `root`, and their labels in any format that we read.

    Labels are files named as the pictures or, where there are none, one COCO or CVAT file.
    Nothing is read until it is asked for.

    Args:
        split: Only the pictures in folders of this name or, without such, in a list of this name.
            A name that ends in ".txt" is always a list. "all" and None select every picture.
        ann_file: The COCO or CVAT file, relative to `root`.
        names_file: The file that names YOLO's classes. By default it is the nearest one.
    """

    def __init__(
        self,
        root: Path,
        split: str | None = None,
        ann_file: str | None = None,
        names_file: str | None = None,
    ) -> None:
        self.root, self.split = root, None if split == "all" else split
        self.ann_file, self.names_file = ann_file, names_file
        self._names: dict[Path, dict[int, str]] = {}

    @cached_property
    def all_pictures(self) -> list[Path]:
        return find_images([self.root])

    def splits(self) -> set[str]:
        """Which of "train", "val" and "test" are folders with pictures."""
        found = set().union(*map(self._folders_of, self.all_pictures))
        return found & {"train", "val", "test"}

    def pictures(self) -> list[Path]:
        """Those of the split."""
        if self.split is None:
            return self.all_pictures
        if self.split.endswith(".txt"):
            return self._read_image_list(self.root / self.split)
        split = _split_name(self.split)
        if found := [p for p in self.all_pictures if split in self._folders_of(p)]:
            return found
        for path in self._files:
            is_list = path.parent == self.root or path.parent.name == "Main"  # VOC's place
            if is_list and path.suffix == ".txt" and _split_name(path.stem) == split:
                return self._read_image_list(path)
        raise InputError(f"{self.root}: has no folder or list of pictures named {self.split!r}")

    def class_names(self, folder: Path | None = None) -> dict[int, str]:
        """From the file of names that is nearest to a folder of labels (default: the root)."""
        folder = Path(abspath(folder or self.root))
        if folder not in self._names:
            # The root may be one split of a set: DATA/train or DATA/images/train.
            top = Path(abspath(self.root))
            while _split_name(top.name) in ("train", "val", "test", "images"):
                top = top.parent
            path = find_names_file(f for f in (folder, *folder.parents) if f.is_relative_to(top))
            path = Path(self.names_file) if self.names_file else path
            self._names[folder] = read_class_names(path) if path else {}
        return self._names[folder]

    def read(self, pictures: Sequence[Path], in_pixels: bool = True) -> Labelled:
        """Each of `pictures` that has labels, with its shapes.

        Without `in_pixels`, YOLO's points stay shares of the sides, and no picture is opened.
        """
        files = [] if self.ann_file else list(self._own_files(pictures))
        if not files:
            return self._read_shared_file(pictures)
        labelled = [(picture, self._read_file(path)) for picture, path in files]
        for picture, shapes in labelled:
            if in_pixels and shapes and shapes[0].format == "yolo":
                size = image_size(picture)
                for shape in shapes:
                    shape.points = shape.points * size
        return labelled

    @cached_property
    def _files(self) -> list[Path]:
        folders, root = [self.root], Path(abspath(self.root))
        # The labels of DATA/images/train lie outside it, in DATA/labels/train.
        for images in (folder for folder in (root, root.parent) if folder.name == "images"):
            folders += [
                images.with_name(name) / root.relative_to(images) for name in ("labels", "labelTxt")
            ]
        return [path for folder in folders if folder.is_dir() for path in walk_files(folder)]

    def _read_image_list(self, path: Path) -> list[Path]:
        """Rows are paths relative to the list. Any other row selects the images of its name."""
        images = {Path(abspath(image)): image for image in self.all_pictures}
        paths, names = set(), set()
        for row in map(PureWindowsPath, read_names(path)):
            if image := images.get(Path(abspath(path.parent / row.as_posix()))):
                paths.add(image)
            else:
                names.add(row.name.casefold())
        return [
            image
            for image in self.all_pictures
            if image in paths or names & {image.name.casefold(), image.stem.casefold()}
        ]

    def _folders_of(self, picture: Path) -> set[str]:
        return {_split_name(name) for name in picture.relative_to(self.root).parent.parts}

    def _own_files(self, pictures: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
        files, namesakes = defaultdict(list), defaultdict(list)
        for path in self._files:
            if path.suffix.lower() in (".xml", ".txt", ".json"):
                files[path.stem.casefold()].append(path)
        for picture in self.all_pictures:
            namesakes[picture.stem.casefold()].append(picture)
        for name in namesakes:  # A COCO file may happen to be named as a picture is.
            files[name] = [f for f in files[name] if f.suffix.lower() != ".json" or is_labelme(f)]
        # Where names repeat, a label file belongs to the picture whose path is most like its own.
        best = {
            path: max(_likeness(path, picture) for picture in named)
            for name, named in namesakes.items()
            for path in files[name]
        }
        for picture in pictures:
            mine = [f for f in files[picture.stem.casefold()] if _likeness(f, picture) == best[f]]
            if mine:
                yield picture, max(mine, key=best.__getitem__)

    def _read_file(self, path: Path) -> list[Shape]:
        if path.suffix.lower() == ".xml":
            return read_voc(path)
        if path.suffix.lower() == ".json":
            return read_labelme(path)
        kind = text.text_format(path)
        if kind == "yolo":
            return text.read_yolo(path, self.class_names(path.parent))
        return text.read_dota(path) if kind == "dota" else text.read_visdrone(path)

    def _shared_file(self) -> Path | None:
        if self.ann_file:
            return self.root / self.ann_file
        files = [f for f in self._files if f.suffix == ".json" or f.name == "annotations.xml"]
        if len(files) > 1 and self.split:
            words = {f: re.split(r"[\W_]", str(f).removeprefix(str(self.root))) for f in files}
            split = _split_name(self.split)
            files = [f for f in files if split in map(_split_name, words[f])] or files
        if len(files) > 1:
            raise InputError(
                f"{self.root}: holds {len(files)} COCO or CVAT files; name one as `ann_file`"
            )
        return files[0] if files else None

    def _read_shared_file(self, pictures: Sequence[Path]) -> Labelled:
        if (path := self._shared_file()) is None:
            return []
        namesakes, wanted, labelled = defaultdict(list), set(pictures), []
        for picture in self.all_pictures:
            namesakes[picture.name.casefold()].append(picture)
        for name, shapes in (read_cvat if path.suffix == ".xml" else read_coco)(path).items():
            written = Path(PureWindowsPath(name).as_posix())
            if named := namesakes[written.name.casefold()]:
                best = max(
                    named, key=lambda p: (_shared_end(p, written), _likeness(p, path), p in wanted)
                )
                if best in wanted:
                    labelled.append((best, shapes))
        return labelled


def _split_name(name: str) -> str:
    """One spelling of Valid, validation and val2017."""
    name = re.sub(r"20\d\d$", "", name.casefold())
    return {"valid": "val", "validation": "val", "training": "train"}.get(name, name)


def _shared_end(a: Path, b: Path) -> int:
    return len(commonprefix([a.parent.parts[::-1], b.parent.parts[::-1]]))


def _likeness(a: Path, b: Path) -> int:
    """How many folder names two paths share at their start and at their end."""
    a, b = Path(abspath(a)), Path(abspath(b))
    return len(commonprefix([a.parent.parts, b.parent.parts])) + _shared_end(a, b)
