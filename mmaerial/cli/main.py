"""The `mmaerial` command. Imports are inside the commands, so that help is instant."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmaerial.cli.experiments import benchmark_command, sweep_command
from mmaerial.cli.review import labels, remove, review
from mmaerial.cli.scripts import import_stack, run, test_command, train_command
from mmaerial.errors import InputError
from mmaerial.io.processes import is_first_process
from mmaerial.weights import model_card

if TYPE_CHECKING:
    from mmaerial.structures.records import Results

NOT_ALL_SEARCHED = 3
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="Find vehicles and lost people in aerial images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where results go; reruns add to them.")]
MODEL_HELP = (
    "A shipped model (vehicles, vehicles-dota, people-starter, thermal), an .onnx file or a config."
)
Model = Annotated[str, typer.Option(metavar="MODEL", help=MODEL_HELP)]
Weights = Annotated[Path | None, typer.Option(metavar="FILE", help="A config's trained weights.")]
Score = Annotated[
    float | None, typer.Option(help="The lowest score to report. [default: the model's]")
]
Gsd = Annotated[float | None, typer.Option(help="Metres per pixel. [default: read from each file]")]
Scale = Annotated[float | None, typer.Option(help="Start from this resizing. [default: chosen]")]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1... [default: for a config, a GPU if any]")
]


@app.command()
def setup() -> None:
    """Install what training, export and GPUs need: torch, MMRotate and mmcv's compiled ops."""
    from mmaerial.cli.setup import install_stack

    install_stack()


@app.command()
def demo(out: Out = Path("work_dirs/demo")) -> None:
    """Train on generated scenes, score the result, and search a generated flight."""
    import_stack()
    from mmaerial.experiments.demo import run_demo

    run_demo(out)


@app.command()
def detect(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Images, videos, folders or GeoTIFFs.")
    ],
    out: Out,
    model: Model = "vehicles",
    weights: Weights = None,
    score: Score = None,
    gsd: Gsd = None,
    scale: Scale = None,
    device: Device = None,
    backend: Annotated[str | None, typer.Option(help="torch, onnx or int8, on a CPU.")] = None,
) -> None:
    """Detect objects in pictures of any size."""
    from mmaerial import AerialInferencer

    inferencer = AerialInferencer(
        model, weights, score=score, gsd=gsd, scale=scale, device=device, backend=backend
    )
    _summarise(inferencer(inputs, out), out)


@app.command()
def search(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A card's photos and videos.")],
    out: Out,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help=MODEL_HELP)] = None,
    weights: Weights = None,
    detections: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Any detector's results, in place of a model."),
    ] = None,
    sequence_filter: Annotated[
        str, typer.Option("--filter", metavar="NAME_OR_CONFIG", help="dv, dva, dvac or a config.")
    ] = "dv",
    dem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An elevation GeoTIFF, for hills.")
    ] = None,
    score: Score = None,
    gsd: Gsd = None,
    scale: Scale = None,
    device: Device = None,
) -> None:
    """Search a flight: detect, cross-check overlapping photos, locate and report."""
    if detections is not None and any(v is not None for v in (model, weights, score, gsd, scale)):
        raise InputError("--detections takes the place of --model and its options: give only one")
    if detections is None and model is None:
        raise InputError(
            "name a detector with --model, or give its results with --detections. "
            "`--model thermal` is for thermal photos. "
            "`--model people-starter` is shipped, but it has seen almost no wilderness, will miss "
            f"people, and is for non-commercial use: read {model_card('people-starter')}"
        )
    from mmaerial import AerialInferencer
    from mmaerial.search.flight import search_flight

    detector = detections or AerialInferencer(
        model, weights, score=score, gsd=gsd, scale=scale, device=device
    )
    results = search_flight(folder, out, detector, sequence_filter, dem=dem)
    if is_first_process():
        statuses = {
            d.find: d.status for i in results.images for d in i.detections if d.status != "added"
        }
        counts = Counter(statuses.values())
        typer.echo(
            "Finds: "
            + ", ".join(f"{counts[s]} {s}" for s in ("confirmed", "unconfirmed", "demoted"))
        )
        if alone := sum(not i.registered and i.error is None for i in results.images):
            typer.echo(f"Photos matched to no other, in which nothing is demoted: {alone}")
    _summarise(results, out)


app.command()(review)
app.command()(labels)
app.command()(remove)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="Or a folder to put it in.")],
    model: Model = "vehicles",
    weights: Weights = None,
    backend: Annotated[
        Literal["int8", "onnx"],
        typer.Option(
            help="int8 takes the 8-bit networks, if the weights were published with them."
        ),
    ] = "int8",
) -> None:
    """Write a whole detector as one ONNX file, which --model runs without torch."""
    import_stack()
    from mmaerial.inference.loading import load_model
    from mmaerial.io.files import write_file

    loaded = load_model(model, weights)
    path = out if out.suffix.lower() == ".onnx" else out / f"{loaded.record.name}.onnx"
    write_file(path, loaded.export(backend == "int8"))
    typer.echo(path)


@app.command(context_settings=_PASS_ON, add_help_option=False)
def train(context: typer.Context) -> None:
    """Train a config, as tools/train.py does."""
    train_command(context.args)


@app.command(context_settings=_PASS_ON, add_help_option=False)
def test(context: typer.Context) -> None:
    """Score weights, as tools/test.py does."""
    test_command(context.args)


@app.command(context_settings=_PASS_ON, add_help_option=False)
def benchmark(context: typer.Context) -> None:
    """Compare detectors on one split and budget."""
    benchmark_command(context.args)


@app.command(context_settings=_PASS_ON, add_help_option=False)
def sweep(context: typer.Context) -> None:
    """Train a config with different settings and rank them."""
    sweep_command(context.args)


def _summarise(results: Results, out: Path) -> None:
    if not is_first_process():
        return
    from mmaerial.review.snapshots import SnapshotStore
    from mmaerial.review.state import ReviewState
    from mmaerial.review.words import counted

    failed = results.not_searched
    found = sum(len(image.detections) for image in results.images)
    searched = len(results.images) - len(failed)
    typer.echo(f"{counted(found, 'detection')} in {counted(searched, 'picture')}")
    operation = SnapshotStore(out).load_existing()
    total_finds = len(ReviewState(operation.results, (), operation.earlier).detected)
    total_images = len(operation.results.images) - len(operation.results.not_searched)
    typer.echo(f"In {out}: {counted(total_finds, 'find')}, {counted(total_images, 'image')}")
    typer.echo(f'Run `mmaerial review "{out}"`, or open {out / "review.html"}')
    for note, count in results.scale_notes[:3]:
        typer.echo(f"{count} at {note}")
    for model in results.models:
        if model.measured:
            typer.echo(f"{model.name}: {model.measured}")
    for image in results.poorly_searched:
        typer.echo(f"POORLY SEARCHED: {image.path}: {image.poorly_searched}", err=True)
    for image in failed:
        typer.echo(f"NOT SEARCHED: {image.path}: {image.error}", err=True)
    if failed:
        raise typer.Exit(NOT_ALL_SEARCHED)


def main() -> None:
    run(app)
