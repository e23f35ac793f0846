"""The commands that only birds have."""

from pathlib import Path
from typing import Annotated

from lifeclef.app import answer_options as answers
from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.options import argument, flag, option
from lifeclef.common.errors import counted

_Audio = Annotated[Path, argument("AUDIO", "A recording, a folder or a table of recordings.")]


def detect(
    model: options.Model,
    audio: _Audio,
    out: options.OutFile,
    *,
    threshold: options.Threshold = None,
    species: Annotated[Path | None, option("LIST", "Report only these species.")] = None,
    windows: Annotated[
        bool, flag("--windows", "List each window, as challenges want, and not events.")
    ] = False,
    place: answers.Place,
    machines: options.Machines,
    overwrite: options.Overwrite = False,
) -> None:
    """Find when each species sounds, in recordings of any length.

    MODEL may also be the word birdnet, which needs no training. --threshold is 0.4 by default, or
    0.001 with --windows. After an interruption, the same command goes on where it stopped.
    """
    from lifeclef import bird
    from lifeclef.app.answer_summary import events_text
    from lifeclef.learn.skipped import skipped_list

    at, date = answers.position(place.at), answers.day(place.date)
    done = bird.load(model, device=machines.device).write_detections(
        audio,
        out,
        threshold=threshold,
        species=species,
        windows=windows,
        prior=place.load_prior(machines.device),
        at=at,
        date=date,
        workers=machines.as_workers(),
        overwrite=overwrite,
    )
    print(events_text(done))
    finish(out, done.skipped, skipped_list(out))


def clips(
    detections: Annotated[Path, argument("DETECTIONS", "What detect wrote.")],
    audio: _Audio,
    out: options.OutFolder,
    best: Annotated[int, option("N", "The clips of each species.", min=1)] = 5,
    overwrite: options.Overwrite = False,
) -> None:
    """Cut out the best detections, to listen to.

    --out gets a folder for each species.
    """
    from lifeclef.bird.clips import write_clips
    from lifeclef.common.outputs import refuse_input

    refuse_input(out, detections, audio)
    written = write_clips(detections, audio, out, best=best, overwrite=overwrite)
    finish(f"{counted(len(written), 'clip')} to {out}")
