"""Arrays by name as bytes with a checksum, for the cache and the journal."""

import zlib

import numpy as np
import safetensors.numpy

from lifeclef.learn.method import Features


def pack(arrays: Features, *, compress: bool = False) -> bytes:
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return zlib.compress(safetensors.numpy.save(tensors), level=int(compress))


def unpack(packed: bytes) -> Features | None:
    """Give None if the bytes are damaged."""
    try:
        return safetensors.numpy.load(zlib.decompress(packed))
    except (zlib.error, safetensors.SafetensorError):
        return None
