"""Operations on rows of vectors that encoders and the head share."""

import numpy as np

from lifeclef.common.arrays import Floats


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, 1e-20)
    return scaled


def signed_root(values: Floats) -> Floats:
    """Damp large entries, so that one repeated pattern does not drown the others."""
    roots: Floats = np.copysign(np.sqrt(np.abs(values)), values)
    return roots


def principal_axes(samples: Floats, dimensions: int) -> tuple[Floats, Floats, Floats]:
    """Give the samples' mean, their (length, dimensions) main axes, and the variance on each."""
    mean = samples.mean(axis=0)
    centred = samples - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(samples))
    return mean, axes[:, -dimensions:].astype(samples.dtype), variances[-dimensions:].clip(0)
