"""Commands that make and check splits."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.common.errors import counted


def split(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Labelled data.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where train.csv and test.csv go.")],
    protocol: options.Protocol = None,
    by: Annotated[
        Literal["observation", "author", "date"],
        typer.Option(help="Test on new observations, on new authors, or on the latest records."),
    ] = "observation",
    test_share: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="The share to test on; a third by default."
        ),
    ] = None,
    unknown_species: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="The share of species kept out of training."
        ),
    ] = 0.0,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Copy the test files without names or tags; write truth.csv."),
    ] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a training and a test set that share no observation."""
    from lifeclef.app.blind import write_blind
    from lifeclef.bird.recordings import same_recording
    from lifeclef.common import splits

    sets = splits.split(
        data,
        protocol,
        by=by,
        test_share=test_share,
        unknown_species=unknown_species,
        seed=seed,
        regroup=same_recording,
    )
    if blind:
        write_blind(sets, out, overwrite=overwrite)
    else:
        sets.write(out, overwrite=overwrite)
    for name, records in ("train.csv", sets.train), ("test.csv", sets.test):
        print(
            f"{out / name}: {counted(len(records), 'file')}, {records['species'].nunique()} species"
        )


def audit(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The training data.")],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The test data.")],
    as_json: options.AsJson = False,
) -> None:
    """Report what leaks from a training set into its test set."""
    from lifeclef.app import display
    from lifeclef.common import leaks

    found = leaks.audit(train, test)
    fields = vars(found) | {"leaks": found.leaks.to_dict("records")}
    print(display.as_json(fields) if as_json else display.audit_text(found))
