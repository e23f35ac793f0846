"""`encoder`: the user's own ONNX or TFLite network for sound, such as Perch, under the head."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lifeclef.bird.audio import read_pieces
from lifeclef.bird.front_end import FrontEnd
from lifeclef.bird.listening import Listener
from lifeclef.bird.mel import noise_floor
from lifeclef.bird.tflite_network import TfliteNetwork
from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.backbones import kept_in_cache
from lifeclef.learn.cache import file_state
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Credit, Features
from lifeclef.learn.onnx_network import NetworkFile, OnnxNetwork
from lifeclef.learn.vectors import signed_root

SAVED = "encoder"
_KNOWN_RATES = {144_000: 48_000, 160_000: 32_000}  # by the length of BirdNET's and Perch's input
_FREE_SECONDS = 5  # for a network that takes any length
_USUAL_WIDTH = 1024  # of an embedding; logits are many more, or far fewer
_PIECE_WINDOWS = 10
_OVERLAP = 1 / 6  # of a window, at least


@dataclass(frozen=True)
class NetworkListener(Listener):
    """Runs a network that takes a window of samples, and averages its embeddings."""

    is_frozen_network = True

    network: NetworkFile
    sample_rate: int
    samples: int
    credit: Credit | None = field(default=None, repr=False)

    @property
    def rate(self) -> int:
        return self.sample_rate

    @property
    def window_seconds(self) -> float:
        return self.samples / self.rate

    def read(self, path: Path, seconds: float | None = None) -> Iterator[Floats]:
        return read_pieces(path, self.rate, seconds or _PIECE_WINDOWS * self.window_seconds)

    def describe(self, sound: Iterable[Floats]) -> Features:
        total: Array = np.zeros(1)
        peaks: dict[str, Floats] = {}
        weights, background = 0.0, None
        for piece in sound:
            if background is None:
                mel = FrontEnd().mel
                background = np.log(noise_floor(mel.power(piece)) + 1e-12)
            for window in self._windows(piece):
                embedding, weight, others = self.hear(window)
                total, weights = total + weight * embedding, weights + weight
                peaks = {
                    name: np.maximum(new, peaks.get(name, new)) for name, new in others.items()
                }
        vector = signed_root(total / weights).astype(np.float32)
        return {"vector": vector, "background": np.asarray(background), **peaks}

    def hear(self, window: Floats) -> tuple[Floats, float, dict[str, Floats]]:
        """Give a window's embedding, its weight, and features of which the greatest is kept."""
        outputs = self.network.run(window.reshape(1, -1)[(0,) * self._lacks_batches])

        def oddness(number: int) -> tuple[bool, bool, float]:
            name, output = self.network.output_names[number].lower(), outputs[number]
            return (
                output.ndim > 2,
                "embed" not in name,
                abs(np.log(output.shape[-1] / _USUAL_WIDTH)),
            )

        chosen = outputs[min(range(len(outputs)), key=oddness)]
        return chosen.reshape(-1, chosen.shape[-1]).mean(axis=0), 1.0, {}

    @property
    def _lacks_batches(self) -> bool:
        return len(self.network.input_shape) == 1

    def _windows(self, piece: Floats) -> Iterator[Floats]:
        piece = np.pad(piece, (0, max(0, self.samples - len(piece))))
        spare = len(piece) - self.samples
        count = 1 + int(np.ceil(spare / (self.samples * (1 - _OVERLAP))))
        return (piece[start:][: self.samples] for start in np.linspace(0, spare, count).astype(int))

    def save(self, folder: Path) -> None:
        self.network.save(folder / f"{SAVED}{self.network.path.suffix.lower()}")

    def credits(self) -> list[Credit]:
        return [self.credit] if self.credit else []


@dataclass(frozen=True)
class OwnEncoder(EmbeddingMethod):
    backbone: str = ""  # the file
    rate: int | None = None

    def extractor(self, model: Path | None = None) -> NetworkListener:
        given = Path(self.backbone)
        if given.suffix.lower() not in (".onnx", ".tflite") or not (model or given.is_file()):
            raise LifeclefError("The method encoder needs --backbone, an .onnx or .tflite file.")
        credit = Credit(given.name, "the user's own file", "not stated: see its maker's terms")
        try:
            network = _open(given, model, credit)
            shape = network.input_shape
        except Exception as error:  # each runtime has its own kinds
            raise LifeclefError(f"{given} cannot be opened as a network: {error}") from error
        if len(shape) > 2:
            raise LifeclefError(f"{given} takes the shape {shape}, and not a window of samples.")
        samples = shape[-1] if isinstance(shape[-1], int) and shape[-1] > 1 else 0
        rate = self.rate or _KNOWN_RATES.get(samples)
        if rate is None:
            raise LifeclefError(f"{given} does not say its sample rate: give it with --rate.")
        return NetworkListener(network, rate, samples or _FREE_SECONDS * rate, credit)


def _open(given: Path, model: Path | None, credit: Credit) -> NetworkFile:
    def gather(path: Path) -> Credit:
        """Weights may lie in files beside the network, and a model folder must hold them all."""
        import onnx

        onnx.save(onnx.load(given), path, format="protobuf")
        return credit

    if given.suffix.lower() == ".tflite":
        return TfliteNetwork(model / f"{SAVED}.tflite" if model else given)
    if model:
        return OnnxNetwork(model / f"{SAVED}.onnx")
    return kept_in_cache(given.name, file_state(given), gather).network
