"""A user's file as text, XML or JSON, however it is encoded."""

import codecs
import io
import json
import logging
import re
from itertools import accumulate
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from lifeclef.common import limits
from lifeclef.common.errors import LifeclefError

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it warns of binary files

HEAD_BYTES = limits.CELL_CHARACTERS.most  # enough for a header that names every bird
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_JSON_TOKENS = re.compile(r'"(?:[^"\\]|\\.)*+"|([\[\]{}])')
_JSON_SEEN = 20_000  # characters, in which the depth is counted; further on, the parser's own holds


def read_text(path: Path, limit: limits.Limit | None = None) -> str:
    """Read UTF-8, UTF-16 or Windows-1252 text."""
    return _read(path, -1, limit)


def read_head(path: Path) -> str:
    """Read the beginning of a text file."""
    return _read(path, HEAD_BYTES, None)


def _read(path: Path, most_bytes: int, limit: limits.Limit | None) -> str:
    try:
        if limit:
            limit.check(path.stat().st_size, path)
        with path.open("rb") as file:
            content = file.read(most_bytes)
    except OSError as error:
        raise LifeclefError(f"{path} cannot be read: {error.strerror}.") from error
    text = decode(content, is_whole=len(content) != most_bytes)
    if "\0" in text[:4096]:
        raise LifeclefError(f"{path} is not a text file, a workbook or a known kind of media file.")
    return text


def decode(content: bytes, *, is_whole: bool = True) -> str:
    r"""Turn bytes into text. XML that was saved again often declares an encoding that it has lost.

    >>> decode(b"Zo\xeb"), decode("Zoë".encode("utf-16")), decode("Zoë".encode("utf-8-sig"))
    ('Zoë', 'Zoë', 'Zoë')
    """
    try:
        return codecs.utf_8_decode(content, "strict", is_whole)[0].removeprefix("\ufeff")
    except UnicodeDecodeError:
        from bs4.dammit import UnicodeDammit  # slow to import

        declared = [match[1].decode()] if (match := _DECLARED.match(content)) else []
        likely = [*declared, "windows-1252"]
        return UnicodeDammit(content, user_encodings=likely).unicode_markup or ""


def parse_xml(text: str) -> Element:
    """Parse XML that defines no entities. What is wrong with it is a ValueError."""
    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(text.lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > limits.DEPTH.most:
                raise ValueError(limits.DEPTH.passed())
            root: Element = element  # which ends last
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    return root


def read_json(path: Path) -> Any:
    """Read JSON."""
    text = read_text(path, limits.JSON_BYTES)
    brackets = filter(None, _JSON_TOKENS.findall(text[:_JSON_SEEN]))
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    limits.DEPTH.check(max(depths, default=0), path)
    try:
        return json.loads(text)
    except RecursionError as error:
        raise limits.DEPTH.passed(path) from error
    except ValueError as error:
        raise LifeclefError(f"{path} cannot be read as JSON: {error}.") from error
