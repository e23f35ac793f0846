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


def whitening(samples: Floats, dimensions: int, shrinkage: float = 0.0) -> tuple[Floats, Floats]:
    """Give the mean, and the matrix that projects onto the main axes at even variance.

    `shrinkage` times the mean variance is added to each axis's, so that noise is not blown up.
    """
    mean = samples.mean(axis=0)
    centred = samples - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(samples))
    spread = np.sqrt(variances[-dimensions:].clip(0) + shrinkage * variances.mean() + 1e-12)
    return mean, (axes[:, -dimensions:] / spread).astype(samples.dtype)
