"""Download and unpack a public data set. Read its terms in docs/datasets.md first."""

import argparse
from pathlib import Path

from mmaerial.cli.scripts import run


def main() -> None:
    from mmaerial.datasets.download import SOURCES, download

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SOURCES)
    parser.add_argument("--out", type=Path, help="default: data/NAME")
    parser.add_argument("--base-url", help="a mirror that holds the same archives")
    arguments = parser.parse_args()
    default = arguments.name.removesuffix("-official").replace("-", "_")
    folder = arguments.out or Path("data", default)
    download(arguments.name, folder, arguments.base_url)
    print(f"{arguments.name} is in {folder}")


if __name__ == "__main__":
    run(main)
