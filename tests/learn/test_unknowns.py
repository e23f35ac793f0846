import numpy as np
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Examples
from toy_task import TOY, write_blobs, write_vectors


def write_strangers(folder, count, seed):
    """They are the first species, but for one number."""
    vectors = np.random.default_rng(seed).normal(size=(count, 16)) + 8 * np.eye(16)[[0, 5]].sum(0)
    return write_vectors(folder, vectors, ["other"] * count)


def test_unknowns_teach_a_model_what_is_none_of_its_species(tmp_path):
    data = write_blobs(tmp_path / "data", [15, 15, 15])
    unknowns, new = write_strangers(tmp_path / "a", 15, 1), write_strangers(tmp_path / "b", 10, 2)
    plain, taught = TOY.train(data), TOY.train(data, unknowns=unknowns)
    assert taught.species == plain.species
    assert taught.predict(new)["unknown"].mean() > plain.predict(new)["unknown"].mean() + 0.3


def test_a_file_cannot_be_both_labelled_and_unknown(tmp_path):
    data = write_blobs(tmp_path, [3, 3])
    with pytest.raises(LifeclefError, match="also labelled"):
        TOY.train(data, unknowns=data / "s0")


def test_background_species_follow_the_numbers_of_a_fold():
    names = [("a", "c", "elsewhere"), ("b", "a"), ("c", "b")]
    fold = Examples([], np.array([0, 2]), np.array([0, 1]), np.array([0, 1]), names=names)
    assert fold.background_labels() == [[1], []]
