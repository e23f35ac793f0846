"""BirdNET as it comes, with its own species, in the place of a trained model."""

import logging
from pathlib import Path

import numpy as np

from lifeclef.bird.birdnet import BirdnetListener, OwnLogits
from lifeclef.bird.birdnet_files import CREDIT, NAME, BirdnetFiles, files_in
from lifeclef.bird.model import BirdModel
from lifeclef.bird.presence import Presence
from lifeclef.bird.tflite_network import TfliteNetwork
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.model_folder import FORMAT_VERSION, Card, check_plain_files, damaged
from lifeclef.learn.task import Task
from lifeclef.learn.validation import Validation

log = logging.getLogger(__name__)

# The first words of its outputs for what is no wild species.
_OTHER_SOUNDS = "Dog Engine Environmental Fireworks Gun Human Noise Power Siren"


def own_birdnet(folder: Path) -> BirdnetFiles | None:
    """Find BirdNET in a folder that is given as a model, and so may be a stranger's."""
    if (files := files_in(folder)) is None:
        return None
    check_plain_files(
        folder, (path.relative_to(folder).as_posix() for path in vars(files).values())
    )
    try:
        classes, width = files.classes(), TfliteNetwork(files.network).output_width
        if width != len(classes) or not all(name.strip() for name, _ in classes):
            raise ValueError("its labels are not those of its network")
    except Exception as error:  # the runtime has its own kinds
        raise damaged(folder, error) from error
    return files


def ready_birdnet(task: Task, files: BirdnetFiles, source: str) -> BirdModel:
    log.info("%s %s (licence: %s).", CREDIT.name, CREDIT.revision, CREDIT.licence)
    classes, others = files.classes(), _OTHER_SOUNDS.split()
    columns = [place for place, (name, _) in enumerate(classes) if name.split()[0] not in others]
    names = [classes[column] for column in columns]
    card = Card(
        format_version=FORMAT_VERSION,
        task=task.name,
        method=NAME,
        settings={},
        backbones=(CREDIT,),
        seed=0,
        species=tuple(scientific for scientific, _ in names),
        class_ids={},
        view_weights={},
        validation=Validation(0, 0, 0, {}, 0.0, ()),
        parts={},
    )
    listener, scorer = BirdnetListener(TfliteNetwork(files.network)), OwnLogits(np.array(columns))
    calibration = Calibration.of_logits()
    return BirdModel(
        task,
        card,
        listener,
        scorer,
        calibration,
        source=source,
        presence=Presence(),
        synonyms=names,
    )
