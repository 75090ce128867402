"""Write trained weights in half precision, with a statement of what was measured."""

import argparse
from pathlib import Path

from mmaerial.cli.scripts import import_stack, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("weights", nargs="+", type=Path, help="several rounds are averaged")
    parser.add_argument("out", type=Path, help="a .safetensors file")
    parser.add_argument("--measured", help="a sentence that every result made with them repeats")
    parser.add_argument(
        "--int8", action="store_true", help="also the whole model as .onnx, in 8 bits"
    )
    arguments = parser.parse_args()
    if arguments.out.suffix != ".safetensors":
        parser.error("out must end in .safetensors")

    import_stack()
    from mmaerial.experiments.publish import publish
    from mmaerial.io.configs import load_config

    publish(
        load_config(arguments.config),
        arguments.weights,
        arguments.out,
        arguments.measured,
        arguments.int8,
    )


if __name__ == "__main__":
    run(main)
