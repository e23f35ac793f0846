"""Sound events or boxes, marked against annotations."""

import numpy as np
import pandas as pd

from lifeclef.app.display import sizes
from lifeclef.app.report.marked import Marked, usual_mistakes
from lifeclef.app.report.page import Column, Sheet
from lifeclef.common.arrays import Ints
from lifeclef.common.boxes.box_tables import BOX
from lifeclef.common.boxes.overlap import Overlaps
from lifeclef.common.boxes.scores import HIT_OVERLAP, number_frames
from lifeclef.common.boxes.viame import in_decoded_frames
from lifeclef.common.detection_evaluation import evaluation_of, read_annotated_truth, score_pairing
from lifeclef.common.naming import Naming
from lifeclef.common.pairing import pair_up
from lifeclef.common.sightings import Sightings
from lifeclef.common.tables import Source

_PAIRS_AT_ONCE = 4_000_000
_BOX_CAVEAT = "It speaks only of the name, but here a box that holds no fish is wrong too."
_COLUMNS = (
    Column("species", "Species", "species"),
    Column("annotations", "Annotated", "count"),
    Column("detections", "Detected", "count"),
    Column("precision", "Precision", "range"),
    Column("recall", "Recall", "range"),
    Column("f1", "F1", "number"),
    Column("average_precision", "Average precision", "number"),
    Column("counting_score", "Counting score", "number"),
    Column("mistake", "Most taken for", "species"),
)


def mark_detections(
    found: Sightings, truth: Source, naming: Naming, threshold: float | None, all_frames: bool
) -> Marked:
    assert found.annotations is not None
    assert found.kind != "rankings"
    pairing = pair_up(found.annotations, read_annotated_truth(found.kind, truth), naming)
    findings = score_pairing(found.kind, pairing, threshold, all_frames)
    scores = evaluation_of(found.kind, pairing, findings)
    is_video, names = found.kind == "boxes", np.array([*pairing.species, ""], object)
    # Where either side names no fish, only the finding of them can be marked.
    is_named = len(findings.named.annotations) and (pairing.detections["species"] != "").any()
    tally = findings.named if is_named else findings.tally
    names = names if is_named else np.full(len(names), "fish", object)
    annotations = pairing.annotations
    annotations = in_decoded_frames(annotations, pairing.recordings) if is_video else annotations
    true, named = (
        rows.loc[marks.index].assign(is_right=marks["hit"], species=names[marks["taxon"]])
        for rows, marks in (
            (annotations, tally.annotations),
            (pairing.detections, tally.detections),
        )
    )
    missed, wrong = true[~true["is_right"]], named[~named["is_right"]]
    # A detection was taken for another species only if that one went unnoticed there.
    ours, theirs = (_same_boxes if is_video else _same_moments)(wrong, missed)
    mistaken = pd.Series(missed["species"].to_numpy()[theirs], wrong.index[ours])
    named["true"] = named["species"].where(named["is_right"], mistaken.groupby(level=0).first())
    if not is_named and "score" in named:
        named["probability"] = named["score"]
    unseen = missed.drop(missed.index[theirs])
    unseen = unseen.assign(true=unseen["species"], species="", probability=np.nan)
    rows = _with_media(pd.concat([named, unseen], ignore_index=True), pairing.recordings, found)
    table = scores.tables["per_species"].sort_values(["f1", "annotations"], ascending=[True, False])
    table["mistake"] = table["species"].map(usual_mistakes(rows))
    figures = {scores.main: scores.figures[scores.main], **scores.figures}
    sheet = Sheet(table.sort_values("annotations", key=lambda n: n == 0, kind="stable"), _COLUMNS)
    noun, caveat = ("box", _BOX_CAVEAT * bool(is_named)) if is_video else ("detection", "")
    return Marked(f"{sizes(scores)}.", figures, sheet, rows, noun, caveat, scores.never_named)


def _with_media(rows: pd.DataFrame, recordings: pd.DataFrame, found: Sightings) -> pd.DataFrame:
    own = recordings.iloc[rows["recording"]].reset_index(drop=True)
    names = own.iloc[:, 0]
    sought = names.map(found.files.set_index("name")["path"]).fillna("")
    paths = own["path"].fillna("")
    tracks = rows["track"] if "track" in rows else rows["start"] // 60  # examples should differ
    return rows.assign(
        id=names + ":" + tracks.astype("str"),
        name=names,
        path=paths.mask(paths == "", sought),
        medium="video" if found.kind == "boxes" else "sound",
        true=rows["true"].fillna(""),
    )


def _same_boxes(found: pd.DataFrame, true: pd.DataFrame) -> tuple[Ints, Ints]:
    ours, theirs = ((number_frames(rows), rows[BOX].to_numpy(float)) for rows in (found, true))
    pairs = Overlaps(*ours, *theirs)
    is_same = pairs.iou >= HIT_OVERLAP
    return pairs.found[is_same], pairs.true[is_same]


def _same_moments(found: pd.DataFrame, true: pd.DataFrame) -> tuple[Ints, Ints]:
    spans, true_spans = (rows[["start", "end"]].to_numpy() for rows in (found, true))
    of_recording, pairs = true.groupby("recording").indices, [np.zeros((2, 0), np.int64)]
    for recording, rows in found.groupby("recording").indices.items():
        theirs = np.asarray(of_recording.get(recording, []), np.int64)
        starts, ends = true_spans[theirs].T
        for ours in np.array_split(rows, 1 + len(rows) * len(theirs) // _PAIRS_AT_ONCE):
            one, other = np.nonzero((spans[ours, :1] <= ends) & (spans[ours, 1:] > starts))
            pairs.append(np.array([ours[one], theirs[other]]))
    ours, theirs = np.hstack(pairs)
    is_other = found["species"].to_numpy()[ours] != true["species"].to_numpy()[theirs]
    return ours[is_other], theirs[is_other]
