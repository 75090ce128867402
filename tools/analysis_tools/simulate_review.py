"""Count the finds that a faultless reviewer opens to reach the people, in either order."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from measure_people import Photo, photo_sets

from mmaerial import AerialInferencer
from mmaerial.cli.scripts import run
from mmaerial.io.tables import markdown_table
from mmaerial.review.boxes import box_key
from mmaerial.review.entries import Entry
from mmaerial.review.learning import Learner
from mmaerial.review.state import ReviewState
from mmaerial.structures.records import Results

# By a box's key: the people, as (photo, label), whose label holds its centre. None where in doubt.
Truth = dict[str, list[tuple[int, int]] | None]


def detect(inferencer: AerialInferencer, photos: Iterable[Photo]) -> tuple[Results, Truth, int]:
    """The detections, what each shows, and how many people are labelled."""
    images, truth, people = [], Truth(), 0
    for index, (source, gt_bboxes, ignored) in enumerate(photos):
        (image,) = inferencer(source, progress=False).images
        image.sha256 = f"photo {index}"
        for detection in image.detections:
            hits, doubts = (
                np.flatnonzero(
                    ((detection.centre >= b[:, :2]) & (detection.centre <= b[:, 2:])).all(1)
                )
                for b in (gt_bboxes, ignored)
            )
            shown = [(index, int(hit)) for hit in hits]
            truth[box_key(image, detection)] = None if len(doubts) and not shown else shown
        images.append(image)
        people += len(gt_bboxes)
    return Results(images=images), truth, people


def review(results: Results, truth: Truth, learn: bool) -> list[int]:
    """For each person that has a find, how many finds had been opened on reaching them."""
    state = ReviewState(results)
    features = {s.key: s.detection.features or "" for f in state.detected for s in f.sightings}
    learner, waiting = Learner(state.detected, features), list(state.detected)
    reachable = {person for shown in truth.values() for person in shown or []}
    reached: dict[tuple[int, int], int] = {}
    opened = 0
    while len(reached) < len(reachable):
        key, opened = waiting.pop(0).sightings[0].key, opened + 1
        if (shown := truth[key]) is not None:
            reached = dict.fromkeys(shown, opened) | reached
            state.add([Entry(id=key, kind="accepted" if shown else "rejected", boxes=[key])])
        if learn and (order := learner.order()):
            ranks = {number: rank for rank, number in enumerate(order)}
            # As on the page, the next find is on the screen before the new order comes.
            waiting[1:] = sorted(waiting[1:], key=lambda find: ranks[find.id])
    return sorted(reached.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heridal/, people/ and open_country.json")
    parser.add_argument("--model", default="people-starter", help="a shipped model or a config")
    parser.add_argument("--weights")
    parser.add_argument("--score", type=float, default=0.1, help="the lowest that is reviewed")
    parser.add_argument("--sets", nargs="+", default=["Open country"], help="of measure_people.py")
    arguments = parser.parse_args()

    inferencer = AerialInferencer(arguments.model, arguments.weights, score=arguments.score)
    data, rows = arguments.data.absolute(), []
    sets = {name: photos for split in ("val", "test") for name, photos in photo_sets(data, split)}
    if unknown := set(arguments.sets) - sets.keys():
        parser.error(f"no set {unknown.pop()!r}; there are {list(sets)}")
    for name in arguments.sets:
        results, truth, people = detect(inferencer, sets[name])
        for order in ("Model's", "Learned"):
            if opened := review(results, truth, learn=order == "Learned"):
                rows.append(
                    {
                        "Photos": name,
                        "Finds": len(truth),
                        "People with a find": f"{len(opened)} of {people}",
                        "Order": order,
                        "Opened to reach half": opened[(len(opened) - 1) // 2],
                        "80%": opened[-(-len(opened) * 4 // 5) - 1],
                        "All": opened[-1],
                        "Mean": float(np.mean(opened)),
                    }
                )
    print(markdown_table(rows))


if __name__ == "__main__":
    run(main)
