"""What `train` prints."""

from lifeclef.app.display import columns
from lifeclef.common.errors import counted, list_some
from lifeclef.learn.calibration import DEFAULT_PRECISION
from lifeclef.learn.validation import Validation

_WEAKEST_SHOWN = 5


def validation_text(validation: Validation) -> str:
    lines = [
        f"Trained on {len(validation.species):,} species: {counted(validation.records, 'file')} "
        f"of {counted(validation.observations, 'observation')}."
    ]
    if validation.figures:
        weakest = [
            (score.species, f"{score.mrr:.3f}", counted(score.observations, "observation"))
            for score in validation.weakest[:_WEAKEST_SHOWN]
        ]
        lines += [
            f"Cross-validated by observation in {counted(validation.folds, 'fold')}, "
            "with 95% intervals:",
            columns(
                [("MRR", validation.figures["mrr"]), ("top-1", validation.figures["top1"])], "  "
            ),
            f"At {DEFAULT_PRECISION:.0%} precision, {validation.accepted:.0%} of answers "
            "are accepted.",
            "Weakest species, by MRR:",
            columns(weakest, "  "),
        ]
    if validation.not_scored:
        lines.append(
            "Trained on but not scored, for want of a second observation: "
            f"{list_some(validation.not_scored, 20)}."
        )
    return "\n".join(lines)
