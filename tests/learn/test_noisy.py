import numpy as np
import pandas as pd
from PIL import Image

from lifeclef import plant
from lifeclef.app.training_summary import training_text
from lifeclef.common.evaluation import evaluate
from lifeclef.common.records import read_records
from lifeclef.learn.training_set import Sources, read_training_set
from lifeclef.plant import TASK
from lifeclef.plant.shape import Shape
from lifeclef.plant.synthetic import write_species_folders
from toy_task import TOY, write_blobs, write_vectors


def sample(folder, each, seed, wrong=0.0):
    """Four species that overlap. A wrong label is always the same relative's."""
    random = np.random.default_rng(seed)
    labels = np.arange(4).repeat(each)
    vectors = random.normal(size=(len(labels), 16)) + 3 * np.eye(16)[labels]
    given = np.where(random.random(len(labels)) < wrong, labels ^ 1, labels)
    records = read_records(write_vectors(folder, vectors, [f"s{label}" for label in given]))
    is_wrong = (given != labels)[records["query"].str[-7:-4].astype(int)]
    return records.assign(observation=records["path"], is_wrong=is_wrong)


def test_filtered_noisy_data_beats_both_leaving_it_out_and_taking_it_all(tmp_path):
    trusted, test = sample(tmp_path / "trusted", 6, 0), sample(tmp_path / "test", 100, 1)
    noisy = sample(tmp_path / "noisy", 60, 2, wrong=0.4)
    filtered = TOY.train(trusted, tmp_path / "model", noisy=noisy)
    ours, alone, union = (
        evaluate(model.predict(test), test)["top1"]
        for model in (filtered, TOY.train(trusted), TOY.train([trusted, noisy]))
    )
    assert ours > max(alone, union)
    is_rejected = noisy["query"].isin(pd.read_csv(tmp_path / "model/rejected.csv")["query"])
    assert (
        is_rejected[noisy["is_wrong"]].mean() > 0.7 > 0.25 > is_rejected[~noisy["is_wrong"]].mean()
    )
    assert filtered.validation.records == 24
    assert f"keeps {(~is_rejected).sum()} of 240 noisy files" in training_text(filtered, tmp_path)


def test_noisy_copies_of_held_out_records_do_not_lift_the_score(tmp_path):
    vectors, names = np.random.default_rng(0).normal(size=(40, 16)), ["x", "y"] * 20
    trusted, copies = (write_vectors(tmp_path / name, vectors, names) for name in ("a", "b"))
    validation = TOY.train(trusted, noisy=copies).validation
    assert validation.figures["top1"].value < 0.7


def test_resized_copies_of_trusted_pictures_are_tied_to_them(tmp_path):
    write_species_folders(tmp_path / "trusted", each=2)
    write_species_folders(tmp_path / "noisy", each=1, seed=1)
    original = next((tmp_path / "trusted/Folium ovatum").iterdir())
    Image.open(original).resize((200, 200)).save(
        tmp_path / "noisy/Folium ovatum/web.jpg", quality=60
    )
    sets = read_training_set(TASK, Shape(), Sources(tmp_path / "trusted", tmp_path / "noisy"), None)
    tied = sets.noisy.rows[np.isin(sets.noisy.groups, sets.trusted.groups)]
    assert sets.records["query"][tied].tolist() == ["Folium ovatum/web.jpg"]


def test_real_pictures_of_other_things_are_rejected_even_among_few_species(real_data):
    flowers = read_records(real_data / "plant/flowers/train")[:30]
    others = read_records(real_data / "plant/unknown/non_plants")[:30]
    model = plant.train(flowers, noisy=others.assign(species=flowers["species"]))
    assert len(model.findings.rejected) >= 24


def test_a_noisy_species_that_cannot_be_checked_is_skipped(tmp_path):
    model = TOY.train(
        write_blobs(tmp_path / "a", [5, 5]), noisy=write_blobs(tmp_path / "b", [2, 2, 1], 1)
    )
    assert model.species == ("s0", "s1")
    assert [one.query for one in model.findings.skipped] == ["s2/004.wav"]


def test_a_wrong_label_in_any_training_set_is_listed(tmp_path):
    records = read_records(write_blobs(tmp_path / "data", [30] * 4))
    records.loc[0, "species"] = "s3"
    TOY.train(records, tmp_path / "model")
    suspects = pd.read_csv(tmp_path / "model/suspects.csv")
    assert suspects[["query", "species", "likelier"]].to_numpy().tolist() == [
        ["s0/000.wav", "s3", "s0"]
    ]


def test_a_view_that_says_little_counts_little(tmp_path):
    labels, is_stem = np.arange(4).repeat(40), np.arange(160) % 2 == 1
    vectors = (
        np.random.default_rng(0).normal(size=(160, 16)) + 8 * np.eye(16)[labels] * ~is_stem[:, None]
    )
    records = read_records(write_vectors(tmp_path, vectors, [f"s{label}" for label in labels]))
    records = records.assign(
        view=np.where(is_stem, "Stem", "Flower"), observation=np.arange(160) // 2
    )
    model = TOY.train(records)
    weights = model.card.view_weights
    assert weights["flower"] > 2.5 * weights["stem"]
    files, pooled = (
        model.predict(records[:2], per=per).pivot(
            index="query", columns="species", values="probability"
        )
        for per in ("file", "observation")
    )
    expected = np.average(files, axis=0, weights=[weights["flower"], weights["stem"]])
    np.testing.assert_allclose(pooled.iloc[0], expected)
