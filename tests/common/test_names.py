import pytest

from lifeclef.common.names import near_spellings, species_keys


@pytest.mark.parametrize(
    "spellings",
    [
        ["Quercus ilex", "quercus_ilex", " Quercus  Ilex ", "Quercus ilex L.", "QUERCUS ILEX L."],
        ["Quercus ilex", "quercus ilex l.", "Quercus_ilex_L.", "Quercus ilex Linnaeus"],
        ["Parus major", "Parus major Linnaeus, 1758", "Parus major (Linnaeus, 1758)"],
        ["Platanus x hispanica", "Platanus \u00d7hispanica Mill. ex Münchh."],
        ["Acer opalus", "Acer opalus Chaix", "acer opalus chaix"],
        ["Pinus nigra subsp. laricio", "Pinus nigra J.F.Arnold subsp. laricio (Poir.) Maire"],
        ["Stipa tenuis", "Stipa tenuis de Not."],
        ["Stipa tenuis", "Stipa tenuis (L.) L. f.", "Stipa tenuis L."],
        ["Mésange bleue", "Me\u0301sange bleue"],
    ],
)
def test_spellings_of_one_species_share_a_key(spellings):
    assert len(set(species_keys(spellings).values())) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["007", "7"],
        ["Carex flava L.", "Carex flava Auct."],
        ["Parus major Juv.", "Parus major Ad."],
        ["Great Spotted Woodpecker", "Great Spotted Cuckoo", "Great Spotted"],
        ["Great spotted Woodpecker", "Great spotted Cuckoo"],
        ["Parus major song", "Parus major call", "Parus major"],
        ["Parus major Song", "Parus major Call", "Parus major"],
        ["Myotis sp. A", "Myotis sp. B", "Myotis cf. myotis", "Myotis myotis"],
        ["Motacilla alba yarrellii", "Motacilla alba alba", "Motacilla alba"],
        ["Quercus ilex L. subsp. rotundifolia", "Quercus ilex L."],
        ["Rosa gallica 'Officinalis'", "Rosa gallica"],
        ["Quercus robur x petraea", "Quercus robur"],
        ["Rubus fruticosus agg.", "Rubus fruticosus"],
        ["Call type A", "Call type B", "Call type 1", "Call type"],
    ],
)
def test_different_species_keep_different_keys(names):
    assert len(set(species_keys(names).values())) == len(names)


def test_an_id_is_near_only_to_itself_with_other_zeros():
    assert near_spellings("007", ["7", "0070", "107"]) == ["7"]
