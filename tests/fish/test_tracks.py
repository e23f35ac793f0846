from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lifeclef.fish.album import Album
from lifeclef.fish.counts import count
from lifeclef.fish.crops import cut
from lifeclef.fish.finders import boxes_of_cells
from lifeclef.fish.labels import prepare_labels
from lifeclef.fish.tracking import Tracker


def link(frames, rate=25):
    tracker, ended = Tracker(), []
    for step, boxes in enumerate(frames):
        ended += tracker.retire(step, step / rate)
        tracker.link(step, step / rate, np.reshape(boxes, (-1, 5)).astype(float))
    return ended + tracker.tracks


def test_fish_that_pass_each_other_keep_their_tracks():
    frames = [[(12 * n, 50, 20, 20, 0.9), (126 - 12 * n, 56, 20, 20, 0.9)] for n in range(11)]
    assert [{box[1] for box in track.boxes} for track in link(frames)] == [{50}, {56}]


def test_a_missed_frame_is_filled_in_and_a_flicker_scores_little():
    frames = [[(10 * n, 0, 20, 20, 0.8)] for n in range(7)]
    frames[3] = [(200, 200, 20, 20, 0.6)]
    (steps, fish), (_, flicker) = (track.mended(1 / 25) for track in link(frames))
    assert steps.tolist() == list(range(7))
    assert fish[3] == pytest.approx([30, 0, 20, 20, 0.6 * 0.8 + 0.4 * 0.4])
    assert flicker[0, 4] == pytest.approx(0.4 * 0.6 + 0.6 * 0.3)


def test_a_fish_seen_once_keeps_its_score_where_frames_are_far_apart():
    assert link([[(0, 0, 20, 20, 0.6)]], rate=1)[0].mended(1)[1][0, 4] == 0.6


def test_a_track_waits_a_moment_at_any_frame_rate_but_no_longer():
    box = [(0, 0, 20, 20, 0.9)]
    assert len(link([box, *[[]] * 10, box], rate=60)) == 1
    assert len(link([box, [], [], box], rate=1)) == 1
    assert len(link([box, *[[]] * 10, box], rate=25)) == 2


BOXES = st.tuples(*[st.integers(0, 60)] * 2, *[st.integers(5, 30)] * 2, st.just(0.5))


@given(st.lists(st.lists(BOXES, max_size=4), max_size=12))
def test_every_box_joins_one_track_and_a_track_has_one_box_a_frame(frames):
    tracks = link(frames)
    linked = [(s, tuple(b)) for t in tracks for s, b in zip(t.steps, t.boxes, strict=True)]
    assert Counter(linked) == Counter((n, box) for n, boxes in enumerate(frames) for box in boxes)
    assert all(np.diff(track.steps).all() for track in tracks)


@settings(max_examples=20)
@given(st.sets(st.tuples(st.integers(0, 5), st.integers(1, 6))))
def test_counts_agree_with_counting_one_by_one(sightings):
    rows = [(f"chapter{t // 3}", t % 3, t / 2, track, "AB"[track % 2]) for t, track in sightings]
    boxes = pd.DataFrame(rows, columns=["video", "frame", "time", "track", "species"])
    counts = count(boxes.astype({"species": "str"}), "reef", 8, ["A", "B"]).set_index("species")
    for parity, species in enumerate("AB"):
        own = [(time, track) for time, track in sightings if track % 2 == parity]
        each = [sum(time == moment for time, _ in own) for moment in range(8)]
        row = counts.loc[species]
        assert (row["max_n"], row["mean_count"]) == (max(each), sum(each) / 8)
        assert row["tracks"] == len({track for _, track in own})
        if own:
            moment = each.index(max(each))
            assert (row["max_n_time"], row["max_n_frame"]) == (moment / 2, moment % 3)
            assert row["first_time"] == min(own)[0] / 2


def test_a_fish_that_is_likelier_none_of_the_species_is_counted_as_unknown():
    boxes = pd.DataFrame({"track": [1, 2], "probability": [0.8, 0.3], "unknown": [0.1, 0.6]})
    counts = count(boxes.assign(video="a", frame=0, time=0.0, species="A"), "a", 1, ["A"])
    assert counts.set_index("species")["max_n"].to_dict() == {"A": 1, "unknown": 1}


def test_maxn_says_how_sure_its_names_are():
    boxes = pd.DataFrame({"frame": [0, 1, 1], "track": [1, 2, 3], "probability": [0.2, 0.9, 0.6]})
    boxes = boxes.assign(video="a", time=0.0, species="A", accepted=[False, True, False])
    row = count(boxes, "a", 2, ["A"]).iloc[0]
    assert (row["max_n"], row["max_n_probability"], row["max_n_accepted"]) == (2, 0.6, 1)


def test_cells_that_see_one_fish_give_one_box():
    cells = np.full((5, 8, 8), -9.0)
    cells[:, 2, 2], cells[:, 2, 3] = (0, 6, 4, 10, 4), (0, 8, 4, 8, 4)  # x from 4 and from 6
    cells[:, 7, 7] = (2, 3, 3, 9, 9)  # reaches out of the frame
    expected = [[27, 27, 5, 5, 0.8808], [5, 6, 16, 8, 0.5]]
    assert boxes_of_cells(cells) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize("corner", [(0, 0), (45, 20), (90, 40)])
def test_a_crop_has_its_fish_in_the_middle_even_at_the_edge(corner):
    frame = np.zeros((50, 100, 3), np.uint8)
    frame[corner[1] : corner[1] + 10, corner[0] : corner[0] + 10] = 255
    crop = cut(frame, np.divide([*corner, 10, 10], [100, 50, 100, 50]))
    assert np.argwhere(crop[..., 0]).mean(axis=0) == pytest.approx(
        np.array(crop.shape[:2]) / 2, abs=1
    )
    assert crop.mean() == pytest.approx(255 / 1.8**2, rel=0.2)


def test_only_listed_frames_are_learned_from_and_a_fish_that_lacks_its_box_is_not_denied():
    rows = [(0, 10, "A"), (2, 14, "A"), (1, 90, "B"), (9, 50, "")]
    boxes = pd.DataFrame(rows, columns=["frame", "x", "species"])
    boxes = boxes.assign(y=0, width=20, height=20, track=-1, optional=False)
    labels = prepare_labels(boxes, [0, 1, 2, 5, 9], most_frames=9)
    frames = labels.wishes.frames
    assert {n: len(own) for n, own in frames.items()} == {0: 1, 1: 2, 2: 1, 5: 0, 9: 1}
    assert frames[1].tolist() == [[90, 0, 20, 20, 1], [12, 0, 20, 20, 0]]
    assert labels.species == ["A", "A", "B"]


def test_a_track_is_named_from_its_surest_crops_that_are_not_neighbours():
    album = Album()
    for step, score in enumerate([0.6, 0.9, 0.8, 0.5, 0.5, 0.5, 0.7, 0.5, 0.5, 0.5, 0.75]):
        if album.wants(score, step):
            album.add(score, step, step)
    assert (album.best(boxes=1), album.best(boxes=30)) == ([1], [1, 10, 6])
