"""Shortcuts for folders of many small files give what the plain readers give."""

from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef.common import sidecars
from lifeclef.common.annotation_files import read_annotations
from lifeclef.common.documents import parse_xml
from lifeclef.common.errors import LifeclefError
from lifeclef.common.sound.events import SOUND

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\tAnnotation\tBegin File\n"
SCORED = "Start (s),End (s),Scientific name,Confidence\n"
PEOPLE = [
    RAVEN + "1\tWaveform 1\t1\t2\tx\t\ta.wav\n1\tSpectrogram 1\t1\t2\tx\t\ta.wav\n",
    "3\t4\ty\n\\\t100\t200\n",
    RAVEN,
    RAVEN + "1\tSpectrogram 1\t1\t2\t\tz\td.wav\n",
    SCORED + "0,3,x,5\n",
    "",
    RAVEN + "1\tSpectrogram 1\t1\t2\tx\t\tg.wav\n",
    "5\t6\tx;y\n",
]
MODELS = [SCORED + "0,3,x,0.5\n", SCORED, SCORED + "3,6,y,1\n", SCORED + "3,6,y,0.25\n0,3,x,1\n"]


@pytest.mark.parametrize("tables", [PEOPLE, MODELS])
def test_tables_mean_the_same_together_as_apart(write, tmp_path, tables):
    for stem, text in zip("abcdefgh", tables, strict=False):
        write(f"{stem}.txt", text), write(f"{stem}.wav")
    together = read_annotations(tmp_path, SOUND)
    apart = read_annotations(tmp_path, replace(SOUND, parse_together=lambda *_: ()))
    assert len(together.files) == len(tables)
    for name in ("rows", "files", "listed"):
        pd.testing.assert_frame_equal(
            getattr(together, name), getattr(apart, name), check_like=True
        )


def test_an_error_among_many_tables_names_its_file_and_line(write, tmp_path):
    write("a.txt", "1\t2\tx\n"), write("b.txt", "1\t2\tx\n4\t3\tx\n")
    with pytest.raises(LifeclefError, match=r"b\.txt, line 2: end is 3"):
        read_annotations(tmp_path, SOUND)


TAGS = st.sampled_from(["Genus", "ObservationId", "IndividualPlantId", "Date", "Note"])
TEXTS = st.sampled_from(["", " ", "a", " 7\n", "a &amp; b", "&#233;", "a > b", ">/>", "&amp;lt;"])
ELEMENTS = st.recursive(
    TEXTS | TAGS.map("<{}/>".format),
    lambda inner: st.builds("<{0}>{1}</{0}>".format, TAGS, st.lists(inner).map("".join)),
)


@given(st.lists(ELEMENTS).map("".join))
def test_a_sidecar_reads_by_its_layout_as_by_the_parser(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "sidecar.xml"
    path.write_text(text := f"<Image>{body}</Image>")
    assert sidecars.read_sidecar(str(path)) == dict(sidecars._leaves(parse_xml(text)))
