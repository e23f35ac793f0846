"""Commands that make and check splits."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.options import argument, flag, option
from lifeclef.app.table_options import Protocol


def _share(description: str) -> object:
    return typer.Option(min=0, max=1, metavar="SHARE", help=description)


def split(
    data: Annotated[list[Path], argument("DATA...", "Labelled files, or occurrences.")],
    out: options.OutFolder,
    protocol: Protocol = None,
    by: Annotated[
        Literal["observation", "block", "author", "date"] | None,
        typer.Option(
            help="Test on new observations (the default for files), new blocks of land (for "
            "occurrences), new authors, or the latest records."
        ),
    ] = None,
    test_share: Annotated[
        float | None,
        _share("The share to test on: by default a third of files, or a fifth of occurrences."),
    ] = None,
    unknown_species: Annotated[float, _share("The share of species kept out of training.")] = 0.0,
    blind: Annotated[
        bool, flag("--blind", "Copy the test files without names or tags, and write truth.csv.")
    ] = False,
    block_km: options.BlockKm = None,
    sample: Annotated[
        int | None, option("N", "Draw N test occurrences, evenly over places and species.", min=1)
    ] = None,
    crs: options.Crs = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a training and a test set that do not leak.

    They share no observation, or no block of land. --out gets train.csv and test.csv, which point
    to the files where they are.
    """
    from lifeclef.app import display, splitting

    sets = splitting.split(
        data,
        out,
        protocol=protocol,
        by=by,
        test_share=test_share,
        unknown_species=unknown_species,
        blind=blind,
        block_km=block_km,
        sample=sample,
        crs=crs,
        seed=seed,
        overwrite=overwrite,
    )
    print(display.split_text({out / "train.csv": sets.train, out / "test.csv": sets.test}))
    finish(out)


def audit(
    train: Annotated[Path, argument("TRAIN", "The training files or occurrences.")],
    test: Annotated[Path, argument("TEST", "The test files or occurrences.")],
    crs: options.Crs = None,
    as_json: options.AsJson = False,
) -> None:
    """Find what leaks from a training set into its test set."""
    from lifeclef.app import display, splitting

    found = splitting.audit(train, test, crs=crs)
    print(display.audit_json(found) if as_json else display.audit_text(found))
