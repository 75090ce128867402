"""The commands that work on a run's output folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")]
Photos = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the photos are now, if they were moved on their own."),
]


def review(
    folder: Folder,
    share: Annotated[
        bool, typer.Option("--share", help="Let tablets on this network join by a secret link.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="[default: 8714, or any free one]")
    ] = None,
    photos: Photos = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    serve: Annotated[
        bool, typer.Option(help="With --no-serve, only bring the page and exports up to date.")
    ] = True,
) -> None:
    """Review a run's finds in the browser. Verdicts are saved at once, and the exports follow."""
    import signal
    import webbrowser
    from threading import Thread

    from mmaerial.review.live import LiveReview
    from mmaerial.review.server import ReviewServer

    live = LiveReview(folder, photos)
    live.write_exports()
    for message in live.warnings + (live.problems if serve else []):
        typer.echo(message, err=True)
    if serve:
        server = ReviewServer(live, port, share)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # It ends as Ctrl-C does.
        typer.echo(f"Review at {server.url}")
        for url in server.team_urls:
            typer.echo(f"The team joins at {url}")
        if share:
            typer.echo(
                "Whoever has that link can see the photos and give verdicts. It is not encrypted."
                if server.team_urls
                else "This computer is on no network, so nobody can join."
            )
        typer.echo("Press Ctrl-C to stop.")
        if browser:  # A browser in a terminal would not return.
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.run()
    accepted = len(live.state.accepted)
    typer.echo(f"{accepted} accepted; the files to hand over are in {folder / 'handover'}")
    for problem in live.problems:
        typer.echo(problem, err=True)
    if live.problems:
        raise typer.Exit(1)


def labels(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the training set.")],
    kind: Annotated[
        Literal["coco", "dota"],
        typer.Option("--format", help="coco for people, dota for vehicles."),
    ] = "coco",
    photos: Photos = None,
) -> None:
    """Turn reviewed finds into a training set."""
    from mmaerial.review.format_1 import reconciled
    from mmaerial.review.reviews import EventLog
    from mmaerial.review.snapshots import SnapshotStore
    from mmaerial.review.training_set import write_training_set
    from mmaerial.review.words import counted

    results, event_log = SnapshotStore(folder).load_existing().results, EventLog(folder)
    events = reconciled(event_log.scan())
    for problem in event_log.problems:
        typer.echo(problem, err=True)
    count = write_training_set(results, events, out, kind, folder, photos)
    typer.echo(f"{counted(count, 'photo')} with labels in {out}")


def remove(
    folder: Folder,
    images: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[IMAGE]...",
            help="Paths of images, videos or directories as they were searched, or names as the "
            "review page shows them.",
        ),
    ] = None,
    earlier_finds: Annotated[
        bool,
        typer.Option("--earlier-finds", help="Remove the finds that only earlier runs detected."),
    ] = False,
) -> None:
    """Remove images from the results, with their finds and coverage. Accepted finds stay."""
    from mmaerial.review.live import LiveReview
    from mmaerial.review.removal import remove_from_results
    from mmaerial.review.words import counted

    image_count = remove_from_results(folder, images or [], earlier_finds)
    live = LiveReview(folder)
    live.write_exports()
    remaining = counted(len(live.state.finds), "find")
    typer.echo(f"Removed {counted(image_count, 'image')}; {folder} now holds {remaining}")
    for message in live.warnings + live.problems:
        typer.echo(message, err=True)
