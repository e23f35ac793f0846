import re
import shutil

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright
from shapely import Point, Polygon

from fieldwork_files import (
    OWL,
    WREN,
    review_survey,
    write_photo,
    write_reef,
    write_survey,
    write_whistle,
)
from lifeclef.app.report import maps, write_report
from lifeclef.common.evaluation import evaluate

# Of three photos of A, one is taken for B. Both of B are right.
TRUE, NAMED, SURE = "AAABB", "AABBB", [0.95, 0.91, 0.65, 0.99, 0.62]


class Report:
    def __init__(self, path):
        self.text = path.read_text("utf-8")
        self.soup = BeautifulSoup(self.text, "html.parser")

    def __getitem__(self, heading):
        return self.soup.find("h2", string=heading).parent

    def texts(self, heading, selector):
        return [" ".join(tag.get_text().split()) for tag in self[heading].select(selector)]

    def table(self, heading):
        rows = [[cell.get_text() for cell in row("td")] for row in self[heading].select("tbody tr")]
        table = pd.DataFrame(rows, columns=self.texts(heading, "th"))
        return table.set_axis(table.iloc[:, 0])

    def figures(self):
        return {row["data-figure"]: row.get_text(" ") for row in self["Scores"]("tr")}


@pytest.fixture
def report(tmp_path):
    def report(table, **options):
        write_report(table, tmp_path / "report.html", overwrite=True, **options)
        return Report(tmp_path / "report.html")

    return report


@pytest.fixture
def photos(tmp_path):
    rows = []
    for number, (true, named, sure) in enumerate(zip(TRUE, NAMED, SURE, strict=True)):
        write_photo(tmp_path / "photos" / true / f"{number}.jpg")
        other, query = "AB".replace(named, ""), f"{true}/{number}.jpg"
        rows += [(query, 1, named, sure, 0, sure > 0.9), (query, 2, other, 1 - sure, 0, False)]
    columns = ["query", "rank", "species", "probability", "unknown", "accepted"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "run.csv", index=False)
    return tmp_path / "run.csv", tmp_path / "photos"


def test_the_scores_are_those_of_evaluate_and_the_rest_is_as_worked_by_hand(report, photos):
    page = report(photos[0], truth=photos[1])
    for name, figure in evaluate(*photos).figures.items():
        shown = re.findall(r"\d\.\d{3}", page.figures()[name])
        assert shown == [f"{number:.3f}" for number in (figure.value, figure.low, figure.high)]
    species = page.table("Each species")[
        ["Named rightly", "MRR", "Right when named", "Most taken for"]
    ]
    assert species.to_numpy().tolist() == [
        ["0.67", "0.83", "100%", "B (1)"],
        ["1.00", "1.00", "67%", ""],
    ]
    assert page.texts("Confusions", "h3") == ["A taken for B 1 of 3"]
    assert page.texts("Confusions", "figcaption small") == ["2.jpg", "3.jpg"]
    assert page.texts("Trust", "title") == ["2 near 0.64: 50% right", "3 near 0.95: 100% right"]
    assert "From 0.7 up, 60% are kept and 100% of those are right." in page.text


def test_events_are_confused_only_with_what_was_missed_there(report, tmp_path):
    write_whistle(tmp_path / "a.wav", seconds=40)
    columns = ["file", "start", "end", "species"]
    true = [("a.wav", 1, 2, OWL), ("a.wav", 11, 12, OWL), ("a.wav", 31, 32, WREN)]
    found = [("a.wav", 0, 5, OWL), ("a.wav", 0, 5, "Pica pica"), ("a.wav", 10, 15, WREN)]
    pd.DataFrame(true, columns=columns).to_csv(tmp_path / "true.csv", index=False)
    run = pd.DataFrame(found, columns=columns).assign(probability=0.8)
    page = report(run, truth=tmp_path / "true.csv")
    assert page.texts("Confusions", "h3") == [f"{OWL} taken for {WREN} 1 of 2"]
    assert page.texts("False alarms", "h3") == ["Pica pica 1"]
    assert page.texts("Missed", "figcaption") == ["not detected0:31 in a.wav"]
    assert "0.333" in page.figures()["f1"]


def test_boxes_are_marked_and_counted(report, tmp_path):
    table = write_reef(tmp_path)
    truth = pd.read_csv(table)[:3].iloc[:, :7].assign(species="Other fish")
    page = report(table, truth=truth, all_frames=True)
    assert page.texts("Confusions", "h3") == ["Other fish taken for Chromis Chrysura 3 of 3"]
    assert len(page["Confusions"]("img")) == 1  # they are one track
    page = report(table)
    assert page.table("MaxN")["Chromis Chrysura"].to_dict() == {"bare.mp4": "0", "reef": "2"}
    assert page.table("Species")[["Tracks", "Unsure", "MaxN"]].to_numpy().tolist() == [
        ["1", "1", "2"]
    ]


def test_findings_are_by_site_day_and_local_hour_after_review(report, tmp_path):
    review_survey(write_survey(tmp_path))
    page = report(tmp_path / "may.csv", deployments=tmp_path / "sites.csv")
    assert page.table("Species")["Checked"].to_dict() == {OWL: "1", "Cettia cetti": "1", WREN: ""}
    sites = page.table("Sites")[["Minutes", OWL, WREN]]
    assert sites.T.to_dict("list") == {"Marsh": ["20", "0", "0"], "Old quarry": ["40", "1", "1"]}
    charts = [[bar.text for bar in chart("title")] for chart in page["Days and hours"]("svg")]
    assert charts == [
        ["2024-05-01: 2", "2024-05-02: 1", "2024-05-04: 0"],
        ["2024-05-01: 30", "2024-05-02: 20", "2024-05-04: 10"],
        ["00:00: 1", "06:00: 1", "23:00: 1"],
        ["00:00: 20", "06:00: 30", "23:00: 10"],
    ]
    north, south = page["Map"]("circle")
    assert north.text == f"Old quarry, 2 detections: {OWL}, {WREN}"
    assert int(north["cy"]) < int(south["cy"])
    assert int(north["cx"]) < int(south["cx"])
    assert "Examples are missing" in page.text


def test_a_sensitive_species_is_at_no_site_and_no_hour(report, tmp_path):
    page = report(write_survey(tmp_path), deployments=tmp_path / "sites.csv", sensitive=[OWL])
    assert OWL not in page.table("Sites")
    assert f"2 detections: {OWL}" in page.texts("Map", "title")
    assert "00:00: 0" in page.texts("Days and hours", "title")


@pytest.mark.parametrize(
    ("land", "sea"), [((2.3, 48.8), (-4, 46)), ((178, -17.8), (181, -19.8)), ((300, 0), (150, 30))]
)
def test_the_outlines_put_land_and_sea_in_their_places(land, sea):
    places = np.array([land, sea], float)
    view = maps.View.around(places)
    rings = [np.reshape(re.findall(r"-?\d+", path), (-1, 2)) for path in maps.outlines(view)]
    shapes = [Polygon(ring.astype(int).cumsum(axis=0)) for ring in rings]
    on_land = [any(shape.contains(Point(at)) for shape in shapes) for at in view.pixels(places)]
    assert on_land == [True, False]


def test_a_thousand_species_fit_in_a_mail(tmp_path):
    random, count = np.random.default_rng(0), 20_000
    hours = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(8000, size=400), "h")
    files = [f"site{n % 50}/{time:%Y%m%d_%H%M%S}.wav" for n, time in enumerate(hours)]
    rows = {"file": random.choice(files, count), "start": np.arange(count), "probability": 0.9}
    run = pd.DataFrame(rows).assign(
        end=rows["start"] + 1, species=[f"Genus s{n % 1000}" for n in range(count)]
    )
    write_report(run, tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text("utf-8")
    assert len(text) < 2_000_000
    assert text.count('<td class="species">') == 1000
    assert text.count('<th class="heat"') == 24


def test_a_table_without_detections_still_reports_its_effort(report, tmp_path):
    write_survey(tmp_path).write_text("file,start,end,species,probability\n")
    assert "60.0 minutes" in report(tmp_path / "may.csv").text


def test_train_leaves_its_report_and_predict_needs_no_option(cli, songs, tmp_path):
    trained = cli("bird", "train", songs, "--method", "mfcc-baseline", "--out", "model")
    page = Report(tmp_path / "model" / "report.html")
    printed = re.search(r"MRR +(\S+) \((\S+) to (\S+)\)", trained.out).groups()
    assert tuple(re.findall(r"\d\.\d{3}", page.figures()["mrr"])) == printed
    assert len(page.table("Each species")) == len(list(songs.iterdir()))
    assert page["Trust"]("circle")
    cli("bird", "predict", "model", next(songs.iterdir()), "--out", "run.csv")
    assert cli("report", "run.csv", "--out", "run.html").status == 0
    found = Report(tmp_path / "run.html")
    assert found["Examples"]("audio")
    assert found.soup.select_one(".maker").text == page.soup.select_one(".maker").text
    assert "already exists" in cli("report", "run.csv", "--out", "run.html").err


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_in_a_browser_it_plays_sorts_and_searches_offline_and_names_stay_text(tmp_path):
    markup = "<img src=x onerror=alert(1)></script>"
    write_whistle(tmp_path / "a.wav")
    species = [markup, markup, *(f"Genus s{number}" for number in range(20))]
    run = pd.DataFrame({"file": "a.wav", "start": range(22), "species": species})
    run.assign(end=run["start"] + 1, probability=0.9).to_csv(tmp_path / "run.csv", index=False)
    sites = pd.DataFrame({"folder": ["."], "site": markup, "latitude": 1, "longitude": 2})
    write_report(tmp_path / "run.csv", tmp_path / "r.html", deployments=sites)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, complaints = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto((tmp_path / "r.html").as_uri())
        names = page.locator("#section-1 td.species:visible")
        assert names.first.inner_text() == markup
        for _ in range(2):
            page.locator("#section-1 th.bar").click()
        assert names.last.inner_text() == markup
        page.locator("#section-1 .search").fill("S19")
        assert names.all_inner_texts() == ["Genus s19"]
        page.locator(".view button").first.click()
        page.locator(".playing").wait_for()
        assert page.locator("audio").first.evaluate(
            "sound => new Promise(done => (sound.ontimeupdate = () => done(sound.duration)))"
        ) == pytest.approx(3, abs=0.2)
        browser.close()
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / "r.html").as_uri()
    ]
    assert not complaints


@pytest.mark.parametrize(("position", "is_confusion"), [({}, True), ({"lat": 44, "lon": 3}, False)])
def test_a_neighbour_at_one_place_is_no_confusion(tmp_path, position, is_confusion):
    run = pd.DataFrame({"query": ["1", "2"], "species": "oak", "probability": 0.1})
    truth = pd.DataFrame({"id": ["1", "2"], "species": ["oak", "ivy"], **position})
    write_report(run, tmp_path / "r.html", truth=truth)
    assert ("taken for" in (tmp_path / "r.html").read_text("utf-8")) is is_confusion
