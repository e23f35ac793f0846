import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.decisions import Box, Decision, Store, Threshold, decisions_file
from lifeclef.common.errors import LifeclefError
from lifeclef.common.origin import Origin
from lifeclef.common.originals import fingerprint
from lifeclef.common.reviewed import apply_decisions
from lifeclef.common.runs import read_run
from lifeclef.common.sound.events import read_events

STORED = Path(__file__).parent / "stored" / "format-1.review.sqlite"
STORED_DECISIONS = [
    Decision("a.jpg", "Acer", "corrected", "Ulmus × hollandica", None, (), 0.5, "00ff", 1),  # noqa: RUF001
    Decision("a.wav", "Pica", "rejected", "", (3.0, 6.0), (), 0.25, "", 2),
    Decision("a.mp4", "", "nothing", "", None, (Box("a.mp4", 7, 1.0, 2.0, 3.0, 4.0),), number=3),
]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "run.review.sqlite")


def run(*best):
    """Each query has its best species, and then Zea."""
    rows = [
        (query, rank, name, p, 0.05, "false")
        for query, species, probability in best
        for rank, name, p in [(1, species, probability), (2, "Zea", 0.01)]
    ]
    columns = ["query", "rank", "species", "probability", "unknown", "accepted"]
    return read_run(pd.DataFrame(rows, columns=columns))


def sounds(*rows):
    table = pd.DataFrame(rows, columns=["start", "end", "species"])
    return read_events(table.assign(file="a.wav", probability=0.5))


def tracks(*rows):
    boxes = [(track, frame, x, name) for track, frames, x, name in rows for frame in frames]
    table = pd.DataFrame(boxes, columns=["track", "frame", "x", "species"])
    return read_boxes(table.assign(video="a.mp4", y=0, width=20, height=20, probability=0.5))


def columns(table, *names):
    return [tuple(row) for row in table[list(names)].to_numpy()]


def test_a_store_of_format_1_opens_whole_and_takes_more(tmp_path):
    store = Store(Path(shutil.copy(STORED, tmp_path)))
    assert store.decisions() == STORED_DECISIONS
    assert store.thresholds() == [Threshold("Pica", 0.4, 0.9, (("a.wav", 0.25),), "birdnet")]
    assert store.add(STORED_DECISIONS[0]).number == 4


def test_a_later_format_and_other_files_are_refused_and_left_alone(tmp_path):
    later, foreign, text = (tmp_path / name for name in ("later", "foreign", "text"))
    shutil.copy(STORED, later)
    for path, statement in [(later, "PRAGMA user_version = 99"), (foreign, "CREATE TABLE t (a)")]:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    text.write_text("my field notes\n" * 20)
    for path, message in [(later, "Upgrade"), (foreign, "another program"), (text, "not a data")]:
        before = path.read_bytes()
        with pytest.raises(LifeclefError, match=message):
            Store(path).add(STORED_DECISIONS[0])
        assert path.read_bytes() == before


def test_without_a_store_nothing_changes_and_none_is_made(store):
    table = run(("a", "Acer", 0.9))
    reviewed = apply_decisions(table, store.path)
    pd.testing.assert_frame_equal(reviewed[table.columns], table)
    assert set(reviewed["review"]) == {""}
    assert not store.path.exists()


def test_a_folder_of_tables_has_its_store_beside_it(tmp_path):
    (tmp_path / "may.1").mkdir()
    assert decisions_file(tmp_path / "may.1") == tmp_path / "may.1.review.sqlite"


def test_decisions_on_queries(store):
    store.add(Decision("a", "Acer", "confirmed", "Acer"))
    store.add(Decision("b", "Acer", "corrected", "Ulmus"))
    store.add(Decision("c", "Acer", "rejected"))
    store.add(Decision("d", "Acer", "skipped"))
    store.add(Decision("a", "Acer", "skipped"))
    reviewed = apply_decisions(run(*[(query, "Acer", 0.6) for query in "abcd"]), store.path)
    assert columns(reviewed, "query", "species", "probability", "accepted", "review") == [
        ("a", "Acer", 0.6, True, "confirmed"),
        ("b", "Ulmus", 1.0, True, "corrected"),
        ("d", "Acer", 0.6, False, ""),
        ("d", "Zea", 0.01, False, ""),
    ]
    assert list(reviewed["query"].cat.categories) == ["a", "b", "d"]

    retrained = run(("c", "Ulmus", 0.7), ("b", "Ulmus", 0.7), ("a", "Ulmus", 0.7))
    assert columns(apply_decisions(retrained, store.path), "query", "species", "review") == [
        ("c", "Ulmus", ""),
        ("c", "Zea", ""),
        ("b", "Ulmus", "confirmed"),
        ("a", "Acer", "corrected"),
    ]


def test_taking_a_decision_back_uncovers_the_one_before(store):
    table = sounds((0, 3, "Pica"), (0, 3, "Sitta"))
    store.add(Decision("a.wav", "Pica", "corrected", "Sitta", (0, 3)))
    changed = store.add(Decision("a.wav", "Pica", "confirmed", "Pica", (0, 3)))
    assert columns(apply_decisions(table, store.path), "species", "review") == [
        ("Pica", "confirmed"),
        ("Sitta", ""),
    ]
    store.take_back(changed.number)
    assert columns(apply_decisions(table, store.path), "species", "review", "probability") == [
        ("Sitta", "confirmed", 0.5)
    ]


def test_decisions_on_sounds_carry_over_to_other_windows_only_where_they_must_hold(store):
    store.add(Decision("a.wav", "Pica", "confirmed", "Pica", (3, 6)))
    store.add(Decision("a.wav", "Pica", "rejected", "", (10, 20)))
    store.add(Decision("a.wav", "Pica", "nothing", "", (30, 35)))
    expected = {
        (0, 10, "pica"): "confirmed",
        (0, 5, "pica"): "",
        (3, 6, "Sitta"): "",
        (10, 15, "pica"): "rejected",
        (10, 15, "Sitta"): "",
        (15, 25, "pica"): "",
        (30, 35, "Sitta"): "nothing",
    }
    reviewed = apply_decisions(sounds(*expected), store.path, keep_dropped=True)
    assert reviewed["review"].tolist() == list(expected.values())


def test_tracks_are_known_by_their_boxes_and_not_their_numbers(store):
    boxes = tuple(Box("a.mp4", frame, 100, 0, 20, 20) for frame in range(4))
    store.add(Decision("a.mp4", "", "corrected", "Zebrasoma", boxes=boxes))
    again = tracks((1, range(4), 0, "Chromis"), (2, range(1, 6), 102, "Chromis"))
    reviewed = apply_decisions(again, store.path).drop_duplicates("track")
    assert columns(reviewed, "species", "review") == [("Chromis", ""), ("Zebrasoma", "corrected")]
    longer = tracks((1, range(20), 100, "Chromis"))
    assert set(apply_decisions(longer, store.path)["review"]) == {""}


def test_a_decision_is_not_for_another_file_of_the_same_name(store, tmp_path, caplog):
    file = tmp_path / "a.jpg"
    file.write_bytes(b"first")
    store.add(Decision("a", "Acer", "rejected", fingerprint=fingerprint(str(file))))
    table, paths = run(("a", "Acer", 0.6)), {"a": str(file)}
    assert apply_decisions(table, store.path, paths=paths).empty
    file.write_bytes(b"other")
    assert len(apply_decisions(table, store.path, paths=paths)) == 2
    assert "no longer the one that was judged: a." in caplog.text


def test_a_decision_follows_its_file_to_another_root(store, write):
    paths = {f"{site}/a.jpg": str(write(f"{site}/a.jpg", site)) for site in ("north", "south")}
    store.add(Decision("a.jpg", "Acer", "rejected", fingerprint=fingerprint(paths["south/a.jpg"])))
    table = run(*[(query, "Acer", 0.6) for query in paths])
    assert set(apply_decisions(table, store.path, paths=paths)["query"]) == {"north/a.jpg"}


@pytest.mark.parametrize("side", [20, 600])
def test_tags_do_not_make_a_photo_or_a_recording_another(tmp_path, side):
    def prints(seed, tag):
        noise = np.random.default_rng(seed).integers(256, size=(side, side), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / "a.jpg", comment=tag)
        with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1) as sound:
            sound.comment = tag
            sound.write(noise.ravel() / 256)
        return {fingerprint(str(tmp_path / name)) for name in ("a.jpg", "a.wav")}

    assert prints(0, "x") == prints(0, "seen by the old mill")
    assert prints(0, "x").isdisjoint(prints(1, "x"))


def test_noise_overturns_no_other_species_that_was_heard(store):
    store.add(Decision("a.wav", "Sitta", "confirmed", "Sitta", (3, 6)))
    store.add(Decision("a.wav", "Pica", "nothing", "", (0, 9)))
    table = sounds((0, 9, "Pica"), (3, 6, "Sitta"), (6, 9, "Sitta"))
    reviewed = apply_decisions(table, store.path, keep_dropped=True)
    assert reviewed["review"].tolist() == ["nothing", "confirmed", "nothing"]


def test_a_threshold_drops_what_nobody_confirmed_and_only_for_its_own_model(store, caplog):
    store.add(Decision("a", "Acer", "confirmed", "Acer"))
    store.set_threshold(Threshold("Acer", 0.5, 0.9, (("a", 0.3), ("b", 0.4)), "first"))
    table = run(("a", "Acer", 0.3), ("b", "Acer", 0.4), ("c", "Acer", 0.5), ("d", "Ulmus", 0.1))
    reviewed = apply_decisions(table, store.path)
    assert set(reviewed["query"]) == {"a", "c", "d"}
    accepted = reviewed[reviewed["accepted"]]
    assert columns(accepted, "query", "species") == [("a", "Acer"), ("c", "Acer")]
    later = run(("next month", "Acer", 0.45))
    assert apply_decisions(later, store.path, origin=Origin("model", (), "first")).empty
    assert len(apply_decisions(later, store.path, origin=Origin("model", (), "second"))) == 2
    retrained = run(("a", "Acer", 0.35), ("b", "Acer", 0.45))
    assert set(apply_decisions(retrained, store.path)["query"]) == {"a", "b"}
    assert "another model's scores" in caplog.text
