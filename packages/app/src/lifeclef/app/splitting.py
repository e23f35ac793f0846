"""`split` and `audit`, for labelled files and for occurrences alike."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from lifeclef.common import leaks, media, splits
from lifeclef.common.columns import RECORDS, find_columns
from lifeclef.common.errors import LifeclefError, OptionError
from lifeclef.common.outputs import refuse_input
from lifeclef.common.tables import Data, PathLike, Source, as_sources, read_header

if TYPE_CHECKING:
    from lifeclef.geo.splits import PlaceSplit


def split(
    data: Data,
    out: PathLike | None = None,
    *,
    protocol: str | None = None,
    by: Literal["observation", "block", "author", "date"] | None = None,
    test_share: float | None = None,
    unknown_species: float = 0.0,
    blind: bool = False,
    block_km: float | None = None,
    sample: int | None = None,
    crs: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> "splits.Split | PlaceSplit":
    """Split files as `lifeclef.common.splits.split` does, or occurrences as `geo.split` does.

    Sounds that have no author or id are also kept together by their background. The two sides are
    written to `out`, if it is given.
    """
    sources = as_sources(data)
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    for name in ("train.csv", "test.csv") if out is not None else ():
        refuse_input(Path(out or "") / name, *paths)
    if _holds_occurrences(sources[0]):
        from lifeclef import geo

        if by == "observation":
            raise OptionError("Occurrences are split by block, author or date.")
        places = geo.split(
            sources,
            protocol,
            by=by or "block",
            test_share=test_share,
            block_km=block_km,
            sample=sample,
            unknown_species=unknown_species,
            crs=crs,
            seed=seed,
        )
        if out is not None:
            places.write(out, blind=blind, overwrite=overwrite)
        return places
    from lifeclef.app.blind import write_blind
    from lifeclef.bird.recordings import same_recording

    if sample or crs:
        raise OptionError("--sample and --crs are for tables of occurrences, which have no path.")
    for path in paths:
        _refuse_bare_videos(path)
    sets = splits.split(
        sources,
        protocol,
        by=by or "observation",
        test_share=test_share,
        block_km=block_km,
        unknown_species=unknown_species,
        seed=seed,
        regroup=same_recording,
    )
    if out is not None:
        (write_blind if blind else splits.Split.write)(sets, out, overwrite=overwrite)
    return sets


def audit(train: Source, test: Source, *, crs: str | None = None) -> leaks.Audit:
    """Find what leaks from training files or occurrences into a test set."""
    if not _holds_occurrences(train):
        return leaks.audit(train, test)
    from lifeclef import geo

    return geo.audit(train, test, crs=crs)


def _holds_occurrences(source: Source) -> bool:
    """Know a download, or a table with positions and no files."""
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        if path.suffix.lower() == ".zip" or (path / "meta.xml").is_file():
            return True
        if not path.is_file() or path.suffix.lower() in media.MEDIA | media.VIDEOS:
            return False
    vocabulary = {**RECORDS, "x": ("easting",)}
    found = find_columns(read_header(source, vocabulary), vocabulary)
    return "path" not in found and bool(found.keys() & {"latitude", "x"})


def _refuse_bare_videos(path: Path) -> None:
    names = media.list_files(path) if path.is_dir() else [path.name]
    has_video = False
    for suffix in (media.split_suffix(name)[1] for name in names):
        if suffix in media.MEDIA:
            return
        has_video |= suffix in media.VIDEOS
    if has_video:
        raise LifeclefError(
            f"{path} holds videos, which split takes only as a table of path and species. For "
            "annotated videos, fish train holds out whole recordings by itself; for a test set of "
            "your own, move some recordings to another folder."
        )
