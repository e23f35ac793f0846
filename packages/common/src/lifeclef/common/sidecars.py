"""LifeCLEF's XML sidecars: one file of metadata beside each picture or recording."""

import html
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from lifeclef.common import limits
from lifeclef.common.columns import RECORDS, find_columns
from lifeclef.common.documents import decode, parse_xml
from lifeclef.common.errors import LifeclefError

_ROOTS = ("image", "audio")
# In a sidecar, Class is the taxonomic class.
_TAGS = {**RECORDS, "species": ()}
_USUAL_BYTES = 16_384
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)

Layout = Sequence[tuple[str, int]]  # columns and where their text is, the most trusted last


def read_sidecar(path: str) -> dict[str, str]:
    """Read a sidecar of any edition into our columns. Any other kind of XML gives none."""
    try:
        text = decode(_content(path))
        return _read_by_layout(text) or dict(_leaves(parse_xml(text)))
    except (limits.LimitError, OSError, ValueError) as error:
        raise LifeclefError(f"its sidecar {Path(path).name} cannot be read: {error}") from error


def _content(path: str) -> bytes:
    """`open` would take as long as all the rest."""
    descriptor = os.open(path, _READ_BYTES)
    try:
        content = os.read(descriptor, _USUAL_BYTES)
    finally:
        os.close(descriptor)
    if len(content) < _USUAL_BYTES:
        return content
    limits.METADATA_BYTES.check(Path(path).stat().st_size)
    return Path(path).read_bytes()


def _leaves(root: Element) -> list[tuple[str, str]]:
    """Give the column and the text of each known tag, the most trusted last."""
    if root.tag.rpartition("}")[2].lower() not in _ROOTS:
        return []
    texts = ((leaf.tag.rpartition("}")[2], (leaf.text or "").strip()) for leaf in root.iter())
    leaves, known = [leaf for leaf in texts if leaf[1]], list[tuple[str, str]]()
    while found := find_columns([tag for tag, _ in leaves], _TAGS):
        known += [(name, leaves[place][1]) for name, places in found.items() for place in places]
        taken = {place for places in found.values() for place in places}
        leaves = [leaf for place, leaf in enumerate(leaves) if place not in taken]
    return known[::-1]


def _read_by_layout(text: str) -> dict[str, str]:
    """A data set's sidecars have the same tags. Parsing those only once is ten times faster."""
    if len(text) >= _USUAL_BYTES or "<!" in text:  # comments and CDATA may hold anything
        return {}
    parts = text.replace(">", "<").split("<")
    layout = _layout("<".join(parts[1::2])) if len(parts) % 2 else ()
    return {
        column: html.unescape(cell) if "&" in cell else cell
        for column, place in layout
        if (cell := parts[place].strip())
    }


@lru_cache(maxsize=1024)
def _layout(tags: str) -> Layout:
    """Parse the tags alone, with the number of each one's text in place of that text."""
    numbered = (
        f"<{tag}>{'' if tag.startswith(('/', '?')) else 2 * number}"
        for number, tag in enumerate(tags.split("<"), 1)
    )
    try:
        return [(column, int(place)) for column, place in _leaves(parse_xml("".join(numbered)))]
    except ValueError:
        return ()
