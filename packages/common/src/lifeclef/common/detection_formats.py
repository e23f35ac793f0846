"""Writing detections, or annotations, in the formats that other programs open."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lifeclef.common.annotations import Annotations, with_analysed_files
from lifeclef.common.boxes import coco, fishclef, viame
from lifeclef.common.detection_evaluation import READERS, detected_in
from lifeclef.common.detection_protocols import Detected
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import is_absolute, without_suffix
from lifeclef.common.outputs import refuse_existing, staged_folder, staged_text
from lifeclef.common.queries import plain_path
from lifeclef.common.sound import audacity, challenges, raven
from lifeclef.common.tables import PathLike, Source, describe
from lifeclef.common.taxa import SpeciesList, Synonyms, Taxa, read_species_list, read_synonyms

_CONTROL = r"[\x00-\x1f\x7f\x85]"  # no format here can carry a tab or a line break in a name


@dataclass(frozen=True)
class DetectionFormat:
    """A format, with a way to write one file for all recordings, one for each, or both."""

    kind: Detected
    ending: str  # of a file's name
    whole: Callable[[Annotations], str] | None = None
    each: Callable[[Annotations], dict[str, str]] | None = None


_KAGGLE = DetectionFormat("events", ".csv", challenges.kaggle_run)

FORMATS: Mapping[str, DetectionFormat] = {
    "raven": DetectionFormat(
        "events", ".Table.1.selections.txt", raven.combined_table, raven.selection_tables
    ),
    "audacity": DetectionFormat("events", ".txt", each=audacity.label_files),
    "birdclef-soundscapes": DetectionFormat("events", ".csv", challenges.birdclef_run),
    "kaggle": _KAGGLE,
    "kaggle-auc": _KAGGLE,
    "kaggle-cmap": _KAGGLE,
    "viame": DetectionFormat("boxes", ".csv", each=viame.viame_tables),
    "coco": DetectionFormat("boxes", ".json", coco.coco_document),
    "fishclef2015": DetectionFormat("boxes", ".xml", each=fishclef.xml_documents),
}


def export_detections(
    detections: Source,
    format: str,
    out: PathLike | None = None,
    *,
    files: Source | None = None,
    names: Synonyms | None = None,
    classes: SpeciesList | None = None,
    overwrite: bool = False,
) -> dict[str, str]:
    r"""Lay detections out in one of `FORMATS`, and give the text of each file by its name.

    They are written to `out` if it is given: to one file if it has an extension, and else to a
    folder with a file for each recording. `files` lists all that were analysed; by default it is
    the table beside the detections. `names` maps species to the names to write, and `classes`
    narrows them.

    >>> rows = pd.DataFrame({"file": ["a.wav"], "start": 5, "end": 10, "species": "Pica pica"})
    >>> export_detections(rows, "audacity")
    {'a.txt': '5.000000\t10.000000\tPica pica\n'}
    """
    if format.lower() not in FORMATS:
        raise LifeclefError(f"There is no format '{format}'. Choose from {', '.join(FORMATS)}.")
    layout = FORMATS[format.lower()]
    if (kind := detected_in(detections)) not in (None, layout.kind):
        raise LifeclefError(f"{format} is for {layout.kind}; {describe(detections)} holds {kind}.")
    found = READERS[layout.kind](detections)
    found = found if files is None else with_analysed_files(found, files)
    listed = read_species_list(classes)
    found = _tidy(_with_species(found, read_synonyms(names), listed))
    if layout is _KAGGLE:
        layout = replace(layout, whole=lambda events: challenges.kaggle_run(events, listed))
    if layout is FORMATS["audacity"] and found.is_scored:
        layout = replace(layout, ending=audacity.MODEL_ENDING)
    is_file = out is not None and _is_file(Path(out), layout)
    texts = {}
    if layout.whole and (is_file or out is None):
        texts = {Path(out or f"detections{layout.ending}").name: layout.whole(found)}
    elif layout.each:
        texts = _by_file_name(layout.each(found), layout.ending)
    if out is not None:
        _write(texts, Path(out), is_file, overwrite)
    return texts


def _is_file(out: Path, layout: DetectionFormat) -> bool:
    is_text = out.suffix.lower() in (".txt", ".csv", ".tsv", ".xml", ".json")
    return layout.each is None or (is_text and not out.is_dir())


def _with_species(
    found: Annotations, synonyms: Sequence[tuple[str, str]], classes: Sequence[str] | None
) -> Annotations:
    species = found.rows["species"].unique().tolist()
    if classes is None:
        taxa = Taxa([*species, *(name for pair in synonyms for name in pair)])
        pairs = synonyms[::-1]
    else:
        taxa, pairs = Taxa([*species, *classes], synonyms), [(name, name) for name in classes]
    spelling = {taxa.numbers([one]).item(): other for one, other in pairs}
    new = {
        name: spelling.get(number, name if classes is None else None)
        for name, number in zip(species, taxa.numbers(species).tolist(), strict=True)
    }
    rows = found.rows.assign(species=found.rows["species"].map(new).astype("str"))
    if len(rows) and rows["species"].isna().all():
        raise LifeclefError(
            f"No species of the detections ({list_some(species, 2)}) is in --classes. Map names "
            "to codes with --names."
        )
    return replace(found, rows=rows.dropna(subset="species"))


def _tidy(found: Annotations) -> Annotations:
    """Put rows in the order of time, and keep names on one line."""
    if name := next((name for name in found.names if re.search(_CONTROL, name)), None):
        raise LifeclefError(f"The name {name!r} holds a character that this format cannot carry.")
    rows = found.rows.assign(
        species=found.rows["species"].str.replace(_CONTROL, " ", regex=True),
        order=pd.Index(found.names).get_indexer(pd.Index(found.rows[found.key])),
    )
    rows = rows.sort_values(["order", rows.columns[1]], kind="stable", ignore_index=True)
    return replace(found, rows=rows)


def _by_file_name(texts: dict[str, str], ending: str) -> dict[str, str]:
    """Name each text after its recording. Folders are kept, but none leads out of the output."""
    paths = [posixpath.normpath(plain_path(name)).split("/") for name in texts]
    if any(is_absolute(name) or ".." in path for name, path in zip(texts, paths, strict=True)):
        shared = len(posixpath.commonprefix([path[:-1] for path in paths]))
        paths = [path[shared:] for path in paths]
    places = [
        "/".join(part.removesuffix(":") for part in path if part.strip(".:")) for path in paths
    ]
    stems = Counter(without_suffix(place).casefold() for place in places)
    files = [
        (place if stems[without_suffix(place).casefold()] > 1 else without_suffix(place)) + ending
        for place in places
    ]
    if shared_names := [file for file, count in Counter(files).items() if count > 1]:
        raise LifeclefError(f"Several recordings would share one file: {list_some(shared_names)}.")
    return dict(zip(files, texts.values(), strict=True))


def only_text(texts: Mapping[str, str]) -> str:
    """Give the one file that an export must be to go to a single place."""
    if len(texts) != 1:
        raise LifeclefError(
            "This format has a file for each recording, and there are "
            f"{counted(len(texts), 'recording')}. Give a folder as --out."
        )
    return next(iter(texts.values()))


def _write(texts: Mapping[str, str], out: Path, is_file: bool, overwrite: bool) -> None:
    if is_file:
        with staged_text(out, overwrite) as file:
            file.write(only_text(texts))
        return
    for name in texts:  # the folders may exist: Raven's tables often go beside the recordings
        refuse_existing(out / name, overwrite)
    with staged_folder(out, overwrite=True) as scratch:
        for name, text in texts.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_text(text, "utf-8", newline="")
