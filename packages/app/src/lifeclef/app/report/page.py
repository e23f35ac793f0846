"""A page as data, and its writing. Every value is escaped on its way into the templates."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jinja2
import pandas as pd

from lifeclef.common.outputs import staged_text

_TEMPLATES = Path(__file__).with_name("templates")


class Column(NamedTuple):
    key: str
    title: str
    kind: Literal["text", "species", "count", "bar", "number", "share", "range", "spark", "heat"]


@dataclass(frozen=True)
class Sheet:
    """A table that can be sorted and searched. A `range` has `<key>_low` and `<key>_high` too."""

    rows: pd.DataFrame
    columns: Sequence[Column]

    @property
    def shown(self) -> list[Column]:
        """The columns that have something to say."""
        filled = (self.rows.notna() & (self.rows != "")).any()
        return [column for column in self.columns if filled.get(column.key, False)]

    def largest(self, kind: str) -> float:
        cells = self.rows[[column.key for column in self.shown if column.kind == kind]]
        return float(cells.astype(float).fillna(0).to_numpy().max(initial=1))


@dataclass
class Page:
    title: str
    model: str = ""
    summary: str = ""
    tiles: list[tuple[str, str, str]] = field(default_factory=list)  # a figure, its name, a remark
    notes: list[str] = field(default_factory=list)
    sections: list[dict[str, Any]] = field(default_factory=list)

    def add(self, template: str, heading: str, lead: str = "", **content: Any) -> None:
        """Add a section, which the macro of that name in `sections.html` lays out."""
        self.sections.append({"template": template, "heading": heading, "lead": lead, **content})


def write_page(page: Page, out: Path, overwrite: bool) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["missing"] = pd.isna
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["as"] = lambda value, layout: "" if pd.isna(value) else format(value, layout)
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    digest = hashlib.sha256(script.encode()).digest()
    with staged_text(out, overwrite) as file:
        template = templates.get_template("page.html")
        file.write(template.render(page=page, style=style, script=script, digest=digest))
