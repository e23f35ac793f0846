"""What `train` prints."""

from collections.abc import Iterator
from pathlib import Path

from lifeclef.app.display import columns
from lifeclef.common.errors import counted, list_some
from lifeclef.learn.calibration import DEFAULT_PRECISION
from lifeclef.learn.ensemble import Fused
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import REJECTED, SUSPECTS
from lifeclef.learn.validation import EvidenceGain, NoisyGain, Validation

_WEAKEST_SHOWN = 5


def training_text(model: Model, folder: Path) -> str:
    validation = model.validation
    lines = [
        f"Trained on {len(validation.species):,} species: {counted(validation.records, 'file')} "
        f"of {counted(validation.observations, 'observation')}.",
        *(f"Backbone: {one.name} (licence: {one.licence})." for one in model.card.backbones),
    ]
    if isinstance(model.scorer, Fused):
        members = dict.fromkeys(voter.member for voter in model.scorer.voters)
        lines.append(f"The members that help: {', '.join(members)}.")
    if validation.noisy:
        lines += _noisy_lines(validation.noisy, folder)
    if suspects := len(model.findings.suspects):
        lines.append(f"{counted(suspects, 'label')} may be wrong: see {folder / SUSPECTS}.")
    can_promise = model.calibration.can_promise(DEFAULT_PRECISION)
    return "\n".join([*lines, *_score_lines(validation, can_promise), *model.remarks()])


def _noisy_lines(noisy: NoisyGain, folder: Path) -> Iterator[str]:
    rest = f"; the others are in {folder / REJECTED}" if noisy.kept < noisy.offered else ""
    yield f"The trusted model keeps {noisy.kept:,} of {counted(noisy.offered, 'noisy file')}{rest}."
    if gain := noisy.mrr_gain:
        verdict = "they help" if gain.low > 0 else "too little to be sure of"
        verdict = verdict if noisy.used else "they harm, and were left out"
        yield f"They change the held-out MRR by {gain}: {verdict}."


def _acceptance(validation: Validation, can_promise: bool) -> str:
    precision, accepted = f"{DEFAULT_PRECISION:.0%} precision", f"{validation.accepted:.0%}"
    if can_promise:
        return f"At {precision}, {accepted} of answers are accepted."
    return (
        f"Too few held-out observations were right to promise {precision}: {accepted} of answers "
        "are accepted. Add observations, or lower --precision."
    )


def _evidence_line(gain: EvidenceGain) -> str:
    verdict = "it is used" if gain.used else "it is not used"
    return f"The {gain.kind} changes MRR by {gain.mrr_gain} for other authors and sites: {verdict}."


def _weakest_lines(validation: Validation) -> Iterator[str]:
    yield "Weakest species, by MRR:"
    weakest = validation.weakest[:_WEAKEST_SHOWN]
    rows = ((s.species, f"{s.mrr:.3f}", counted(s.observations, "observation")) for s in weakest)
    yield columns(rows, "  ")


def _score_lines(validation: Validation, can_promise: bool) -> Iterator[str]:
    if figures := validation.figures:
        yield (
            f"Cross-validated by observation in {validation.folds} folds, with 95% intervals:"
            if validation.folds > 1
            else "Scored on one hold-out of observations, not on folds, with 95% intervals:"
        )
        rows: list[tuple[str, object]] = [("MRR", figures["mrr"]), ("top-1", figures["top1"])]
        is_alone = len(validation.species) == 1  # its species always ranks first
        auroc = validation.unknown_auroc
        against_unknowns = [] if auroc is None else [("AUROC of unknowns", f"{auroc:.3f}")]
        yield columns([*([] if is_alone else rows), *against_unknowns], "  ")
        yield _acceptance(validation, can_promise)
        yield from map(_evidence_line, validation.evidence)
        if not is_alone:
            yield from _weakest_lines(validation)
    if validation.not_scored:
        yield (
            "Trained on but not scored, for want of more observations: "
            f"{list_some(validation.not_scored, 20)}."
        )
