"""LifeCLEF's XML sidecars: one file of metadata beside each picture or recording."""

from pathlib import Path

from defusedxml import ElementTree

from lifeclef.common.columns import RECORDS, find_columns
from lifeclef.common.errors import LifeclefError

MAX_BYTES = 10_000_000  # real sidecars have about a thousand
_ROOTS = ("image", "audio")
# In a sidecar, Class is the taxonomic class.
_TAGS = {**RECORDS, "species": ()}


def read_sidecar(path: Path) -> dict[str, str] | None:
    """Read a sidecar of any edition into our columns; None if it is some other kind of XML."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LifeclefError(f"its sidecar {path.name} is larger than {MAX_BYTES:,} bytes")
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, OSError, ValueError) as error:
        raise LifeclefError(f"its sidecar {path.name} cannot be read: {error}") from error
    if root.tag.lower() not in _ROOTS:
        return None
    leaves = [(leaf.tag, text) for leaf in root.iter() if (text := (leaf.text or "").strip())]
    found = find_columns([tag for tag, _ in leaves], _TAGS)
    return {column: leaves[positions[0]][1] for column, positions in found.items()}
