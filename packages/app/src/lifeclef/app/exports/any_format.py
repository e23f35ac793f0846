"""`export` as the command has it: any format, to a file or to a stream."""

import io
from pathlib import Path
from typing import TextIO, Unpack

from lifeclef.app import exports
from lifeclef.app.fieldwork import FieldOptions
from lifeclef.app.fieldwork.inputs import refuse_inputs
from lifeclef.common import detection_formats, official
from lifeclef.common.csv_writing import append_csv
from lifeclef.common.errors import OptionError, counted
from lifeclef.common.protocols import PROTOCOLS
from lifeclef.common.taxa import SpeciesList

_OTHER_NAMES = dict.fromkeys(("dwc", "darwincore", "gbif"), "darwin-core")


def find_format(name: str) -> str:
    """Give a format's own name.

    >>> find_format("GBIF")
    'darwin-core'
    """
    editions = (edition for edition, rules in PROTOCOLS.items() if rules.run_format)
    choices = [*exports.FORMATS, *detection_formats.FORMATS, *editions]
    if (key := _OTHER_NAMES.get(name.lower(), name.lower())) not in choices:
        raise OptionError(f"There is no format '{name}'. Choose from {', '.join(choices)}.")
    return key


def write_export(
    table: Path,
    format: str,
    out: Path | TextIO,
    *,
    classes: SpeciesList | None = None,
    overwrite: bool = False,
    **options: Unpack[FieldOptions],
) -> str:
    """Write a table as a person left it, and say in words what went where."""
    format, path = find_format(format), out if isinstance(out, Path) else None
    _refuse_needless(format, path, classes, options)
    if path:
        refuse_inputs(path, table, classes, *options.values())
    if format in exports.FORMATS:
        rows = exports.export(table, format, path, classes=classes, overwrite=overwrite, **options)
        if not isinstance(out, Path):
            append_csv(rows, text := io.StringIO())
            out.write(text.getvalue())
        return f"{counted(len(rows), 'row')} to {path}"
    reviewed, files = exports.as_reviewed(table, options.get("decisions", True))
    data, names = options.get("data"), options.get("names")
    if format in detection_formats.FORMATS:
        texts = detection_formats.export_detections(
            reviewed, format, path, files=files, names=names, classes=classes, overwrite=overwrite
        )
    else:
        texts = {format: official.export(reviewed, format, path, data=data, overwrite=overwrite)}
    if not isinstance(out, Path):
        out.write(detection_formats.only_text(texts))
    return f"{counted(len(texts), 'file')} in {path}" if path and path.is_dir() else str(path)


def _refuse_needless(
    format: str, path: Path | None, classes: SpeciesList | None, options: FieldOptions
) -> None:
    """An option that a format would ignore, such as --sensitive, must not seem to have worked."""
    given = {name for name, value in {**options, "classes": classes}.items() if value is not None}
    if format in exports.FORMATS:
        if format == "parquet" and path is None:
            raise OptionError("Parquet is not text: give a file as --out.")
    elif given & {"deployments", "sensitive", "threshold"}:
        raise OptionError(
            f"--deployments, --sensitive and --threshold are for {', '.join(exports.FORMATS)}."
        )
    elif format in detection_formats.FORMATS:
        if "data" in given:
            raise OptionError("--data is for predictions. For detections, use --names.")
    elif given & {"names", "classes"}:
        raise OptionError("--names and --classes are for detections. Use --data.")
