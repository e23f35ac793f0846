import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import soundfile

from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
from lifeclef.common.protocols import PROTOCOLS

LIFECLEF = [sys.executable, "-m", "lifeclef.app"]


def score(cli, run, truth):
    return json.loads(cli("evaluate", f"demo/{run}", f"demo/{truth}", "--json").out)


def test_the_demo_prints_and_runs_the_real_commands(cli):
    outcome = cli("demo", "--out", "demo")
    assert outcome.status == 0
    assert "$ lifeclef bird train " in outcome.out
    assert score(cli, "detections.csv", "soundscapes")["f1"] > 0.7
    scores = score(cli, "predictions.csv", "sets/test.csv")
    assert scores["queries"] > 20
    assert scores["mrr"] > 0.9


def test_the_fish_demo_finds_fish(cli):
    assert cli("demo", "fish", "--out", "demo").status == 0
    assert score(cli, "detections.csv", "videos")["f1"] > 0.7


def test_the_geo_demo_ranks_and_maps(cli):
    outcome = cli("demo", "geo", "--out", "demo")
    assert outcome.status == 0
    assert "Wrote map.tif" in outcome.err
    assert score(cli, "predictions.csv", "sets/test.csv")["mrr"] > 0.55


def test_the_plant_demo_learns_and_deletes_nothing_of_the_users(cli, write):
    mine = write("demo/synthetic/mine/notes.txt")
    assert cli("demo", "plant", "--out", "demo").status == 1
    assert cli("demo", "plant", "--out", "demo", "--overwrite").status == 0
    assert mine.exists()
    assert score(cli, "predictions.csv", "sets/test.csv")["mrr"] > 0.9


def test_split_keeps_the_clips_of_one_recording_together(cli, tmp_path):
    random = np.random.default_rng(0)
    for recording in range(24):
        place = np.convolve(random.normal(size=96_000), random.normal(size=30), "same") / 50
        (tmp_path / f"clips/s{recording % 4}").mkdir(parents=True, exist_ok=True)
        for number, clip in enumerate(np.split(place, 3)):
            soundfile.write(f"clips/s{recording % 4}/{recording}-{number}.wav", clip, 16_000)
    cli("split", "clips", "--out", "sets")
    train, test = (
        set(pd.read_csv(f"sets/{side}.csv")["path"].str[:-6]) for side in ("train", "test")
    )
    assert len(test) >= 4
    assert not train & test


def test_bad_files_are_named_listed_and_skipped(cli, songs, write, tmp_path):
    shutil.copytree(songs, tmp_path / "data")
    write("data/Avis gravis/empty.wav", "")
    write("data/Avis gravis/=notes.mp3", "field notes")
    for command, listing in (
        (["train", "data", "--out", "model", "--method", "mfcc-baseline"], "model/skipped.csv"),
        (["predict", "model", "data/Avis gravis", "--out", "run.csv"], "run.skipped.csv"),
    ):
        outcome = cli("bird", *command)
        assert outcome.status == 3
        assert "empty.wav: the file is empty" in outcome.err
        assert len(pd.read_csv(listing)) == 2
    assert pd.read_csv("run.skipped.csv")["query"][0] == "'=notes.mp3"
    assert pd.read_csv("run.csv")["query"].nunique() == 6
    assert cli("bird", "predict", "model", songs, "--out", "run.csv", "--overwrite").status == 0
    assert not (tmp_path / "run.skipped.csv").exists()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("bird train no-species.csv --out m", 1, "has no column 'species'"),
        ("bird train empty --out m", 1, "holds no file"),
        ("bird train one --out m", 1, "at least two species"),
        ("bird train absent --out m", 1, "does not exist"),
        ("bird train moved.csv --out m", 1, "a.wav: no such file"),
        ("bird train one --out moved.csv", 1, "is a file"),
        ("bird train one --out m --method magic", 2, "choose from fused"),
        ("bird predict empty one --out m", 1, "is not a model"),
        ("fuse moved.csv --out moved.csv --overwrite", 1, "is also the input"),
        ("evaluate moved.csv moved.csv --protocol magic", 2, "no protocol 'magic'"),
        ("evaluate absent.csv moved.csv", 1, "absent.csv cannot be read"),
        ("compare moved.csv --truth moved.csv", 1, "at least two"),
    ],
)
def test_bad_input_gets_one_sentence_and_writes_nothing(
    cli, write, tmp_path, command, status, message
):
    write("no-species.csv", "path\na.wav\n"), write("moved.csv", "path,species\na.wav,x\nb.wav,y\n")
    write("one/x/a.wav"), (tmp_path / "empty").mkdir()
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err.splitlines()[-1]
    assert not (tmp_path / "m").exists()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_leaves_no_model_and_the_next_training_resumes(songs, tmp_path):
    for copy in range(2):
        shutil.copytree(songs, tmp_path / f"data{copy}")
    command = [*LIFECLEF, "bird", "train", *(f"data{n}" for n in range(2)), "--out", "out/model"]
    command += ["--method", "mfcc-baseline"]
    options = {"cwd": tmp_path, "env": os.environ | {"LIFECLEF_CACHE": str(tmp_path / "cache")}}
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    while not (cached := list(tmp_path.glob("cache/*/features/*/*/[0-9a-f]*"))):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert not list(tmp_path.glob("out/*"))
    written = cached[0].stat().st_mtime_ns
    subprocess.run(command, check=True, capture_output=True, **options)
    assert cached[0].stat().st_mtime_ns == written


def test_a_script_needs_no_main_guard(songs, write, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))  # so that workers are needed
    training = f"bird.train({str(songs)!r}, method='mfcc-baseline')"
    script = write("script.py", f"from lifeclef import bird\nprint({training})")
    output = subprocess.check_output([sys.executable, script], text=True)
    assert output == "<bird model: mfcc-baseline, 6 species>\n"


def test_ids_survive_from_sidecars_to_an_official_run(cli, songs, write, tmp_path):
    for number, path in enumerate(sorted(songs.rglob("*.flac"))):
        genus, species = path.parent.name.split()
        write(f"data/{number}.flac", path.read_bytes())
        write(
            f"data/{number}.xml",
            f"<Audio><MediaId>9{number}</MediaId><ClassId>00{number // 6}</ClassId>"
            f"<Genus>{genus}</Genus><Species>{species}</Species></Audio>",
        )
    cli("split", "data", "--out", "sets", "--protocol", "birdclef2014")
    cli("bird", "train", "sets/train.csv", "--out", "model", "--method", "mfcc-baseline")
    cli("bird", "predict", "model", "sets/test.csv", "--out", "a.csv")
    cli("fuse", "a.csv", "a.csv", "--rule", "product", "--out", "b.csv")
    write("run.txt", cli("export", "b.csv", "--format", "birdclef2014").out)
    run = pd.read_csv("run.txt", sep=";", header=None, dtype=str)
    assert run[0].str.startswith("9").all()
    assert set(run[1]) == {f"00{n}" for n in range(6)}
    assert "72 predictions for 12" in cli("validate", "run.txt", "--protocol", "birdclef2014").out
    compare = "compare a.csv run.txt --truth sets/test.csv --protocol birdclef2014"
    board = json.loads(cli(*compare.split(), "--json").out)["runs"]
    assert board[0]["score"] == board[1]["score"] > 0.8
    assert "gap to the best" in cli(*compare.split(), "--by", "species").out
    assert "0 of 12 test records leak" in cli("audit", "sets/train.csv", "sets/test.csv").out
    assert len(json.loads(cli("audit", "data", "sets/test.csv", "--json").out)["leaks"]) == 12


def test_protocols_are_listed(cli):
    assert [line.split()[0] for line in cli("protocols").out.splitlines()[1:]] == [
        *PROTOCOLS,
        *DETECTION_PROTOCOLS,
    ]
