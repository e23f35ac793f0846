"""The columns that lifeclef knows, and the other names that they go by."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

# Our name for a column -> its other names, the most trusted first.
Vocabulary = Mapping[str, Sequence[str]]

_SPECIES = ("scientific_name", "species_name", "latin_name", "sci_name", "scName", "sp")
_CLASS_ID = ("primary_label", "species_id", "glc19SpId", "species_glc_id", "spid", "ebird_code")
_OBSERVATION = ("observation_id", "IndividualPlantId", "occurrenceID", "individual", "organismID")

RECORDS: Vocabulary = {
    "path": ("file_path", "file_name", "file", "image_path", "audio_path", "image_name", "image"),
    "query": ("query_id",),
    "species": (*_SPECIES, "taxon_name", "taxon", "label", "class"),
    "class_id": _CLASS_ID,
    "media_id": ("image_id",),
    "observation": _OBSERVATION,
    "author": ("recordist", "recordedBy", "rec", "photographer", "observer", "user_login"),
    "date": ("eventDate", "observed_on", "observation_date", "datetime"),
    "latitude": ("decimalLatitude", "lat"),
    "longitude": ("decimalLongitude", "lon", "lng", "long"),
    "view": ("organ", "content"),
    "type": (),
    "genus": ("gen",),
    "family": (),
    "background_species": ("secondary_labels", "also", "background"),
}

_ID = ("surveyId", "survey", "plot_id", "quadrat_id", "patch_id", "glc19TestOccId")

TRUTH: Vocabulary = {**RECORDS, "id": _ID}

SPECIES_SETS: Vocabulary = {
    "query": (*_ID, "id", "observation_id"),
    "species_set": ("predictions", "predicted", "species_ids", "target_species_ids"),
}

SYNONYMS: Vocabulary = {
    "synonym": ("alias", "old", "old_name", "from", "name", "scientific_name"),
    "accepted": ("accepted_name", "acceptedNameUsage", "new", "new_name", "to", "species"),
}

RUNS: Vocabulary = {
    "query": ("query_id", "path", "file_name", "file"),
    "rank": (),
    "species": _SPECIES,
    "probability": ("score", "confidence", "prob"),
    "unknown": (),
    "accepted": (),
    "class_id": _CLASS_ID,
    "media_id": (),
    "observation": _OBSERVATION,
}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Reduce a header to what tells it from others.

    >>> column_key(" Scientific_Name ") == column_key("dwc:scientificName")
    True
    """
    return re.sub(r"^dwc:|[\W_]", "", name.strip().casefold())


def find_columns(header: Sequence[str], vocabulary: Vocabulary) -> dict[str, list[int]]:
    """Give, for each known column, the positions of the most trusted of its names in `header`."""
    keys = [column_key(cell) for cell in header]
    found = {}
    for name, other_names in vocabulary.items():
        best = next((key for key in map(column_key, (name, *other_names)) if key in keys), None)
        if best is not None:
            found[name] = [position for position, key in enumerate(keys) if key == best]
    return found
