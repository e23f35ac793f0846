"""Each real file that a user would bring, through the command that is meant for it."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from lifeclef.learn.taxonomy import with_taxonomy


class User:
    """Does one job with a file, and says what came of it."""

    def __init__(self, cli, write, request):
        self.cli, self.write, self.request = cli, write, request

    def do(self, *words):
        outcome = self.cli(*words)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def score(self, *words):
        return json.loads(self.do("evaluate", *words, "--json"))

    def answer(self, query, species):
        return self.write("run.csv", f'query,rank,species\n"{query}",1,"{species}"\n')

    def converts(self, path, format_, in_last_line):
        """Give the number of lines."""
        self.do("export", path, "--format", format_, "--out", "out.txt")
        lines = Path("out.txt").read_text("utf-8").splitlines()
        assert in_last_line in lines[-1].replace("\t", " ")
        return len(lines)

    def scores_against(self, truth, query, species, *options):
        found = self.score(self.answer(query, species), truth, *options)
        return found["queries"], round(found["top1"] * found["queries"])

    def allows(self, classes, listed):
        def status(species):
            run = self.write("run.txt", f"1;{species};0.5;1\n")
            return self.cli(
                "validate", run, "--protocol", "birdclef2014", "--classes", classes
            ).status

        return status(listed), status("99999999")

    def expects(self, test_set, picture):
        def status(query):
            run = self.write("run.txt", f"{query} Acer opalus 1 0.5\n")
            return self.cli(
                "validate", run, "--protocol", "imageclef2011", "--truth", test_set
            ).status

        return status(picture), status("0.jpg")

    def translates(self, names, class_id, species):
        truth = self.write("truth.csv", f'query,species\na,"{species}"\nb,{class_id}\n')
        return self.scores_against(truth, "a", class_id, "--names", names)

    def validates(self, run, protocol):
        outcome = self.cli("validate", run, "--protocol", protocol)
        assert outcome.status == 0, outcome.err
        counts = re.search(r"([\d,]+) predictions for ([\d,]+)", outcome.out + outcome.err)
        return tuple(int(count.replace(",", "")) for count in counts.groups())

    def scores(self, run, truth, protocol):
        return round(self.score(run, run.parent / truth, "--protocol", protocol)["score"], 4)

    def prepares(self, path):
        """Give the number of rows, kept or removed, and the first that is kept."""
        self.do("geo", "prepare", path, "--out", "clean.csv")
        kept, removed = (pd.read_csv(f"clean{n}.csv", dtype=str) for n in ("", ".removed"))
        assert "latitude and longitude swapped" not in set(removed["reason"])
        first = kept.fillna("").iloc[0]
        return (
            len(kept) + len(removed),
            first["species"],
            round(float(first["latitude"]), 2),
            first.get("date", ""),
        )

    def ranks_for(self, points):
        seen = points.with_name("example_occurrences.csv")
        self.do("geo", "train", seen, "--method", "frequency", "--out", "model")
        self.do("geo", "predict", "model", points, "--top", 1, "--out", "ranked.csv")
        return pd.read_csv("ranked.csv")["query"].tolist()

    def hears(self, recordings):
        model = self.request.getfixturevalue("bird_model")
        self.do("bird", "detect", model, recordings, "--out", "heard.csv", "--workers", 1)
        return pd.read_csv("heard.files.csv")["duration"].round().tolist()

    def identifies_downloads(self, page):
        """The recording has the name that the website gives it, not that in the JSON."""
        recording = "quails/XC427716 - Spot-winged Wood Quail - Odontophorus capueira.mp3"
        self.write(recording, page.with_name("XC31347.mp3").read_bytes())
        model = self.request.getfixturevalue("bird_model")
        self.do("bird", "predict", model, shutil.copy(page, "."), "--out", "a.csv", "--workers", 1)
        assert set(pd.read_csv("a.csv")["query"]) == {recording}
        return self.scores_against(page.name, recording, "Odontophorus capueira")

    def finds_family(self, table, species):
        return with_taxonomy({}, [species], table)["family"][species]


# Each job, and for each of its files: what else it needs, and last what must come of it.
JOBS = {
    User.converts: {
        "bird/audacity/spinetail.txt": [
            "raven",
            "19.073023 19.465889 4349.810059 12296.577148 SP",
            19,
        ],
        "bird/audacity/405_marron1_June_14_2016_69640887.audacity.txt": [
            "audacity",
            "28.345312 29.101334 E",
            61,
        ],
        "bird/birdclef/birdclef2020_perfect_run_excerpt.csv": [
            "audacity",
            "315.000000 320.000000 strwoo2",
            7,
        ],
        "bird/kaggle/birdclef2026_sample_submission.csv": [
            "birdclef-soundscapes",
            "00:00:10-00:00:15;chobla1;0.004273504273504274",
            300,
        ],
        "bird/raven/MSD-0003_20180427_2minstart00.Table.1.selections.txt": [
            "raven",
            "15.874749 16.070007 1246.0 2256.3",
            11,
        ],
        "bird/raven/Recording_1_Segment_01.Table.1.selections.txt": ["raven", "Begin Time (s)", 1],
        "bird/raven/Recording_1_Segment_02.Table.1.selections.txt": [
            "raven",
            "295.529708 296.110168 2951.4 3975.8 EATO",
            7,
        ],
        "bird/raven/Recording_1_Segment_03.Table.1.selections.txt": [
            "raven",
            "298.911923 299.2253 2803.4 4315.3 EATO",
            45,
        ],
        "fish/f4k_contours/gt_112.xml": ["viame", "85,,511,2.0,39.0,41.0,58.0", 94],
        "fish/mot/TUD-Campus/gt.txt": ["viame", "8,,70,415.0,203.0,473.0,367.0", 360],
        "fish/viame/viame.csv": [
            "viame",
            "3,,13,760.0,314.0,898.0,403.0,0.874653,-1,etelis_carbunculus",
            41,
        ],
    },
    User.hears: {
        "bird/audacity/spinetail.wav": [[20]],
        "bird/audio": [[7, 7, 15, 4]],
        "bird/xeno-canto": [[9, 29]],
    },
    User.identifies_downloads: {
        "bird/xeno-canto/zero_day_date_xenocanto_recording.json": [(1, 1)],
    },
    User.prepares: {
        "bird/xeno-canto/xenocanto_query_response_page_1.json": [
            (3, "Odontophorus capueira", -15.39, "2020-08-02")
        ],
        "geo/ebird/ebd-sample.txt": [(200, "Perisoreus canadensis", 52.26, "2011-07-12")],
        "geo/gbif/dwca_0000066-140928181241064.zip": [
            (470, "Andrena nivalis", 37.71, "1937-06-23")
        ],
        "geo/gbif/dwca_0084005-210914110416597.zip": [
            (68, "Bischofia javanica", 18.54, "2010-05-03")
        ],
        "geo/gbif/simple_0009886-250127130748423.zip": [(91, "Delphinium fissum", 41.94, "")],
        "geo/inaturalist/observations_export.csv": [
            (47, "Calopteryx maculata", 41.62, "2019-08-13")
        ],
        "geo/glc2018/occurrences.csv": [(9, "Prunus spinosa", 46.3, "2015-08-06")],
        "geo/glc2019/PL_trusted.csv": [(300, "Ophrys apifera Huds.", 43.95, "2017-05-16")],
        "geo/glc2019/example_occurrences.csv": [(200, "Ophrys apifera Huds.", 43.95, "2017-05-16")],
        "geo/glc2019/amph_occurrence.csv": [(300, "1", 43.53, "")],
        "geo/glc2020/example_occurrences.csv": [(300, "241", 45.71, "")],
        "geo/glc2022/observations_fr_train.csv": [(300, "241", 45.71, "")],
        "geo/glc2023/Presences_only_train_sample.csv": [(100, "9343", 59.25, "2018-06-17")],
        "geo/glc2023/Presences_Absences_train_sample.csv": [(100, "1275", 43.17, "2020-04-27")],
        "geo/glc2024/PA_metadata.csv": [(100, "6310", 56.18, "")],
    },
    User.scores_against: {
        "bird/birdclef": ["49844", "rfstup", (1, 1)],
        "bird/kaggle/birdclef2023_train_metadata_head.csv": [
            "abethr1/XC128013.ogg",
            "Turdus tephronotus",
            (100, 1),
        ],
        "plant/imageclef2011/testGroundTruth.txt": [
            "4348.jpg",
            "Olea europaea",
            "--protocol",
            "imageclef2011",
            (248, 1),
        ],
        "plant/imageclef2012": ["1000.jpg", "Platanus x hispanica", (1, 1)],
    },
    User.allows: {
        "bird/birdclef/birdclef2018_allowed_classes.txt": ["aaogct", (0, 1)],
        "bird/birdclef/birdclef2018_labelset_sci.txt": ["Icterus croconotus", (0, 1)],
        "bird/kaggle/birdclef2026_sample_submission.csv": ["1161364", (0, 1)],
        "geo/glc2018/allowed_classes.txt": ["1", (0, 1)],
        "plant/expertclef2018/allowed_classes.txt": ["35236", (0, 1)],
        "plant/imageclef2011/SpeciesIDList": ["Acer platanoides", (0, 1)],
        "plant/plantclef2025/class_mapping.txt": ["1355868", (0, 1)],
        "plant/plantnet300k/plantnet300K_species_names.json": ["1355920", (0, 1)],
    },
    User.expects: {"plant/imageclef2011/blind_test": ["1046.jpg", (0, 1)]},
    User.translates: {
        "geo/glc2019/SpeciesTable.csv": ["29974", "Quercus ilex", (2, 1)],
        "geo/glc2022/species_details.csv": ["1", "Cucurbita maxima", (2, 1)],
        "plant/plantnet300k/plantnet300K_species_names.json": ["1355868", "Lactuca virosa", (2, 1)],
    },
    User.validates: {
        "geo/glc2019/run_first_lines.csv": ["geolifeclef2019", (10, 1)],
        "plant/imageclef2011/scored_runs/full/run_full.txt": ["imageclef2011", (1240, 248)],
        "plant/imageclef2011/scored_runs/partial/run_partial.txt": ["imageclef2011", (620, 124)],
        "plant/plantclef2024/dsgt_run_v1.csv": ["survey-f1", (1695, 1695)],
        "plant/plantclef2025/submission.csv": ["survey-f1", (32764, 2105)],
    },
    User.ranks_for: {
        "geo/glc2019/testSet_retyped.csv": [[14996, 11890, 16620, 7598, 2614]],
    },
    User.finds_family: {
        "geo/glc2022/species_details.csv": ["0", "Fabaceae"],
    },
    User.scores: {
        "geo/glc2024/predictions_top25.csv": ["solution.csv", "survey-f1", 0.2951],
    },
}
CASES = [pytest.param(job, name, id=f"{name} {job.__name__}") for job in JOBS for name in JOBS[job]]


@pytest.mark.parametrize(("job", "name"), CASES)
def test_a_real_file_is_read_by_its_command(real_data, cli, write, request, job, name):
    *others, expected = JOBS[job][name]
    path = real_data / name.replace("/", "/formats/", 1)
    assert job(User(cli, write, request), path, *others) == expected
