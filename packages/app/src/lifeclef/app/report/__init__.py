"""`report`: one HTML file, which needs no network, of how good a table is or of what it found."""

from pathlib import Path
from typing import Unpack

from lifeclef.app.fieldwork import FieldOptions, find_store, read_fieldwork
from lifeclef.app.fieldwork.inputs import refuse_inputs
from lifeclef.app.fieldwork.provenance import maker_of
from lifeclef.app.report.findings import describe_findings
from lifeclef.app.report.gallery import Gallery
from lifeclef.app.report.marked_detections import mark_detections
from lifeclef.app.report.marked_rankings import mark_rankings
from lifeclef.app.report.page import Page, write_page
from lifeclef.app.report.scores import describe_scores
from lifeclef.common.errors import OptionError
from lifeclef.common.naming import Naming
from lifeclef.common.outputs import refuse_existing
from lifeclef.common.sightings import read_sightings
from lifeclef.common.tables import PathLike, Source
from lifeclef.common.taxa import SpeciesList


def write_report(
    table: Source,
    out: PathLike,
    *,
    truth: Source | None = None,
    classes: SpeciesList | None = None,
    all_frames: bool = False,
    examples: bool = True,
    overwrite: bool = False,
    **options: Unpack[FieldOptions],
) -> None:
    """Report on predictions or detections: their scores against `truth`, or else what they found.

    With both `truth` and `deployments`, it does both. `classes` and `all_frames` are `evaluate`'s.
    """
    if truth is None and (classes is not None or all_frames):
        raise OptionError("--classes and --all-frames are for scoring: give --truth.")
    refuse_inputs(out, table, truth, classes, *options.values())
    refuse_existing(Path(out), overwrite)
    found = read_sightings(table, options.get("data"))
    gallery = Gallery(is_open=examples, names_files=options.get("sensitive") is None)
    page = Page(found.source.name if found.source else "Report", maker_of(found).name)
    if truth is not None:
        naming = Naming.read(options.get("names"), classes)
        if found.annotations is None:
            marked = mark_rankings(found, truth, naming)
        else:
            marked = mark_detections(found, truth, naming, options.get("threshold"), all_frames)
        describe_scores(page, marked, gallery)
        if find_store(found.source, options.get("decisions", True)):
            page.notes.append("The scores are the model's own: a person's decisions do not count.")
    if truth is None or options.get("deployments") is not None:
        describe_findings(page, read_fieldwork(found, **options), gallery)
    page.notes += gallery.complaints()
    write_page(page, Path(out), overwrite)
