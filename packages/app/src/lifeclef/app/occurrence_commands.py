"""The commands of `lifeclef geo` that need no model."""

from pathlib import Path
from typing import Annotated

from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.options import argument, option

Occurrences = Annotated[
    list[Path], argument("OCCURRENCES...", "Tables, or downloads of GBIF, iNaturalist or eBird.")
]


def prepare(
    occurrences: Occurrences,
    out: options.OutFile,
    min_confidence: Annotated[
        float | None, option("P", "Remove automatic identifications that are less sure.")
    ] = None,
    max_uncertainty: Annotated[
        float | None, option("METRES", "Remove positions that are less exact.", min=0)
    ] = None,
    reference: Annotated[
        Path | None, option("LIST", "The species to keep, and their spelling.")
    ] = None,
    names: options.Names = None,
    within: Annotated[
        Path | None, option("POLYGON", "Keep what lies in the area of a GeoJSON or WKT file.")
    ] = None,
    buffer: Annotated[float, option("METRES", "Also keep this much around it.", min=0)] = 30.0,
    crs: options.Crs = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Filter occurrences as GeoLifeCLEF 2019 did.

    What each step removes is listed beside --out. train itself removes absences, bad positions
    and duplicates, so only the other filters need this command.
    """
    from lifeclef import geo
    from lifeclef.app.geo_summary import preparation_text
    from lifeclef.common.outputs import refuse_input

    refuse_input(out, *occurrences)
    prepared = geo.prepare(
        occurrences,
        min_confidence=min_confidence,
        max_uncertainty=max_uncertainty,
        reference=reference,
        names=names,
        within=within,
        buffer=buffer,
        crs=crs,
    )
    prepared.write(out, overwrite=overwrite)
    print(preparation_text(prepared))
    finish(out)


def auc(
    suitability: Annotated[Path, argument("SUITABILITY", "What geo suitability wrote.")],
    surveys: Annotated[Path, argument("SURVEYS", "Ids, and a column of 0 and 1 for each species.")],
    as_json: options.AsJson = False,
) -> None:
    """Score suitability against presence-absence surveys."""
    from lifeclef import geo
    from lifeclef.app.geo_summary import aucs_text

    print(aucs_text(geo.survey_aucs(suitability, surveys), as_json))
