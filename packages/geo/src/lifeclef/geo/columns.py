"""The columns of occurrence tables, and the other names that they go by."""

from lifeclef.common.columns import POINT_IDS, RECORDS, TRUTH, Vocabulary

OCCURRENCES: Vocabulary = {
    "id": ("query", *TRUTH["id"], "observation_id", "occurrenceID", *POINT_IDS),
    # In Darwin Core, "class" is a rank.
    "species": tuple(name for name in RECORDS["species"] if name != "class"),
    "class_id": RECORDS["class_id"],
    "latitude": RECORDS["latitude"],
    "longitude": RECORDS["longitude"],
    "x": ("easting",),
    "y": ("northing",),
    "date": RECORDS["date"],
    "author": (*RECORDS["author"], "observer_id"),
    "confidence": ("FirstResPLv2Score",),
    "uncertainty": (
        *("coordinateUncertaintyInMeters", "geoUncertaintyInM"),
        *("public_positional_accuracy", "positional_accuracy", "accuracy"),
    ),
    "presence": ("occurrenceStatus",),
    "status": (),  # which may as well say "native" or "alien"
    "count": ("individualCount", "observation_count", "organismQuantity", "abundance"),
    "rank": ("taxonRank", "category"),
    "basis": ("basisOfRecord",),
    "captive": ("captive_cultivated",),
    "approved": (),
    "license": ("licence",),
    "rightsHolder": (),
    "datasetKey": (),  # which GBIF asks to be cited
}

POSITION = [("latitude", "x"), ("longitude", "y")]
