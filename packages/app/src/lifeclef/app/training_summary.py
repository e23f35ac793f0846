"""What `train` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lifeclef.app.columns import columns
from lifeclef.common.errors import counted, list_some
from lifeclef.learn.calibration import DEFAULT_PRECISION
from lifeclef.learn.ensemble import Fused
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import REJECTED, SUSPECTS
from lifeclef.learn.validation import EvidenceGain, NoisyGain, Validation

FIGURES = {
    "mrr": "MRR",
    "top1": "top-1",
    "top30": "top-30",
    "species_top30": "top-30, mean of species",
    "auc": "AUC, mean of species",
}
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


def held_out_line(validation: Validation, by: str, of: str) -> str:
    if validation.folds > 1:
        return f"Cross-validated by {by} in {validation.folds} folds, with 95% intervals:"
    return f"Scored on one hold-out of {of}, not on folds, with 95% intervals:"


def weakest_lines(scores: Sequence[tuple[str, float, str]], among: str = "") -> list[str]:
    """List the first species, each with its MRR and its size. One without a miss is not weak."""
    rows = [(name, f"{mrr:.3f}", size) for name, mrr, size in scores[:_WEAKEST_SHOWN] if mrr < 1]
    if not rows:
        return [f"Weakest species{among}: none, as every held-out answer was right."]
    return [f"Weakest species{among}, by MRR:", columns(rows, "  ")]


def _score_lines(validation: Validation, can_promise: bool) -> Iterator[str]:
    if figures := validation.figures:
        yield held_out_line(validation, "observation", "observations")
        rows: list[tuple[str, object]] = [
            (FIGURES[name], figures[name]) for name in ("mrr", "top1")
        ]
        is_alone = len(validation.species) == 1  # its species always ranks first
        auroc = validation.unknown_auroc
        against_unknowns = [] if auroc is None else [("AUROC of unknowns", f"{auroc:.3f}")]
        yield columns([*([] if is_alone else rows), *against_unknowns], "  ")
        yield _acceptance(validation, can_promise)
        yield from map(_evidence_line, validation.evidence)
        if not is_alone:
            yield from weakest_lines(
                [
                    (s.species, s.mrr or 0.0, counted(s.observations, "observation"))
                    for s in validation.weakest
                ]
            )
    if validation.not_scored:
        yield (
            "Trained on but not scored, for want of more observations: "
            f"{list_some(validation.not_scored, 20)}."
        )
