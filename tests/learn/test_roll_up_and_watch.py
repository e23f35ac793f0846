import numpy as np
import pandas as pd
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.learn.taxonomy import find_lineages
from toy_task import TOY, write_vectors

# The two oaks cannot be told apart, nor can the beech and the chestnut.
LOOKS = {"Quercus ilex": 0, "Quercus suber": 0, "Fagus sylvatica": 1, "Castanea sativa": 1}
LOOKS |= {"Acer negundo": 2, "Olea europaea": 3}


def write_trees(folder, each, seed):
    names = np.repeat(list(LOOKS), each)
    centres = 12 * np.eye(16)[[LOOKS[name] for name in names]]
    return write_vectors(folder, np.random.default_rng(seed).normal(centres), names)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    TOY.train(write_trees(folder / "data", 30, 0), folder / "model")
    return TOY.load(folder / "model")


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    return write_trees(tmp_path_factory.mktemp("stream"), 5, 1)


def higher(run):
    """Give each true species' commonest higher taxon."""
    best = run[run["rank"] == 1]
    return best.groupby(best["query"].str[:-8])["higher_taxon"].agg(lambda s: s.mode()[0]).to_dict()


def test_the_genus_is_named_when_its_species_are_confused(model, trees):
    run = model.predict(trees, unknown_share=0)
    assert higher(run) == {name: "Quercus" if look == 0 else "" for name, look in LOOKS.items()}
    named = run[run["higher_taxon"] != ""]
    assert (named["rank"] == 1).all()
    assert not named["accepted"].any()
    oaks = run[run["species"].str.startswith("Quercus")].groupby("query")["probability"].sum()
    assert named["higher_probability"].tolist() == pytest.approx(oaks[named["query"]].tolist())


@pytest.mark.parametrize(
    "table",
    [
        "Genus;Family\nfagus;FAGACEAE\nCastanea;Fagaceae\nQuercus;Fagaceae\n",
        "scientificName,family\nFagus sylvatica L.,Fagaceae\nCastanea dentata,Fagaceae (beeches)\n",
    ],
)
def test_a_taxonomy_adds_families_and_the_genus_comes_first(model, trees, write, table):
    found = higher(model.predict(trees, unknown_share=0, taxonomy=write("taxa.csv", table)))
    assert (found["Fagus sylvatica"], found["Quercus ilex"]) == ("Fagaceae", "Quercus")


def test_a_taxonomy_of_other_things_is_refused(model, trees, write):
    with pytest.raises(LifeclefError, match="names none of the model's species"):
        model.predict(trees, taxonomy=write("taxa.csv", "genus,family\nParus,Paridae\n"))


def test_one_record_gives_the_family_of_its_whole_genus():
    table = {"path": list("abc"), "species": ["Acer opalus", "Acer negundo", "Olea europaea"]}
    records = read_records(pd.DataFrame(table).assign(family=["Sapindaceae", "", ""]))
    families = find_lineages(records)["family"]
    assert families == {"Acer opalus": "Sapindaceae", "Acer negundo": "Sapindaceae"}


def test_a_watch_list_ranks_every_file_whatever_top_and_chunks(
    model, trees, tmp_path, monkeypatch, caplog
):
    run = model.predict(trees, unknown_share=0.1)
    own = run[run["species"] == "Acer negundo"].sort_values("probability", ascending=False)
    monkeypatch.setattr("lifeclef.learn.stream.STRETCH", 7)
    watched = ["acer_negundo L.", "Ailanthus altissima"]
    model.write_predictions(trees, tmp_path / "run.csv", watch=watched, top=1, unknown_share=0.1)
    found = pd.read_csv(tmp_path / "run.watch.csv")
    assert found["query"].tolist() == own["query"].tolist()
    assert found["rank"].tolist() == list(range(1, 31))
    assert found["query"][:5].str.startswith("Acer").all()
    assert "never learned: Ailanthus altissima" in caplog.text


def test_a_watch_list_of_unlearned_species_is_refused(model, trees):
    with pytest.raises(LifeclefError, match="knows no species of the watch list"):
        model.watch(trees, ["Ailanthus altissima"])
