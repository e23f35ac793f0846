"""`train` and `predict`, the same for every task whose records are files."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import answer_options as answers
from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.options import argument, option
from lifeclef.app.tasks import TaskEntry

_LABELLED = (
    "A folder for each species, a folder with XML sidecars, or a table of path and species. "
    "For birds and fish, also recordings or videos with annotations."
)
_BACKBONE = "The method's pretrained network: a timm or Hugging Face name, a folder or a file."


def train_command(entry: TaskEntry) -> Callable[..., None]:
    def train(
        data: Annotated[list[Path], argument("DATA...", _LABELLED)],
        out: options.OutModel,
        *,
        method: options.Method = None,
        backbone: Annotated[str | None, option("NAME", _BACKBONE)] = None,
        noisy: Annotated[
            list[Path] | None, option("DATA", "More data, whose labels may be wrong. Repeatable.")
        ] = None,
        unknowns: Annotated[
            list[Path] | None, option("DATA", "Files of none of the species. Repeatable.")
        ] = None,
        steps: Annotated[
            int | None,
            option("N", "A network's training steps; by default, to suit the data.", min=2),
        ] = None,
        frequencies: Annotated[
            tuple[float, float] | None,
            typer.Option(
                metavar="LOW HIGH",
                help="The range to listen to, in Hz; by default 250 11000.",
                hidden="frequencies" not in entry.settings,
            ),
        ] = None,
        rate: Annotated[
            int | None,
            typer.Option(
                min=1,
                metavar="HZ",
                help="The sample rate that the backbone takes.",
                hidden="rate" not in entry.settings,
            ),
        ] = None,
        seed: options.Seed = 0,
        machines: options.Machines,
        overwrite: options.Overwrite = False,
    ) -> None:
        """Learn species from labelled files, and say how well."""
        from lifeclef.app.report.training import write_training_report
        from lifeclef.app.review.training_note import note_training
        from lifeclef.app.training_summary import training_text
        from lifeclef.learn.model_folder import SKIPPED

        task = entry.load()
        options.as_usage_error(task.find_method, method, "--method")
        chosen = task.configure(method, frequencies=frequencies, rate=rate)
        model = task.train(
            data,
            out,
            method=chosen if frequencies or rate else method,  # a task may choose by the data
            backbone=backbone,
            noisy=noisy,
            unknowns=unknowns,
            steps=steps,
            seed=seed,
            workers=machines.as_workers(),
            device=machines.device,
            overwrite=overwrite,
        )
        given = {"method": method, "backbone": backbone, "frequencies": frequencies, "rate": rate}
        others = {"noisy": noisy, "unknowns": unknowns, "steps": steps}
        note_training(model, out, data, given | others)
        print(training_text(model, out))
        write_training_report(model, out)
        finish(out, model.findings.skipped, out / SKIPPED)

    return train


def predict_command(entry: TaskEntry) -> Callable[..., None]:
    def predict(
        model: options.Model,
        data: Annotated[Path, argument("DATA", "A file, a folder or a table of files.")],
        out: options.OutFile,
        *,
        per: options.Per = "file",
        asked: answers.Answers,
        watch: Annotated[
            Path | None,
            option("LIST", "Species to look out for: their likeliest files go beside --out."),
        ] = None,
        place: answers.Place,
        machines: options.Machines,
        overwrite: options.Overwrite = False,
    ) -> None:
        """Rank the species for each file or observation.

        After an interruption, the same command goes on where it stopped.
        """
        from lifeclef.app.answer_summary import predictions_text
        from lifeclef.learn.skipped import skipped_list
        from lifeclef.learn.watch import watch_list

        at, date = answers.position(place.at), answers.day(place.date)
        keywords = asked.keywords(place.load_prior(machines.device))
        loaded = entry.load().load(model, device=machines.device)
        done = loaded.write_predictions(
            data,
            out,
            per=per,
            watch=watch,
            at=at,
            date=date,
            workers=machines.as_workers(),
            overwrite=overwrite,
            **keywords,
        )
        print(predictions_text(done, per))
        finish(f"{out} and {watch_list(out)}" if watch else out, done.skipped, skipped_list(out))

    return predict
