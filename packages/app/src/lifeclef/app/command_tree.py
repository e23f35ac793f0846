"""Every command, by an example of it, in the order of `--help`."""

from collections.abc import Callable, Mapping

import typer
from typer.core import TyperGroup

from lifeclef.app import bird_commands as bird
from lifeclef.app import fish_commands as fish
from lifeclef.app import geo_commands as geo
from lifeclef.app import occurrence_commands, report_commands, run_commands, split_commands
from lifeclef.app.cache_command import cache
from lifeclef.app.demo import demo
from lifeclef.app.help_pages import PlainCommand, epilog
from lifeclef.app.info_command import info
from lifeclef.app.option_groups import with_groups
from lifeclef.app.review_commands import review
from lifeclef.app.task_commands import predict_command, train_command
from lifeclef.app.tasks import BIRD, FISH, PLANT, TASKS

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo plant --out my-demo": demo,
    "bird train songs --out bird-model": train_command(BIRD),
    "bird predict bird-model new-songs --out songs.csv": predict_command(BIRD),
    "bird detect bird-model recorders --out heard.csv": bird.detect,
    "bird clips heard.csv recorders --out clips": bird.clips,
    "plant train photos --out plant-model": train_command(PLANT),
    "plant predict plant-model new-photos --out photos.csv": predict_command(PLANT),
    "fish train annotated --out fish-model": train_command(FISH),
    "fish predict fish-model crops --out crops.csv": predict_command(FISH),
    "fish detect fish-model videos --out reef.csv": fish.detect,
    "fish motion videos/dive.mp4 --out masks": fish.motion,
    "fish draw reef.csv videos/dive.mp4 --out named.mp4": fish.draw,
    "fish stills reef.csv videos --out maxn": fish.stills,
    "geo train occurrences.csv --rasters rasters --out geo-model": geo.train,
    "geo predict geo-model points.csv --out ranked.csv": geo.predict,
    "geo suitability geo-model points.csv --out chances.csv": geo.suitability,
    'geo map geo-model "Quercus ilex" --out ilex.tif': geo.draw_map,
    "geo prepare gbif.zip --max-uncertainty 100 --out clean.csv": occurrence_commands.prepare,
    "geo auc chances.csv surveys.csv": occurrence_commands.auc,
    "info bird-model": info,
    "review heard.csv": review,
    "report heard.csv --deployments sites.csv --out report.html": report_commands.report,
    "export heard.csv --format darwin-core --out gbif.zip": report_commands.export,
    "split songs --out sets": split_commands.split,
    "audit sets/train.csv sets/test.csv": split_commands.audit,
    "evaluate songs.csv sets/test.csv --by species": run_commands.evaluate,
    "compare a.csv b.csv --truth sets/test.csv": run_commands.compare,
    "fuse a.csv b.csv --out fused.csv": run_commands.fuse,
    "validate run.txt --protocol birdclef2014": run_commands.validate,
    "protocols": run_commands.protocols,
    "cache --clear": cache,
}
_CHOICES: dict[str, tuple[str, Mapping[str, str]]] = {
    **{f"{name} train": ("Methods", task.methods) for name, task in TASKS.items()},
    "fish motion": ("Methods", fish.MOTION_METHODS),
    "export": ("Formats", report_commands.FORMATS),
}
_STATUSES = "Exit status: 0 done, 1 bad input or a failure, 2 wrong usage, 3 some files skipped."


class _InOrder(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        """Typer would put the tasks last."""
        return list(dict.fromkeys(example.split()[0] for example in _COMMANDS))


def command_tree() -> typer.Typer:
    root = typer.Typer(
        cls=_InOrder,
        help="Species identifiers from your own field data, scored by the LifeCLEF protocols.",
        epilog=f"{_STATUSES}\n\n{epilog('demo')}",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    groups = {"": root}
    for example, command in _COMMANDS.items():
        words = example.split()
        task, name = words[:2] if words[0] in TASKS else ("", words[0])
        if task not in groups:
            summary, first = TASKS[task].summary, epilog(example)
            groups[task] = typer.Typer(help=summary, epilog=first, no_args_is_help=True)
            root.add_typer(groups[task], name=task)
        below = epilog(example, *_CHOICES.get(f"{task} {name}".strip(), ("", None)))
        groups[task].command(name, cls=PlainCommand, epilog=below)(with_groups(command))
    return root
