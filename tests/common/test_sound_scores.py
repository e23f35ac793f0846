import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from lifeclef.common.comparison import compare
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.file_names import match_files
from lifeclef.common.fusion import fuse
from lifeclef.common.sound.spans import Cover


def events(*spans, **columns):
    table = pd.DataFrame(spans, columns=["start", "end"])
    return table.assign(**{"file": "a.wav", "species": "wren"} | columns)


@pytest.mark.parametrize(
    ("found", "true", "precision", "recall"),
    [
        ([(0, 5), (10, 15), (40, 45)], [(1, 30)], 2 / 3, 1),  # one long song
        ([(0, 15)], [(1, 2), (6, 7), (12, 13), (20, 21)], 1, 3 / 4),  # many notes
        ([(0, 5)], [(5, 10)], 0, 0),  # touching is not overlapping
        ([(0, 5)], [(3, 3)], 1, 1),  # a point label
        ([(0, 600)], [(1, 2), (300, 301)], 0, 0),  # claiming the whole file finds nothing
        ([(0, 5), (0, 5), (20, 25)], [(1, 2)], 1 / 2, 1),  # nor does repeating oneself
        ([], [(1, 2)], 0, 0),
    ],
)
def test_events_match_many_to_many(found, true, precision, recall):
    scores = evaluate(events(*found, probability=0.9), events(*true))
    assert (scores["precision"], scores["recall"]) == pytest.approx((precision, recall))
    assert scores.score == pytest.approx(2 * precision * recall / (precision + recall or 1))


@given(*[st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), max_size=6)] * 2)
def test_cover_agrees_with_counting_ticks(spans, asked):
    ticks = {tick for start, length in spans for tick in range(start, start + length)}
    spans, asked = (np.array(side, int).reshape(-1, 2).cumsum(axis=1) for side in (spans, asked))
    expected = [len(ticks.intersection(range(*span))) for span in asked]
    assert Cover(*spans.T).within(*asked.T).tolist() == expected


def kaggle(seed, decimals):
    random = np.random.default_rng(seed)
    ids = pd.Index([f"{file}_{end}" for file in "xy" for end in range(5, 45, 5)], name="row_id")
    present = pd.DataFrame(random.random((16, 4)) < [0.3, 0.3, 0.1, 0], ids, list("abcd"))
    present.iloc[:2, :3] = [[True] * 3, [False] * 3]
    scores = (random.random((16, 4)) + 0.3 * present).clip(0, 1.2).div(1.2).round(decimals)
    labels = present.apply(lambda row: " ".join(row.index[row]) or "nocall", axis="columns")
    return scores, present, labels.rename("birds").reset_index()


@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_kaggle_scores_agree_with_scikit_learn_even_in_ties(seed):
    scores, present, labels = kaggle(seed, decimals=1)
    ours = evaluate(scores.reset_index(), labels, "kaggle-auc")
    assert ours.score == pytest.approx(sk.roc_auc_score(present.iloc[:, :3], scores.iloc[:, :3]))
    padded = (np.vstack([side, np.ones((5, 4))]) for side in (present, scores))
    assert ours["padded_cmap"] == pytest.approx(sk.average_precision_score(*padded))


def test_cmap_and_rmap_agree_with_scikit_learn():
    scores, present, _ = kaggle(0, decimals=12)
    scores = scores * np.random.default_rng(0).uniform(0.99, 1, scores.shape)
    ours = evaluate(scores.reset_index(), present.astype(int).reset_index(), "birdclef-soundscapes")
    cmap = sk.average_precision_score(present.iloc[:, :3], scores.iloc[:, :3])
    annotated = present.any(axis="columns")
    rmap = sk.label_ranking_average_precision_score(present[annotated], scores[annotated])
    assert (ours.score, ours["rmap"]) == pytest.approx((cmap, rmap))
    expected = sk.precision_recall_fscore_support(present, scores >= 0.5, average="micro")[:2]
    assert (ours["precision"], ours["recall"]) == pytest.approx(expected)
    assert ours.facts["threshold"] == 0.5


def test_birdclef_files_and_ties_that_do_not_reward_constant_scores(write):
    truth = write("truth.csv", "7;a;00:00:03-00:00:06\n7;b;00:00:10-00:00:15\n")
    spans = ["00:00:00-00:00:05", "00:00:05-00:00:10", "00:00:10-00:00:15"]
    run = write("run.csv", "".join(f"7;{span};{name};1\n" for span in spans for name in "ab"))
    scores = evaluate(run, truth, "birdclef-soundscapes")
    assert scores["cmap"] == pytest.approx(((1 / 2 + 2 / 3) / 2 + 1 / 3) / 2)
    assert scores["rmap"] == 0.5


def test_windows_that_kaggle_does_not_list_are_not_scored():
    truth = pd.DataFrame({"row_id": ["a_5", "a_10"], "birds": ["wren", "nocall"]})
    scores = evaluate(events((0, 5), (5, 10), (10, 15), probability=[0.8, 0.6, 0.9]), truth)
    assert (scores["precision"], scores["cmap"], scores.facts["windows"]) == (0.5, 1, 2)


def test_the_files_table_gives_silence_its_length_and_tells_what_was_missed(write, caplog):
    found = events((0, 5), (5, 10), probability=[0.6, 0.9])
    run = write("run.csv", found.to_csv(index=False))
    write("run.files.csv", "file,duration\na.wav,30.02\nquiet.wav,25\n")
    truth = write("t.csv", "file,start,end,species\na.wav,1,2,wren\nquiet.wav,,,\nc.wav,1,2,owl\n")
    scores = evaluate(run, truth)
    assert (scores.queries, scores.missing, scores["recall"]) == (3, 1, 0.5)
    assert scores.auc_per_species["wren"] == pytest.approx(10 / 11)
    assert "did not analyse 1 file of the truth (c.wav)" in caplog.text
    assert evaluate(run, truth, classes=["wren"])["recall"] == 1


def test_files_of_one_name_from_two_recorders_never_collide(write):
    write("truth/north/1.txt", "1\t2\twren\n")
    truth = write("truth/south/1.txt", "").parents[1]
    found = events((0, 5), (0, 5), file=["disk/north/1.WAV", "disk/south/1.WAV"])
    scores = evaluate(found, truth, by="file")
    assert (scores["precision"], scores["recall"], scores.by["north/1"].score) == (0.5, 1, 1)
    with pytest.raises(LifeclefError, match="the file name is not unique"):
        evaluate(events((0, 5), file="1.WAV"), truth)
    with pytest.raises(LifeclefError, match="shares no file"):
        evaluate(events((0, 5), file="2.WAV"), truth)


@pytest.mark.parametrize(
    ("ours", "theirs", "pairs"),
    [
        (["a.wav", "n/b.wav"], ["a", "s/b.wav"], {"a.wav": "a"}),
        (["a.wav", "a.mp3"], ["a.mp3"], {"a.mp3": "a.mp3"}),
        (["n/a.wav", "n/b.wav"], ["D:\\n\\a.wav", "D:\\s\\b.wav"], {"n/a.wav": "D:\\n\\a.wav"}),
        (["a.wav", "b.wav"], ["a", "/d/b.wav"], {"a.wav": "a", "b.wav": "/d/b.wav"}),
        (["wav/n/a.wav", "wav/s/a.wav"], ["txt/s/a"], {"wav/s/a.wav": "txt/s/a"}),
        (["a.1.wav"], ["a.2", "a"], {}),
    ],
)
def test_file_names_pair_by_as_much_of_their_paths_as_there_is(ours, theirs, pairs):
    assert match_files(ours, theirs) == pairs


def test_intervals_are_over_recordings():
    true = events(*[(1, 2)] * 20, file=[f"{n}.wav" for n in range(20)])
    recall = evaluate(true[:10], true).figures["recall"]
    assert (recall.low, recall.high) == pytest.approx((0.3, 0.7), abs=0.051)
    assert evaluate(true[:1], true[:1]).to_dict()["intervals"]["recall"] == [None, None]


def test_what_is_only_for_ranked_runs_says_so():
    found = events((0, 5), probability=0.9)
    ranked = pd.DataFrame({"query": ["a.wav"], "species": "wren", "rank": 1})
    for attempt, message in [
        (lambda: fuse([found, found]), "only ranked runs can be fused"),
        (lambda: compare({"a": found, "b": ranked}, found), "different kinds"),
        (lambda: compare({"a": found, "b": found}, found), "several recordings"),
        (lambda: evaluate(found, found, "birdclef2014"), "choose from birdclef-soundscapes"),
        (lambda: evaluate(found, found, "fishclef2015"), "scores boxes, but"),
        (lambda: evaluate(ranked, found, "kaggle-auc"), "has no column 'start'"),
        (lambda: evaluate(found, pd.concat([ranked, ranked])), "has no column 'start'"),
        (lambda: evaluate(ranked, ranked, threshold=0.5), "are for detections"),
    ]:
        with pytest.raises(LifeclefError, match=message):
            attempt()


def test_kaggle_ids_may_leave_the_date_out():
    truth = pd.DataFrame({"filename": ["COR", "SSW"], "seconds": 5, "birds": "wren"})
    assert evaluate(events((0, 5), (0, 5), file=["COR_2019.ogg", "SSW.ogg"]), truth)["f1"] == 1


def test_a_ranked_run_of_numbers_and_tabs_is_not_taken_for_labels(write):
    run, truth = write("run.txt", "1\t2\t0.5\t1\n"), write("truth.txt", "1;2\n")
    assert evaluate(run, truth, "geolifeclef2018")["mrr"] == 1


def test_recordings_that_are_labelled_as_a_whole():
    truth = pd.DataFrame({"path": ["a.wav", "b.wav"], "species": ["wren", "nocall"], "also": "owl"})
    found = events((0, 5), (60, 65), (0, 5), file=["a.wav", "a.wav", "b.wav"])
    scores = evaluate(found, truth)
    assert (scores["precision"], scores["recall"]) == (2 / 3, 1 / 3)
    with pytest.raises(LifeclefError, match="needs times"):
        evaluate(found, truth, "kaggle-auc")


def test_known_paths_tell_recorders_apart(write, caplog):
    north, south = write("rec/north/6.wav", "north"), write("rec/south/6.wav", "south")
    truth = write("rec/north/6.txt", "1\t2\twren\n").parent
    run = write("run.csv", "file,start,end,species\nsouth/6.wav,0,5,wren\n")
    write("run.files.csv", f"file,path\nnorth/6.wav,{north}\nsouth/6.wav,{south}\n")
    assert evaluate(run, truth)["recall"] == 0
    write("run.files.csv", f"file,path\nsouth/6.wav,{south}\n")
    with pytest.raises(LifeclefError, match="another recording of that name"):
        evaluate(run, truth)
    south.write_text("north")  # a copy
    assert evaluate(run, truth)["recall"] == 1
    evaluate(events((0, 5), file="south/6.wav"), events((0, 5), file="north/6.wav"))
    assert "taking south/6.wav for north/6.wav" in caplog.text


def test_runs_are_compared_over_recordings_of_one_length():
    files = [f"{n}.wav" for n in range(12)]
    true = events(*[(0, 5)] * 12, file=files)
    good = true.assign(probability=0.6)
    bad = pd.concat([good, good.assign(start=5, end=10, probability=0.9)])
    assert compare({"good": good, "bad": bad}, true, figure="cmap")["p"][1] == 2 / 2**12
    late = pd.concat([bad, good.assign(start=595, end=600, species="owl")])
    assert compare({"bad": bad, "late": late}, true, "kaggle-auc")["gap"].tolist() == [0, 0]
    assert evaluate(late, true)["padded_cmap"] == evaluate(bad, true)["padded_cmap"]


@pytest.mark.parametrize("hop", [2.5, 3, 5])
def test_window_scores_are_told_from_decisions(write, hop):
    scores = events(*[(n * hop, n * hop + 3) for n in range(4)], probability=[0.01] * 3 + [0.7])
    truth = events((3 * hop + 1, 3 * hop + 2))
    assert evaluate(scores, truth)["f1"] == 1
    assert evaluate(scores.assign(probability=0.3), truth).facts["detections"] == 4
    run = write("run.csv", scores.assign(probability=[0.2] * 3 + [0.4]).to_csv(index=False))
    write("run.files.csv", "file,threshold\na.wav,0.3\n")
    assert evaluate(run, truth)["f1"] == 1


def test_a_sound_that_nobody_named_counts_neither_way():
    found, true = events((0, 5), (30, 35)), events((1, 2), (31, 32), species=["wren", "?"])
    assert evaluate(found, true)["f1"] == 1
    with pytest.raises(LifeclefError, match="The truth names no species"):
        evaluate(found, true[1:])
    with pytest.raises(LifeclefError, match=r"at 30 s of a\.wav has no probability"):
        evaluate(found.assign(probability=[0.5, None]), true)
