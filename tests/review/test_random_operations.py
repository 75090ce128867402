"""Random sequences of search, review, copy, damage and kill lose no event and no find."""

import os
import random
import shutil
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import pytest

from mmaerial.io.files import file_sha256
from mmaerial.review.live import LiveReview
from mmaerial.search.flight import search_flight
from tests.helpers import square, write_detections
from tests.review.kit import entry, rows_of

CENTRES = [(x, y) for x in (15, 45, 75) for y in (15, 45)]


class Killed(BaseException):
    pass


@contextmanager
def kill_after(step_count):
    """Raise Killed in place of a rename, deletion or flush, after `step_count` of them."""
    steps = iter(range(step_count))

    def wrap(function):
        def wrapper(*arguments, **options):
            if next(steps, None) is None:
                raise Killed
            return function(*arguments, **options)

        return wrapper

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("replace", "unlink", "fsync"):
            patch.setattr(os, name, wrap(getattr(os, name)))
        yield


class Computer:
    """An output directory, and an independent model of what it must contain."""

    def __init__(self, directory, rng):
        self.out, self.card, self.rng = directory / "out", directory / "card", rng
        self.live, self.backups = None, []
        self.boxes, self.numbers, self.events = set(), {}, {}

    def search(self):
        """Each card reuses the same file names, and each run detects a random subset."""
        shutil.rmtree(self.card, ignore_errors=True)
        self.card.mkdir(parents=True)
        detections, boxes = {}, set()
        for index, content in enumerate(self.rng.sample(range(6), 2)):
            path = self.card / f"{index}.png"
            cv2.imwrite(str(path), np.full((60, 90, 3), 40 + 30 * content, np.uint8))
            centres = self.rng.sample(CENTRES, self.rng.randint(1, 3))
            detections[path.name] = [square(centre, side=10) for centre in centres]
            if index and self.rng.random() < 0.3:
                path.write_bytes(b"")
            else:
                boxes |= {
                    f"{file_sha256(path)}:{x - 5},{y - 5},{x + 5},{y + 5}" for x, y in centres
                }
        listing = write_detections(self.card / "in.json", detections)
        search_flight(self.card, self.out, listing, progress=False)
        self.boxes |= boxes

    def review(self):
        self.live = self.live or LiveReview(self.out)
        for key in self.rng.choices(sorted(self.boxes), k=2):
            event = entry(self.rng.choice(["accepted", "rejected"]), [key])
            self.live.exchange([event], "", 0)
            self.events[event.id] = event

    def kill(self):
        with kill_after(self.rng.randrange(40)):
            self.rng.choice([self.search, self.review, self.repair])()
        self.live = None

    def repair(self):
        self.live = self.live or LiveReview(self.out)
        self.live.write_exports()

    def damage(self):
        """Damage one file, after the redundancy that earlier faults consumed is restored."""
        self.repair()
        pattern = self.rng.choice(["reviews/*", ".review/*/*", ".review/results/*", "*.*", "**/*"])
        if paths := sorted(filter(os.path.isfile, self.out.glob(pattern))):
            path = self.rng.choice(paths)
            content = path.read_bytes()
            index = self.rng.randrange(len(content) + 1)
            flipped = content[:index] + b"7" + content[index + 1 :]
            path.write_bytes(
                self.rng.choice([content[:index], bytes(index) + content[index:], flipped])
            )
            if self.rng.random() < 0.25:
                path.unlink()
        self.live = None
        self.verify()

    def back_up(self):
        self.backups.append(shutil.copytree(self.out, self.out.with_name(f"{len(self.backups)}")))

    def restore(self):
        name = self.rng.choice(["reviews", "."])
        if self.backups and (source := self.rng.choice(self.backups) / name).exists():
            shutil.copytree(source, self.out / name, dirs_exist_ok=True)

    def receive(self, other):
        other.repair()
        source, target = self.rng.choice([(".", "."), ("reviews", "reviews"), ("reviews", "a/b 2")])
        if (other.out / source).exists():
            shutil.copytree(other.out / source, self.out / target, dirs_exist_ok=True)
            self.events |= {
                event_id: event
                for event_id, event in other.events.items()
                if source == "." or event.boxes[0] in self.boxes
            }
            self.boxes |= other.boxes if source == "." else set()

    def verify(self):
        live = LiveReview(self.out)
        live.write_exports()
        assert {i: live.state.entries.get(i) for i in self.events} == self.events
        numbers = {s.key: find.id for find in live.state.detected for s in find.sightings}
        assert numbers.keys() >= self.boxes and numbers.items() >= self.numbers.items()
        assert len(set(numbers.values())) == len(numbers)
        self.numbers = {key: numbers[key] for key in self.boxes}
        assert rows_of(self.out / "finds.csv").keys() >= set(map(str, numbers.values()))
        accepted = {str(numbers[e.boxes[0]]) for e in self.events.values() if e.kind == "accepted"}
        assert rows_of(self.out / "handover" / "accepted.csv").keys() >= accepted


@pytest.mark.parametrize("seed", range(int(os.getenv("MMAERIAL_SEED_COUNT", "4"))))
def test_no_acknowledged_event_or_find_is_lost(seed, tmp_path):
    rng = random.Random(seed)
    computers = [Computer(tmp_path / name, rng) for name in "ab"]
    for computer in computers:
        computer.search()
        computer.back_up()
    for _ in range(24):
        computer, other = rng.sample(computers, 2)
        actions = "search", "review", "review", "kill", "damage", "back_up", "restore", "receive"
        action = rng.choice(actions)
        getattr(computer, action)(*[other] * (action == "receive"))
        if rng.random() < 0.2:
            computer.verify()
    for computer in computers:
        computer.verify()
