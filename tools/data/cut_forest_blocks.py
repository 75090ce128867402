"""Cut the blocks listed in forest_blocks.json into the folders that the forest classifier reads."""

import argparse
import json
from itertools import product
from pathlib import Path

from mmaerial.cli.scripts import run
from mmaerial.io.drawing import write_image
from mmaerial.io.images import read_image
from mmaerial.structures.tiles import Tile

SIDE = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=Path, default="data/flights")
    parser.add_argument("--out", type=Path, default="data/forest")
    arguments = parser.parse_args()
    labels = json.loads(Path(__file__).with_name("forest_blocks.json").read_bytes())
    for split in ("train", "test"):
        for name, classes in labels[split].items():
            photo = read_image(arguments.flights / name)
            for kind, regions in classes.items():
                for left, right, top, bottom in regions:
                    for x, y in product(range(left, right + 1), range(top, bottom + 1)):
                        path = arguments.out / split / kind / f"{Path(name).stem}_{x}_{y}.png"
                        write_image(path, photo[Tile(x * SIDE, y * SIDE, SIDE, SIDE).slices])


if __name__ == "__main__":
    run(main)
