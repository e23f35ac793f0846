"""Commands that make and check splits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.app.geo_commands import BlockKm, Crs
from lifeclef.common.errors import LifeclefError, counted

if TYPE_CHECKING:
    import pandas as pd


def split(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Labelled files, or occurrences.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where train.csv and test.csv go.")],
    protocol: options.Protocol = None,
    by: Annotated[
        Literal["observation", "block", "author", "date"] | None,
        typer.Option(
            help="Test on new observations (the default for files), new blocks of land (for "
            "occurrences), new authors, or the latest records."
        ),
    ] = None,
    test_share: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="By default a third of files, a fifth of occurrences.",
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
    block_km: BlockKm = None,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Draw N test occurrences, evenly over places and species."
        ),
    ] = None,
    crs: Crs = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a training and a test set that share no observation, or no block of land."""
    from lifeclef.common.outputs import refuse_input

    for name in ("train.csv", "test.csv"):
        refuse_input(out / name, *data)
    if _holds_occurrences(data[0]):
        from lifeclef import geo

        if by == "observation":
            raise LifeclefError("Occurrences are split by block, author or date.")
        places = geo.split(
            data,
            protocol,
            by=by or "block",
            test_share=test_share,
            block_km=block_km,
            sample=sample,
            unknown_species=unknown_species,
            crs=crs,
            seed=seed,
        )
        places.write(out, blind=blind, overwrite=overwrite)
        _print_sizes(out, places.train, places.test, "occurrence")
        return
    if sample or crs:
        raise LifeclefError("--sample and --crs are for tables of occurrences, which have no path.")
    from lifeclef.app.blind import write_blind
    from lifeclef.bird.recordings import same_recording
    from lifeclef.common import splits

    sets = splits.split(
        data,
        protocol,
        by=by or "observation",
        test_share=test_share,
        block_km=block_km,
        unknown_species=unknown_species,
        seed=seed,
        regroup=same_recording,
    )
    if blind:
        write_blind(sets, out, overwrite=overwrite)
    else:
        sets.write(out, overwrite=overwrite)
    _print_sizes(out, sets.train, sets.test, "file")


def _print_sizes(out: Path, train: "pd.DataFrame", test: "pd.DataFrame", noun: str) -> None:
    for name, rows in ("train.csv", train), ("test.csv", test):
        print(f"{out / name}: {counted(len(rows), noun)}, {rows['species'].nunique()} species")


def audit(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The training data.")],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The test data.")],
    crs: Crs = None,
    as_json: options.AsJson = False,
) -> None:
    """Report what leaks from a training set into its test set."""
    from lifeclef.app import display
    from lifeclef.common import leaks

    found: leaks.Audit
    if _holds_occurrences(train):
        from lifeclef import geo

        found = near = geo.audit(train, test, crs=crs)
        text = (
            f"{display.audit_text(found)}\nThe nearest training record is {near.median_km:.3g} km "
            f"away for the median test record, and within 1 km for {near.within_1_km:,}."
        )
    else:
        found = leaks.audit(train, test)
        text = display.audit_text(found)
    fields = vars(found) | {"leaks": found.leaks.to_dict("records")}
    print(display.as_json(fields) if as_json else text)


def _holds_occurrences(data: Path) -> bool:
    """Know a download, or a table with positions and no files."""
    from lifeclef.common import media
    from lifeclef.common.columns import RECORDS, find_columns
    from lifeclef.common.tables import read_header

    if data.suffix.lower() == ".zip" or (data / "meta.xml").is_file():
        return True
    if not data.is_file() or data.suffix.lower() in media.MEDIA:
        return False
    vocabulary = {**RECORDS, "x": ("easting",)}
    found = find_columns(read_header(data, vocabulary), vocabulary)
    return "path" not in found and bool(found.keys() & {"latitude", "x"})
