"""Occurrences in Darwin Core, as a table or as an archive."""

import io
import json
import logging
import posixpath
import secrets
import uuid
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from lifeclef.app.exports.records import renamed, require_observations, sure_rows
from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.fieldwork.naming import as_scientific
from lifeclef.app.fieldwork.times import as_iso
from lifeclef.common.csv_writing import append_csv
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import is_absolute
from lifeclef.common.originals import fingerprint
from lifeclef.common.outputs import staged_file
from lifeclef.common.queries import plain_path

log = logging.getLogger(__name__)

_TERMS = "http://rs.tdwg.org/dwc/terms/"
_OTHER_TERMS = {"type": "http://purl.org/dc/elements/1.1/type"}
_TYPES = {"picture": "StillImage", "sound": "Sound", "video": "MovingImage"}
_KINGDOMS = {"plant": "Plantae", "bird": "Animalia", "fish": "Animalia"}
_STATUS = {"confirmed": "confirmed by a person", "corrected": "identified by a person"}
_SPECIES = r"[A-Z][a-z]+ [a-z][a-z\-]+"
_IDS = uuid.uuid5(uuid.NAMESPACE_OID, "lifeclef occurrence")  # never to change: ids are published
_CORE = "occurrence.csv"


def occurrences(work: Fieldwork) -> pd.DataFrame:
    """Give an occurrence for each sure sighting that has a date, as GBIF demands."""
    require_observations(work, "Darwin Core")
    rows = sure_rows(work)
    if rows.empty:
        raise LifeclefError("No answer is sure enough to publish.")
    rows = _named(work, _dated(rows))
    model = work.maker.name or "an automatic identifier"
    names = rows["scientific"]
    is_placed, is_hidden = rows["latitude"].notna(), rows["cell"].notna()
    if lacking := int((~is_placed).sum()):
        log.warning(
            "%s no position: give --deployments.", counted(lacking, "record has", "records have")
        )
    # A person's correction is not the model's answer, and has no probability.
    rows["probability"] = rows["probability"].where(rows["review"] != "corrected").round(4)
    is_animal = rows["medium"].isin(("sound", "video"))
    cells = "Position moved to the centre of a cell of " + rows["cell"].astype("str") + " degrees"
    terms = {
        "occurrenceID": _ids(work, rows),
        "basisOfRecord": "MachineObservation",
        "occurrenceStatus": "present",
        "type": rows["medium"].map(_TYPES),
        "scientificName": names,
        "vernacularName": rows["species"].map(work.common_names),
        "taxonRank": names.str.fullmatch(_SPECIES).map({True: "species"}),
        "kingdom": _KINGDOMS.get(work.maker.task) or is_animal.map({True: "Animalia"}),
        "individualCount": 1 if work.sightings.kind == "boxes" else None,
        "eventDate": as_iso(rows),
        "countryCode": rows["country"].str.upper().where(rows["country"].str.len() == 2),
        "country": rows["country"].where(rows["country"].str.len() > 2),
        "locality": rows["locality"],
        "decimalLatitude": rows["latitude"],
        "decimalLongitude": rows["longitude"],
        "geodeticDatum": is_placed.map({True: "EPSG:4326"}),
        "coordinateUncertaintyInMeters": rows["uncertainty"].where(rows["uncertainty"] > 0),
        "identifiedBy": pd.Series(model, rows.index).where(rows["review"] != "corrected"),
        "identificationVerificationStatus": rows["review"].map(_STATUS).fillna("unverified"),
        **_remarks(rows, model),
        "occurrenceRemarks": _whereabouts(rows).where(~is_hidden),
        "dataGeneralizations": cells.where(is_hidden & is_placed),
        "informationWithheld": is_hidden.map({True: "Exact position, site, time of day and file"}),
    }
    # In the table's own order, a sensitive record would stand among those of its recorder.
    table = pd.DataFrame(terms).sort_values(["eventDate", "occurrenceID"], ignore_index=True)
    return table.replace(r"[\x00-\x1f\x7f]", " ", regex=True)


def _dated(rows: pd.DataFrame) -> pd.DataFrame:
    is_undated = rows["local"].isna()
    way_out = "Give a date in DATA, in the files' names, or in --deployments."
    if is_undated.all():
        raise LifeclefError(f"No record has a date, which GBIF requires. {way_out}")
    if is_undated.any():
        count = counted(int(is_undated.sum()), "record")
        log.warning("Left out %s without a date, which GBIF requires. %s", count, way_out)
    return rows[~is_undated].copy()


def _named(work: Fieldwork, rows: pd.DataFrame) -> pd.DataFrame:
    """Add `scientific`, and leave out what has no such name: GBIF would misread a common one."""
    species = rows["species"].unique().tolist()
    names = {
        name: "" if work.common_names.get(new) == new else as_scientific(new)
        for name, new in zip(species, renamed(work, species), strict=True)
    }
    if odd := [name for name in species if not names[name]]:
        problem = f"GBIF requires scientific names, not {list_some(odd)}. Map them with --names."
        if len(odd) == len(species):
            raise LifeclefError(problem)
        log.warning(
            "Left out %s. %s", counted(int(rows["species"].isin(odd).sum()), "record"), problem
        )
    return rows.assign(scientific=rows["species"].map(names))[~rows["species"].isin(odd)]


def _ids(work: Fieldwork, rows: pd.DataFrame) -> "pd.Series[str]":
    """An id stays the same from one export to the next, whatever a person decides.

    Cameras and recorders repeat their names, so the file's day and position are part of it. Those
    could be guessed from other records, so a sensitive one's also takes the file's content.
    """
    own = work.sightings.rows.loc[rows.index]
    files, ids = work.files.set_index("name").loc[own["name"]], own["id"].tolist()
    if work.sightings.kind == "boxes":  # a track's number passes to another fish in the next run
        ids = own[["name", "frame", "x", "y", "width", "height"]].to_numpy().tolist()
    days, places = as_iso(files).str[:10], files[["latitude", "longitude"]].round(4).to_numpy()
    paths = rows["path"][rows["cell"].notna()]
    if (paths == "").any():
        log.warning(
            "Sensitive records whose files are not found get new ids each time: give --data."
        )
    salts = paths.map({path: fingerprint(path) or secrets.token_hex() for path in set(paths)})
    keys = zip(ids, days, places.tolist(), salts.reindex(rows.index, fill_value=""), strict=True)
    return pd.Series([uuid.uuid5(_IDS, json.dumps(key)).urn for key in keys], rows.index, "str")


def _remarks(rows: pd.DataFrame, model: str) -> dict[str, list[str]]:
    remarks, properties = [], []
    for probability, review in zip(rows["probability"], rows["review"], strict=True):
        stated = None if pd.isna(probability) else probability
        how = f"Identified by {model}" + (f" with probability {stated}" if stated else "")
        remarks.append(
            f"A person corrected the answer of {model}" if review == "corrected" else how
        )
        facts = {"model": model, "probability": stated, "confirmedByPerson": bool(review)}
        properties.append(json.dumps(facts, ensure_ascii=False))
    return {"identificationRemarks": remarks, "dynamicProperties": properties}


def _whereabouts(rows: pd.DataFrame) -> "pd.Series[str]":
    """Say where the evidence is, without the folders of the user's own disk."""
    names = rows["name"].map(plain_path)
    names = "From " + names.mask(names.map(is_absolute), names.map(posixpath.basename))
    start, end, frame = (
        rows[column].round(3).astype("str").str.removesuffix(".0")
        for column in ("start", "end", "frame")
    )
    return names + (", frame " + frame).fillna(", " + start + " to " + end + " s").fillna("")


def write_archive(rows: pd.DataFrame, out: Path, overwrite: bool) -> None:
    """Write the occurrences and their `meta.xml`. The publisher adds the data set's description."""
    archive = ElementTree.Element("archive", xmlns="http://rs.tdwg.org/dwc/text/")
    layout = {"fieldsTerminatedBy": ",", "fieldsEnclosedBy": '"', "linesTerminatedBy": "\\n"}
    core = ElementTree.SubElement(
        archive,
        "core",
        layout,
        encoding="UTF-8",
        ignoreHeaderLines="1",
        rowType=f"{_TERMS}Occurrence",
    )
    ElementTree.SubElement(ElementTree.SubElement(core, "files"), "location").text = _CORE
    ElementTree.SubElement(core, "id", index="0")
    for index, name in enumerate(map(str, rows.columns)):
        term = _OTHER_TERMS.get(name, _TERMS + name)
        ElementTree.SubElement(core, "field", index=str(index), term=term)
    ElementTree.indent(archive)
    append_csv(rows, text := io.StringIO())
    with (
        staged_file(out, overwrite) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        zipped.writestr(_CORE, text.getvalue())
        zipped.writestr("meta.xml", ElementTree.tostring(archive, "UTF-8", xml_declaration=True))
