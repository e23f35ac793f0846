"""`train` and `predict`, the same for every task."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifeclef.app import answer_options as answers
from lifeclef.app import bird_commands, fish_commands, options

if TYPE_CHECKING:
    from lifeclef.learn.task import Task


_DATA_HELP = (
    "A folder for each species, a folder with XML sidecars, or a table of path and species. "
    "For birds and fish, also recordings with timed annotations."
)


@dataclass(frozen=True)
class TaskEntry:
    """What the command line knows of a task before importing it."""

    name: str
    summary: str
    methods: str
    backbones: str = "A pretrained network: its timm or Hugging Face name, or its folder."
    settings: tuple[str, ...] = ()  # the options of `train` that only some tasks show
    commands: Callable[[typer.Typer], None] | None = None  # adds its own to train and predict

    def load(self) -> "Task":
        task: Task = import_module(f"lifeclef.{self.name}").TASK
        return task


TASKS = {
    "bird": TaskEntry(
        "bird",
        "Identify birds in sound recordings.",
        "fused (the default: cnn and mfcc together), cnn (a small network), mfcc (quick), "
        "mfcc-baseline (LifeCLEF's plain features), birdnet (the most accurate; a download, for "
        "non-commercial use), and encoder (your own ONNX or TFLite file, as --backbone).",
        backbones="The folder of BirdNET, or the .onnx or .tflite file of the method encoder.",
        settings=("backbone", "frequencies", "rate"),
        commands=bird_commands.add_commands,
    ),
    "fish": TaskEntry(
        "fish",
        "Find, track, name and count fish in underwater video.",
        "frozen (the default for crops: a pretrained network), quick (the default for annotated "
        "videos: a smaller look through it), or colour (which downloads nothing).",
        settings=("backbone",),
        commands=fish_commands.add_commands,
    ),
    "plant": TaskEntry(
        "plant",
        "Identify plants in photographs and scans.",
        "frozen (the default: a pretrained network), ensemble (slower, a little better), "
        "cnn (fine-tuned), ensemble-cnn (both), and two that download nothing: "
        "shape (leaves on a sheet) and fisher.",
        settings=("backbone",),
    ),
}


def task_commands(entry: TaskEntry) -> typer.Typer:
    example = f"Example: lifeclef {entry.name} train labelled/ --out model"
    commands = typer.Typer(help=entry.summary, epilog=example, no_args_is_help=True)

    @commands.command(epilog=f"Methods: {entry.methods}\n\n{example}")
    def train(
        data: Annotated[list[Path], typer.Argument(metavar="DATA...", help=_DATA_HELP)],
        out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
        method: Annotated[str | None, typer.Option(metavar="NAME", help="See below.")] = None,
        backbone: Annotated[
            str | None,
            typer.Option(
                metavar="NAME",
                help=entry.backbones,
                hidden="backbone" not in entry.settings,
            ),
        ] = None,
        noisy: Annotated[
            list[Path] | None,
            typer.Option(metavar="DATA", help="More data, whose labels may be wrong. Repeatable."),
        ] = None,
        unknowns: Annotated[
            list[Path] | None,
            typer.Option(metavar="DATA", help="Files of none of the species. Repeatable."),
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
        workers: options.Workers = None,
        overwrite: options.Overwrite = False,
    ) -> None:
        """Learn species from labelled files, and say how well."""
        from lifeclef.app.report.training import write_training_report
        from lifeclef.app.review.training_note import note_training
        from lifeclef.app.training_summary import training_text
        from lifeclef.learn.model_folder import SKIPPED

        task = entry.load()
        options.as_usage_error(task.find_method, method)
        chosen = task.configure(method, frequencies=frequencies, rate=rate)
        model = task.train(
            data,
            out,
            method=chosen if frequencies or rate else method,  # a task may choose by the data
            backbone=backbone,
            noisy=noisy or None,
            unknowns=unknowns or None,
            seed=seed,
            workers=workers,
            overwrite=overwrite,
        )
        given = {"method": method, "backbone": backbone, "frequencies": frequencies, "rate": rate}
        note_training(model, out, data, given | {"noisy": noisy, "unknowns": unknowns})
        print(training_text(model, out))
        write_training_report(model, out)
        options.finish(out, len(model.findings.skipped), out / SKIPPED)

    @commands.command(
        epilog=f"Example: lifeclef {entry.name} predict model unlabelled/ --out predictions.csv"
    )
    def predict(
        model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that train wrote.")],
        data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder, a table or a file.")],
        out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
        top: options.Top = 100,
        per: options.Per = "file",
        precision: answers.Precision = 0.9,
        unknown_share: answers.UnknownShare = None,
        watch: answers.Watch = None,
        taxonomy: answers.Taxonomy = None,
        prior: answers.PriorFolder = None,
        own_prior: answers.OwnPrior = True,
        at: answers.At = None,
        date: answers.Date = None,
        workers: options.Workers = None,
        cluster: options.Cluster = None,
        overwrite: options.Overwrite = False,
    ) -> None:
        """Rank the species for each file or observation."""
        from lifeclef.learn.skipped import skipped_list
        from lifeclef.learn.watch import watch_list

        share, position, day = answers.share(unknown_share), answers.position(at), answers.day(date)
        done = (
            entry.load()
            .load(model)
            .write_predictions(
                data,
                out,
                watch=watch,
                overwrite=overwrite,
                top=top,
                per=per,
                precision=precision,
                unknown_share=share,
                taxonomy=taxonomy,
                prior=answers.load_prior(prior),
                own_prior=own_prior,
                at=position,
                date=day,
                workers=options.workers(workers, cluster),
            )
        )
        if done.unknown_share is not None:
            print(f"Estimated unknown share: {done.unknown_share:.2f}")
        if watch:
            print(f"The files to check for each watched species are in {watch_list(out)}.")
        options.finish(out, len(done.skipped), skipped_list(out))

    if entry.commands:
        entry.commands(commands)
    return commands
