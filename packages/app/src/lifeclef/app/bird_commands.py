"""The commands that only birds have."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import answer_options as answers
from lifeclef.app import options
from lifeclef.common.errors import counted

log = logging.getLogger(__name__)

_Audio = Annotated[Path, typer.Argument(metavar="AUDIO", help="A folder, a table or a file.")]


def add_commands(commands: typer.Typer) -> None:
    for command, example in (
        (detect, "detect model recorders/ --out detections.csv"),
        (clips, "clips detections.csv recorders/ --out clips"),
    ):
        commands.command(epilog=f"Example: lifeclef bird {example}")(command)


def detect(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A folder that train wrote, or birdnet.")
    ],
    audio: _Audio,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    species: Annotated[
        Path | None, typer.Option(metavar="LIST", help="Report only these species.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="P",
            help="The least probability to report: by default 0.4, or 0.001 with --windows.",
        ),
    ] = None,
    windows: Annotated[
        bool, typer.Option("--windows", help="List each window, as challenges want, not events.")
    ] = False,
    prior: answers.PriorFolder = None,
    at: answers.At = None,
    date: answers.Date = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find when each species sounds, in recordings of any length."""
    from lifeclef import bird
    from lifeclef.learn.skipped import skipped_list

    done = bird.load(model).write_detections(
        audio,
        out,
        overwrite=overwrite,
        species=species,
        threshold=threshold,
        windows=windows,
        prior=answers.load_prior(prior),
        at=answers.position(at),
        date=answers.day(date),
        workers=options.workers(workers, cluster),
    )
    options.finish(out, len(done.skipped), skipped_list(out))


def clips(
    detections: Annotated[Path, typer.Argument(metavar="DETECTIONS", help="What detect wrote.")],
    audio: _Audio,
    out: Annotated[Path, typer.Option(metavar="DIR", help="It gets a folder for each species.")],
    best: Annotated[int, typer.Option(min=1, metavar="N", help="Clips of each species.")] = 5,
    overwrite: options.Overwrite = False,
) -> None:
    """Cut out the best detections, to listen to."""
    from lifeclef.bird.clips import write_clips
    from lifeclef.common.outputs import refuse_input

    refuse_input(out, detections, audio)
    written = write_clips(detections, audio, out, best=best, overwrite=overwrite)
    log.info("Wrote %s to %s.", counted(len(written), "clip"), out)
