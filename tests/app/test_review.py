"""The review server, without a browser or a socket."""

import io
import json
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import soundfile
from fastapi.testclient import TestClient
from PIL import Image

from lifeclef.app.review.desk import open_desk
from lifeclef.app.review.routes import make_app
from lifeclef.app.review.session import open_session
from lifeclef.app.review.site_precision import Scores
from lifeclef.app.review.training_data import export_decisions
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.boxes.reading import read_annotated_video
from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.common.reviewed import apply_decisions
from lifeclef.common.runs import read_run
from lifeclef.common.sound.events import read_events

HERE = "http://127.0.0.1:8642"


class Page:
    def __init__(self, client):
        self.client, self.overview = client, client.get("/overview").json()
        self.root = f"/{self.overview['edition']}"

    def post(self, path, **body):
        return self.client.post(f"{self.root}/{path}", json=body)

    def get(self, path, **options):
        return self.client.get(f"{self.root}/{path}", **options)

    def view(self, **place):
        return self.post("view", **place).json()

    def queue(self, **place):
        view = self.view(**place)
        return [view["claim"]["number"], *view["ahead"]] if view["claim"] else []

    def decide(self, claim, verdict, species="", **place):
        return self.post(
            "decide", claim=claim, verdict=verdict, species=species, place=place
        ).json()


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def open_page(table, **options):
            app = make_app(stack.enter_context(open_session(table, **options)))
            return Page(stack.enter_context(TestClient(app, HERE, headers={"Origin": HERE})))

        yield open_page


@pytest.fixture
def photos(tmp_path):
    """Write a run of (species, probability, unknown), and a photo in a colour for each."""

    def write(*answers):
        (tmp_path / "field").mkdir(exist_ok=True)
        for number in range(len(answers)):
            colour = (200, 30 + number, 30) if number % 2 else (30, 30 + number, 200)
            Image.new("RGB", (40, 30), colour).save(tmp_path / "field" / f"{number}.png")
        run = pd.DataFrame(answers, columns=["species", "probability", "unknown"])
        run.assign(query=run.index.astype(str) + ".png").to_csv(tmp_path / "run.csv", index=False)
        return tmp_path / "run.csv"

    return write


FOUR = ("Ulmus", 0.9, 0.05), ("Acer", 0.4, 0.1), ("Acer", 0.8, 0.0), ("Acer", 0.5, 0.45)


def test_each_queue_has_its_order(opened, photos):
    page = opened(photos(*FOUR))
    assert page.queue(queue="species") == [2, 3, 1, 0]
    assert page.queue(queue="species", label=0) == [0]
    assert page.queue(queue="unsure") == [1, 3, 2, 0]
    assert page.queue(queue="unknown") == [3, 1, 0, 2]
    page.decide(2, "skipped")
    page.decide(3, "confirmed")
    last = page.decide(0, "rejected")["made"]["number"]
    assert page.queue(queue="species") == [1]
    assert page.queue(queue="skipped") == [2]
    assert page.queue(queue="decided") == [0, 3]
    assert page.queue(queue="decided", before=last) == [3]


def test_two_servers_on_one_store_see_each_others_decisions(opened, photos):
    one, other = opened(photos(*FOUR)), opened("run.csv")
    one.decide(2, "confirmed")
    made = other.decide(2, "corrected", " ULMUS ")["made"]
    assert (made["species"], made["replaced"]["verdict"]) == ("Ulmus", "confirmed")
    assert one.view(first=2)["claim"]["outcome"]["species"] == "Ulmus"
    other.post("undo", decision=made["number"])
    other.decide(3, "skipped")
    assert one.view(first=2)["claim"]["outcome"]["species"] == "Acer"


def test_a_page_of_a_table_that_was_since_replaced_decides_nothing(opened, photos):
    old = opened(photos(*FOUR))
    new = opened(photos(*FOUR[::-1]))
    asked = new.client.post(f"{old.root}/decide", json={"claim": 0, "verdict": "confirmed"})
    assert asked.status_code == 409
    assert new.view()["left"] == 4


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", {"Host": "rebound.example:8642"}),
        ("GET", {"Host": "127.0.0.1.example"}),
        ("GET", {"Origin": "https://other.example"}),
        ("GET", {"Sec-Fetch-Site": "cross-site"}),
        ("POST", {"Host": "rebound.example", "Origin": "http://rebound.example"}),
        ("POST", {"Origin": "http://127.0.0.1:9999"}),
        ("POST", {"Origin": "null"}),
        ("POST", {}),
    ],
)
def test_other_sites_can_neither_read_nor_decide(opened, photos, method, headers):
    page = opened(photos(*FOUR))
    path = f"{page.root}/decide" if method == "POST" else f"{page.root}/media/0/large/picture"
    body = {"claim": 0, "verdict": "rejected"} if method == "POST" else None
    stranger = TestClient(page.client.app, HERE)
    assert stranger.request(method, path, headers=headers, json=body).status_code == 403
    assert page.view()["left"] == 4
    assert page.client.request(method, path, json=body).status_code == 200


def test_only_the_runs_media_are_served_and_only_as_pixels(opened, photos, write):
    table = photos(*FOUR)
    write("field/1.png", "my notes, under a photo's name")
    (table.parent / "field" / "2.png").unlink()
    page = opened(table)
    assert Image.open(io.BytesIO(page.get("media/0/large/picture").content)).size == (40, 30)
    for name in ("1", "2", "4", "-1", "..%2Frun.csv"):
        answer = page.get(f"media/{name}/large/picture")
        assert answer.status_code in (404, 422)
        assert "notes" not in answer.text
    assert page.client.get("/page/..%2Froutes.py").status_code == 404
    assert "default-src 'self'" in page.client.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize("name", ["", " ? ", "a\x00b", "x" * 201, "x" * 20_000])
def test_what_is_no_name_is_refused(opened, photos, name):
    page = opened(photos(*FOUR))
    assert "detail" in page.decide(0, "corrected", name)
    assert page.view()["left"] == 4


def test_the_sample_gives_a_threshold_that_flows_into_the_table(opened, photos):
    scores = np.linspace(0.1, 0.99, 120).round(3)
    page = opened(photos(*[("Acer", score, 0) for score in scores]))
    for claim in (119, 118, 117):  # chosen by the user, and so no part of the sample
        assert page.decide(claim, "confirmed")["site"]["sample"] == []
    assert page.post("threshold", label=0, use=True).status_code == 400
    view, seen = page.view(queue="sample"), []
    while view["claim"]:
        seen.append(view["claim"]["probability"])
        verdict = "confirmed" if seen[-1] > 0.5 else "rejected"
        claim = view["claim"]["number"]
        view = page.decide(claim, verdict, queue="sample", last=claim)
    assert 27 <= len(seen) <= 30
    assert min(seen[:10]) < 0.25
    assert max(seen[:10]) > 0.85
    estimate = view["site"]["estimate"]
    assert estimate["precision"][1] < (scores > 0.5).mean() < estimate["precision"][2]
    assert 0.45 < estimate["threshold"] < 0.7
    assert page.post("threshold", label=0, use=True).json()["thresholds"] == ["Acer"]
    kept = apply_decisions(read_run("run.csv"), "run.review.sqlite")
    expected = {s for s in scores if s >= estimate["threshold"] or (s > 0.5 and s in seen)}
    assert set(kept["probability"]) == expected
    assert page.post("threshold", label=0, use=False).json()["thresholds"] == []


def test_intervals_and_thresholds_keep_their_promise_at_simulated_sites():
    random, covered, met, found = np.random.default_rng(0), [], [], []
    for site in range(120):
        logits = random.exponential(2, 1000) - 2
        slope, shift, ceiling = random.uniform(0.5, 3), random.uniform(-2, 2), [1, 1, 0.8][site % 3]
        is_right = random.random(1000) < ceiling / (1 + np.exp(slope * (shift - logits)))
        scores = Scores(1 / (1 + np.exp(-logits)))
        sample = scores.order[:40]
        estimate = scores.estimate(sample, is_right[sample], 0.9)
        covered.append(estimate.precision[1] <= is_right.mean() <= estimate.precision[2])
        kept = is_right[scores.scores >= estimate.threshold]
        assert len(kept) == estimate.kept
        met += [kept.mean() >= 0.9] if len(kept) else []
        found += [len(kept) > 0] if ceiling == 1 else []
    assert 0.85 <= np.mean(covered) < 0.99
    assert np.mean(met) >= 0.88
    assert np.mean(found) > 0.75


def test_a_species_checked_whole_has_its_exact_precision_but_five_verdicts_give_no_threshold():
    scores = Scores(np.array([0.2, 0.4, 0.6, 0.8, 0.8]))
    estimate = scores.estimate(np.arange(5), np.array([True, False, True, True, True]), 0.9)
    assert estimate.precision == pytest.approx((0.8, 0.8, 0.8))
    assert (estimate.threshold, estimate.kept) == (np.inf, 0)


def test_more_like_this_needs_no_model_and_passes_over_a_bad_file(opened, photos, write):
    table = photos(*[("Acer", 0.5, 0)] * 9)
    write("field/8.png", "damaged")
    page = opened(table)
    while page.view(queue="like", like=1)["compared"] < 9:
        time.sleep(0.05)
    assert page.queue(queue="like", like=1)[0] == 1
    assert sorted(page.queue(queue="like", like=1)) == [1, 3, 5, 7]
    assert "cannot be read" in page.view(queue="like", like=8)["problem"]


def test_known_examples_are_labelled_data_and_what_was_named(opened, photos, write):
    table = photos(*FOUR)
    write("known.csv", "path,species\nfield/0.png,acer\nfield/gone.png,Acer\nfield/1.png,Ulmus\n")
    page = opened(table, examples=["known.csv"])
    page.decide(2, "confirmed")
    page.decide(3, "confirmed")
    labelled, yours = page.get("examples", params={"species": "Acer", "but": 3}).json()
    assert (labelled["is_yours"], yours) == (False, {"number": 2, "is_yours": True})
    shown = [page.get(f"media/{n}/small/picture").content for n in (labelled["number"], 0)]
    assert shown[0] == shown[1]


def test_photos_export_with_their_observations_and_names_stay_text(cli, photos, write):
    photos(*FOUR)
    files = "".join(f"field/{n}.png,tree {n // 2},Ada\n" for n in range(4))
    write("data.csv", "path,observation,author\n" + files)
    write("trees.csv", "query,species,probability\ntree 0,Acer,0.5\ntree 1,Acer,0.5\n")
    desk = open_desk("trees.csv", "data.csv")
    desk.decide(0, "corrected", "=1+1")
    desk.decide(1, "nothing")
    arguments = "review", "trees.csv", "--data", "data.csv", "--export"
    assert cli(*arguments, "out/checked.csv").out.split() == ["2", "=1+1"]
    assert "../field/0.png,'=1+1,tree 0,Ada" in (desk.source.parent / "out/checked.csv").read_text()
    records = read_records("out/checked.csv", labelled=True)
    assert records[["species", "observation"]].to_numpy().tolist() == [["=1+1", "tree 0"]] * 2
    assert len(read_records("out/checked.unknowns.csv")) == 2
    assert "already exists" in cli(*arguments, "out/checked.csv").err
    assert "also the input" in cli(*arguments, "data.csv", "--overwrite").err


def test_the_page_never_writes_over_an_export_nor_trains_on_an_old_one(opened, photos, write):
    page = opened(photos(*FOUR))
    assert "Nothing has been" in page.post("export").json()["detail"]
    mine = write("run.reviewed.csv", "mine")
    page.decide(0, "confirmed")
    assert page.post("export").json()["table"] == page.post("export").json()["table"]
    page.decide(1, "nothing")
    assert page.post("export", method="shape").json()["command"] == (
        "lifeclef plant train run.reviewed-3.csv --method shape "
        "--unknowns run.reviewed-3.unknowns.csv --out run.model"
    )
    assert mine.read_text() == "mine"
    assert page.post("train", method="--overwrite").status_code == 422


def test_the_next_round_keeps_what_was_named_in_the_last(opened, write):
    header = "file,start,end,species,probability\n"
    for month in ("may", "june"):
        write(f"{month}/a.wav", month)
    may = opened(write("d.csv", header + "a.wav,0,3,Pica,0.6\n"), data="may")
    may.decide(0, "confirmed")
    may.post("export")
    table = write("d.csv", header + "a.wav,0,3,Pica,0.6\na.wav,3,6,Sitta,0.7\n")
    june = opened(table, data="june")
    june.decide(1, "confirmed")
    for page in (june, opened(table, data="june")):
        made = page.post("export").json()
        assert (made["table"], made["counts"]) == ("d.reviewed-2.csv", {"Pica": 1, "Sitta": 1})
    assert read_events(made["table"])["file"].tolist() == ["june/a.wav", "may/a.wav"]


def test_a_long_sound_can_be_heard_whole_and_is_never_taken_for_noise(opened, write, tmp_path):
    write_soundscape(tmp_path / "a.wav", seconds=30)
    rows = "file,start,end,species,probability\na.wav,0,25,Pica,0.6\na.wav,5,10,Sitta,0.6\n"
    page = opened(write("d.csv", rows))
    for look, seconds in [("large", 15), ("close", 25)]:
        heard = soundfile.info(io.BytesIO(page.get(f"media/0/{look}/sound").content))
        assert heard.duration == pytest.approx(seconds, abs=0.2)
    view = page.decide(0, "nothing")
    assert (view["made"]["verdict"], view["left"]) == ("rejected", 1)
    assert page.decide(1, "corrected", "Noise")["made"]["verdict"] == "nothing"


def test_skips_in_the_sample_do_not_flatter_the_model(opened, photos):
    page = opened(photos(*[("Acer", 0.5 + number / 100, 0) for number in range(10)]))
    for claim in range(10):
        site = page.decide(claim, "skipped" if claim < 4 else "confirmed", label=0)["site"]
    assert (site["skipped"], site["estimate"]["precision"][0]) == (4, pytest.approx(0.6))


RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Common Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
    "1\tSpectrogram 1\t1\t0.0\t3.0\t0\t15000\tGreat Tit\tgretit1\t0.91\t{file}\t0.0\n"
    "2\tSpectrogram 1\t1\t6.0\t9.0\t0\t15000\tGreat Tit\tgretit1\t0.31\t{file}\t6.0\n"
)
RESULTS = (
    "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
    "0.0,3.0,Parus major,Great Tit,0.91,{file}\n6.0,9.0,Parus major,Great Tit,0.31,{file}\n"
)


@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "text"), [("a.BirdNET.selection.table.txt", RAVEN), ("a.BirdNET.results.csv", RESULTS)]
)
@pytest.mark.parametrize("stated", ["{here}/audio/a.wav", "D:\\field\\a.wav"])
def test_birdnet_analyzers_tables_open(opened, write, tmp_path, name, text, is_folder, stated):
    write_soundscape(tmp_path / "audio" / "a.wav", seconds=10)
    table = write(f"results/{name}", text.format(file=stated.format(here=tmp_path)))
    table, data = table.parent if is_folder else table, "audio" if "D:" in stated else None
    page = opened(table, data=data)
    assert "Great Tit" in json.dumps(page.overview)
    assert page.view()["claim"]["span"] == [0, 3]
    sound, rate = soundfile.read(io.BytesIO(page.get("media/0/large/sound").content))
    assert len(sound) / rate == pytest.approx(3, abs=0.1)
    page.decide(0, "confirmed")
    page.decide(1, "nothing")
    events = read_events(page.post("export").json()["table"])
    assert events["species"].tolist() == [page.overview["names"][0], "noise"]
    assert events["path"].map(lambda path: (tmp_path / "audio/a.wav").samefile(path)).all()


def test_sounds_export_as_last_decided_even_if_a_new_table_lacks_them(write, tmp_path):
    write("a.wav", "sound")
    header = "file,start,end,species,probability\n"
    rows = "".join(
        f"a.wav,{s},{s + 3},{name},0.6\n" for s in (0, 3, 6) for name in ("Pica", "Sitta")
    )
    desk = open_desk(write("heard.csv", header + rows))
    for claim, verdict in enumerate(["confirmed", "confirmed", "rejected", "nothing", "confirmed"]):
        desk.decide(claim, verdict)
    desk.decide(4, "rejected")
    again = open_desk(write("heard.csv", header + "a.wav,50,55,Pica,0.9\n"))
    export_decisions(again, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        "a.wav,0.0,3.0,Pica",
        "a.wav,0.0,3.0,Sitta",
        "a.wav,3.0,6.0,noise",
    ]


def test_tracks_export_without_teaching_that_an_unchecked_fish_is_water(write, tmp_path):
    write("a.mp4", "video")
    frames = {1: (0, 1), 2: (1, 2), 3: (5,), 4: (9,)}
    header = "video,frame,track,x,y,width,height,score,species,probability\n"
    rows = [f"a.mp4,{f},{t},{50 * t},0,9,9,0.7,,\n" for t, own in frames.items() for f in own]
    desk = open_desk(write("moved.csv", header + "".join(rows)))
    with pytest.raises(LifeclefError, match="no name"):
        desk.decide(0, "confirmed")
    desk.decide(0, "corrected", "Chromis")
    desk.decide(2, "nothing")
    for table in (rows, rows[2:]):  # the second no longer has the fish
        export_decisions(
            open_desk(write("moved.csv", header + "".join(table))),
            tmp_path / "out.csv",
            overwrite=True,
        )
        found = read_annotated_video(tmp_path / "out.csv")
        assert sorted(found.listed["frame"]) == [0, 1, 5]
        assert sorted(found.rows[["frame", "x", "species", "optional"]].to_numpy().tolist()) == [
            [0, 50, "Chromis", False],
            [1, 50, "Chromis", False],
            [1, 100, "", True],
        ]


def test_what_cannot_be_reviewed_is_explained_and_leaves_no_store(cli, write, tmp_path):
    write("lost.csv", "query,species,probability\nnowhere.jpg,Acer,0.5\n")
    write("empty.csv", "file,start,end,species,probability\n")
    assert "--data" in cli("review", "lost.csv").err
    assert "nothing to review" in cli("review", "empty.csv").err
    write("nowhere.jpg")
    assert "not a model" in cli("review", "lost.csv", "--model", "gone").err
    assert not list(tmp_path.glob("*.sqlite"))


def test_the_species_of_points_have_nothing_to_review(write, cli):
    table = write("ranked.csv", "query,rank,species,probability\n17,1,Quercus ilex,0.2\n")
    assert "nothing to see or hear" in cli("review", table).err
