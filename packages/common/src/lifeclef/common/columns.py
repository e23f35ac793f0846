"""The columns that lifeclef knows, and the other names that they go by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

# Our name for a column -> its other names, the most trusted first.
Vocabulary = Mapping[str, Sequence[str]]

_SPECIES = (
    *("scientific_name", "species_name", "latin_name", "sci_name", "scName", "sp"),
    "GBIF_species_name",
)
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
    "genus": ("gen", "GBIF_genus_name"),
    "family": ("GBIF_family_name",),
    "background_species": ("secondary_labels", "also", "background"),
}

_ID = ("surveyId", "survey", "plot_id", "quadrat_id", "patch_id", "glc19TestOccId")

_OCCURRENCE_ID = ("glcID", "gbifID", "global unique identifier", "X_key")
POINT_IDS = ("site_id", "point_id", "record_id")  # where a table of positions has no other id

TRUTH: Vocabulary = {**RECORDS, "id": (*_OCCURRENCE_ID, *_ID)}

SPECIES_SETS: Vocabulary = {
    "query": (*_ID, "id", "observation_id"),
    "species_set": ("predictions", "predicted", "species_ids", "target_species_ids"),
}

SYNONYMS: Vocabulary = {
    "synonym": ("alias", "old", "old_name", "from", "name", "scientific_name"),
    "accepted": (
        *("accepted_name", "acceptedNameUsage", "new", "new_name", "to", "species"),
        *("primary_label", "species_code"),  # Kaggle's and eBird's taxonomy tables
    ),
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

_START = ("Begin Time (s)", "Start (s)", "start_time", "Start Time (s)", "begin", "begin_time")
_FILE = ("path", "Begin Path", "Begin File", "file_path", "file_name", "audio_path", "audio_file")
_LABEL = ("taxon_name", "taxon", "birds", "bird", "common_name", "annotation", "label", "class")

EVENTS: Vocabulary = {
    "file": (*_FILE, "recording", "sound.files"),
    "start": (*_START, "start_seconds", "onset", "onset_s", "t_min"),
    "end": ("End Time (s)", "End (s)", "end_time", "end_seconds", "offset_s", "t_max", "stop"),
    "species": (*_SPECIES, *_LABEL),
    "class_id": (*_CLASS_ID, "Species Code", "Species eBird Code"),
    "low": ("Low Freq (Hz)", "low_freq", "low_f", "f_min"),
    "high": ("High Freq (Hz)", "high_freq", "high_f", "f_max"),
    "probability": ("confidence", "score", "prob"),
    "duration": (),
    "file_offset": ("File Offset (s)",),
    "row_id": ("filename_seconds",),
    "seconds": (),
}

BOXES: Vocabulary = {
    "video": ("video_name", "path", "file", "file_name"),
    "frame": ("frame_id", "frame_index", "frame_number"),
    "track": ("track_id",),
    "x": ("left",),
    "y": ("top",),
    "width": ("w",),
    "height": ("h",),
    "score": ("confidence",),
    "species": (*_SPECIES, "fish_species", "taxon_name", "taxon", "label", "class"),
    "probability": (),
}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Reduce a header to what tells it from others.

    >>> column_key(" Scientific_Name ") == column_key("dwc:scientificName")
    True
    """
    return re.sub(r"^dwc:|[\W_]", "", unicodedata.normalize("NFKC", name).strip().casefold())


def find_columns(header: Sequence[str], vocabulary: Vocabulary) -> dict[str, list[int]]:
    """Give, for each known column, the positions of the most trusted of its names in `header`."""
    keys = [column_key(cell) for cell in header]
    found: dict[str, list[int]] = {}
    for name, other_names in vocabulary.items():
        known = _keys_of(name, *other_names)
        if not known.keys().isdisjoint(keys):
            best = min(known.keys() & keys, key=known.__getitem__)
            found[name] = [position for position, key in enumerate(keys) if key == best]
    return found


def is_kaggle_matrix(header: Sequence[str]) -> bool:
    """Tell whether a header has `row_id`, and otherwise nothing but species."""
    known = find_columns(header, {**RUNS, "row_id": ()})
    return sum(map(bool, header)) > 1 and list(known) == ["row_id"]


def known_keys(vocabulary: Vocabulary) -> frozenset[str]:
    """Give the keys of all names of all columns."""
    return frozenset().union(*(_keys_of(name, *others) for name, others in vocabulary.items()))


@cache
def _keys_of(*names: str) -> dict[str, int]:
    return {key: place for place, key in enumerate(dict.fromkeys(map(column_key, names)))}
