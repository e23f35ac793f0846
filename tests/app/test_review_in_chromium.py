"""The page, driven by keyboard in a real browser. Everything shown is synthetic."""

import shutil

import pandas as pd
import pytest

from lifeclef import bird, fish, plant
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.boxes.overlap import box_ious
from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.decisions import Store
from lifeclef.common.sound.events import read_events
from lifeclef.fish.synthetic import write_videos
from lifeclef.plant.synthetic import write_species_folders
from review_page import Server, Tab, chromium

MARKUP = "<img src=x onerror=alert(1)> & co"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with chromium(path) as browser:
        yield browser


def verdicts(path):
    return [(one.file, one.verdict, one.species) for one in Store(path).decisions()]


def test_photos_through_a_kill_and_a_second_tab_to_a_model_with_a_new_species(
    browser, cli, tmp_path
):
    write_species_folders(tmp_path / "all", each=6)
    truth, (*known, new) = {}, sorted(path.name for path in (tmp_path / "all").iterdir())[:3]
    for species in (*known, new):
        for number, photo in enumerate(sorted((tmp_path / "all" / species).iterdir())):
            is_labelled = species in known and number < 3
            folder = tmp_path / (f"labelled/{species}" if is_labelled else "field")
            folder.mkdir(parents=True, exist_ok=True)
            truth[photo.rename(folder / photo.name).name] = species
    assert cli("plant", "train", "labelled", "--out", "model", "--method", "shape").status == 0
    assert cli("plant", "predict", "model", "field", "--out", "run.csv").status == 0
    store = tmp_path / "run.review.sqlite"

    with Server("run.csv") as server:
        tab = Tab(browser, server.address)
        assert min(tab.widths("#stage img") + tab.widths("#examples img")) > 50
        first, proposed = tab.file, tab.text("proposed")
        tab.press("y")
        second = tab.file
        tab.press("n")
        third = tab.file
        server.kill()
        assert verdicts(store) == [(first, "confirmed", proposed), (second, "rejected", "")]
        tab.press("y")
        assert (tab.file, "does not answer" in tab.text("message")) == (third, True)

        server.start()
        other = Tab(browser, server.address)
        assert other.file == third
        other.name(MARKUP)
        assert MARKUP in other.text("message")
        assert not other.page.query_selector("img[src=x]")
        tab.press("s", "u", "u")
        assert tab.file == second
        assert verdicts(store) == [(first, "confirmed", proposed), (third, "corrected", MARKUP)]
        other.press("u")
        other.page.close()
        tab.press("u")
        assert verdicts(store) == []

        tab.press("ArrowRight", "ArrowRight")  # the likely unknowns
        assert truth[tab.file] == new
        tab.press("m")
        tab.page.wait_for_selector("#left:text('12 left')")
        tab.name(new)
        for _ in range(5):
            assert truth[tab.file] == new
            tab.press("a")
        while tab.claim is not None:
            assert tab.text("proposed") == truth[tab.file]
            tab.press("y")
        tab.press(*["ArrowRight"] * 4, "ArrowDown")  # one species' sample
        assert tab.text("site-title").endswith("at this site")
        assert " right in the sample" in tab.text("site-precision")
        tab.press("e")
        command = tab.text("training-command").split()
        assert command[:5] == ["lifeclef", "plant", "train", "labelled", "run.reviewed.csv"]
        tab.page.close()
    assert cli(*command[1:]).status == 0
    assert plant.load("run.model").species == (*known, new)
    assert plant.load("run.model").validation.records == 18


def test_from_unlabelled_sound_through_birdnet_and_the_page_to_a_model(browser, cli, tmp_path):
    for seed in (1, 2):
        write_soundscape(tmp_path / "site" / f"{seed}.wav", seconds=36, seed=seed)
    truth = read_events(tmp_path / "site")
    for labels in (tmp_path / "site").glob("*.txt"):
        labels.unlink()
    scanning = ["bird", "detect", "birdnet", "site", "--out", "heard.csv", "--threshold", "0.075"]
    assert cli(*scanning).status == 0
    heard = read_events("heard.csv")

    with Server("heard.csv") as server:
        tab = Tab(browser, server.address)
        assert tab.widths("#stage img") == [1000]
        tab.page.wait_for_selector("#stage .axis.time")  # the browser has decoded the sound
        tab.press("s")
        tab.page.wait_for_selector("#stage .playhead", state="visible")
        tab.press("p", "u")
        assert not tab.page.is_visible("#stage .playhead")
        tab.press(" ")
        tab.page.wait_for_selector("#stage .playhead", state="visible")
        tab.press("w")
        assert tab.widths("#stage img") == [2000]
        tab.press("m")
        tab.page.wait_for_selector(f"#left:text('{len(heard)} left')")
        while tab.claim is not None:
            file, start, end = heard.loc[tab.claim, ["file", "start", "end"]]
            own = truth[(truth["file"] == file) & (truth["start"] < end) & (truth["end"] > start)]
            tab.name(own["species"].iloc[0]) if len(own) else tab.press("x")
        tab.press("e")
        tab.page.select_option("#training-method", "mfcc-baseline")
        tab.page.wait_for_selector("#training-command:text('--method mfcc-baseline')")
        tab.page.press("#training-start", "Enter")
        tab.page.wait_for_selector("#training-state:text-matches('Done|failed')", timeout=120_000)
        assert tab.text("training-state") == "Done.", tab.text("training-output")
        assert "heard.model" in tab.text("training-output")
        tab.page.close()
    assert set(bird.load("heard.model").species) == set(truth["species"])


def test_from_unlabelled_video_through_motion_and_the_page_to_a_model(browser, cli, tmp_path):
    write_videos(tmp_path / "reef", count=1, frames=40)
    truth = read_boxes(tmp_path / "reef")
    for labels in (tmp_path / "reef").glob("*.xml"):
        labels.unlink()
    assert cli("fish", "detect", "motion", "reef", "--out", "moved.csv").status == 0
    tracks = [rows for _, rows in pd.read_csv("moved.csv").groupby(["video", "track"], sort=False)]

    def species_of(track):
        box = track.iloc[len(track) // 2]
        near = truth[(truth["video"] == box["video"]) & (truth["frame"] == box["frame"])]
        sides = ["x", "y", "width", "height"]
        overlaps = box_ious(box[sides], near[sides])[0]
        return near["species"].iloc[overlaps.argmax()] if overlaps.max(initial=0) > 0.4 else ""

    with Server("moved.csv") as server:
        tab = Tab(browser, server.address)
        assert tab.text("proposed") == "Unnamed"
        assert tab.widths("#stage img") == [968]
        tab.press(" ")
        assert tab.widths("#stage img[src*=close]") == [640]
        tab.press("m")
        tab.page.wait_for_selector(f"#left:text('{len(tracks)} left')")
        names = []
        while tab.claim is not None:
            species = species_of(tracks[tab.claim])
            if species in names:
                tab.press(str(names.index(species) + 1))
            elif species:
                tab.name(species)
                names.append(species)
            else:
                tab.press("x")
        tab.press("e")
        tab.page.close()
    model = fish.train("moved.reviewed.csv", method="colour", steps=2)
    assert len(names) > 1
    assert model.species == tuple(sorted(names))
    assert model.detector.card.boxes == sum(len(one) for one in tracks if species_of(one))
