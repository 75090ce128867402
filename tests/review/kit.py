"""Output folders with known truth, and a server to review them on."""

import csv
import http.client
import json
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from mmaerial.datasets.generated_flight import PHOTO_SIZE, ground_to_lon_lat, ground_to_photo
from mmaerial.io.files import file_sha256
from mmaerial.io.images import open_image
from mmaerial.review.boxes import box_key
from mmaerial.review.entries import Entry
from mmaerial.review.output import OutputFolder
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection, ImageRecord, Results
from tests.helpers import ROOT, SHOTS, seen_from, square

# Points of the generated flight's ground, each of which several photos show.
THINGS = [(540, 600), (300, 500), (800, 420), (250, 760), (420, 380)]
ALL_SHOTS = range(len(SHOTS))
RADIUS_M = 6.2


def record_of(path, boxes=(), **fields):
    with open_image(path, 1 / 8) as source:
        size = {"width": source.width, "height": source.height}
    detections = [Detection(**box) for box in boxes]
    return ImageRecord(
        path=str(path), sha256=file_sha256(path), detections=detections, **size, **fields
    )


def flight_records(photos, things=THINGS, shots=ALL_SHOTS, shift=0):
    """What a faultless search would give, the first thing scoring highest."""
    records = []
    for index in shots:
        boxes = []
        for rank, thing in enumerate(things):
            if (pixel := seen_from(index, thing)) is not None:
                lon, lat = ground_to_lon_lat(*thing)
                place = {"lon": lon, "lat": lat, "radius_m": RADIUS_M, "status": "confirmed"}
                boxes.append(square(pixel + shift, 0.9 - rank / 10) | place | {"find": 90 - rank})
        to_ground = np.linalg.inv(ground_to_photo(SHOTS[index]))
        xs, ys = (np.linspace(0, side - 1, 7) for side in PHOTO_SIZE)
        grid = [[ground_to_lon_lat(*project(to_ground, (x, y))) for x in xs] for y in ys]
        record = record_of(photos / f"DJI_{index:04d}.JPG", boxes)
        record.lon, record.lat = grid[3][3]
        record.ground = [[(*place, RADIUS_M) for place in row] for row in grid]
        record.footprint = [grid[0][0], grid[0][6], grid[6][6], grid[6][0]]
        record.overlaps = {
            file_sha256(photos / f"DJI_{other:04d}.JPG"): (
                ground_to_photo(SHOTS[other]) @ to_ground
            ).tolist()
            for other in shots
            if abs(other - index) == 1
        }
        records.append(record)
    return records


def publish(out, records, **fields):
    output = OutputFolder(out, [Path(record.video or record.path) for record in records])
    for record in records:
        if record.error is None and not output.is_drawn(record):
            with open_image(record.path) as source:
                output.draw(source, record)
    output.publish(Results(images=records, **fields))
    return Results.load(out / "detections.json")


def keys_of(results, number):
    return [box_key(i, d) for i in results.images for d in i.detections if d.find == number]


def entry(kind, boxes=(), by="Ann", **fields):
    return Entry(id=uuid.uuid4().hex, kind=kind, boxes=boxes, by=by, **fields)


def save_download(path, *entries):
    reviews = [given.model_dump(exclude_defaults=True) for given in entries]
    path.write_text(json.dumps({"version": 2, "reviews": reviews}))


def rows_of(path):
    """By each find's number."""
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return {row["find"]: row for row in csv.DictReader(stream)}


class Server:
    """`mmaerial review` in a process of its own."""

    def __init__(self, folder, *options, port=0):
        command = ["-m", "mmaerial", "review", folder, "--no-browser", "--port", port, *options]
        self.process = subprocess.Popen(
            [sys.executable, *map(str, command)], cwd=ROOT, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def ask(self, path, body=None, **headers):
        """The status and content. A relative path is below the secret one."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"Content-Type": "application/json"} | headers
        path = path if path.startswith("/") else self.prefix + path
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def send(self, *entries, **position):
        body = json.dumps({"entries": [given.model_dump() for given in entries], **position})
        status, content = self.ask("entries", body)
        assert status == 200, content
        return json.loads(content)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
