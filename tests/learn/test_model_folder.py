"""Model folders that are damaged, newer, or a stranger's. All the files here are harmless."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import rasterio
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

from lifeclef import bird, fish, geo, plant
from lifeclef.bird.tflite_network import TfliteNetwork
from lifeclef.common.errors import LifeclefError
from lifeclef.fish.synthetic import write_species_folders
from lifeclef.learn.onnx_checks import check_network

STORED = Path(__file__).parent / "stored"
TASKS = {"bird": bird, "fish": fish, "geo": geo, "plant": plant}


@pytest.fixture(scope="module")
def originals(bird_model, tmp_path_factory):
    crops = tmp_path_factory.mktemp("fish")
    write_species_folders(crops / "data", each=5)
    fish.train(crops / "data", crops / "model", method="colour", workers=1)
    geo_model, plant_model = STORED / "../../geo/stored/format-1", STORED / "format-1-plant-shape"
    return {"bird": bird_model, "fish": crops / "model", "geo": geo_model, "plant": plant_model}


@pytest.fixture
def copy(originals, tmp_path):
    return lambda task: shutil.copytree(originals[task], tmp_path / task)


def card_of(folder):
    return json.loads((folder / "model.json").read_text())


def rewrite(folder, **changes):
    (folder / "model.json").write_text(json.dumps(card_of(folder) | changes))


def seal(folder, *more):
    """Bring the checksums up to date, as whoever makes a folder can."""
    names = [*card_of(folder)["parts"], *more]
    rewrite(folder, parts={n: hashlib.sha256((folder / n).read_bytes()).hexdigest() for n in names})


def refused(folder, message):
    with pytest.raises(LifeclefError, match=message):
        TASKS[folder.name].load(folder)


def some_weights(folder):
    return next(folder / name for name in card_of(folder)["parts"] if name.endswith("tensors"))


@pytest.mark.parametrize("task", TASKS)
class TestEveryTask:
    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"task": "moth"}, "is a moth model, not a"),
            ({"format_version": 99, "species": 0}, "has model format 99.*upgrade"),
            ({"species": "x"}, "is damaged"),
            ({"species": []}, "names no species"),
            ({"species": list("abcdefghijklmnopq")}, "names 17 species, and scores"),
            ({"parts": {}}, "card does not list"),
            *(
                ({"parts": {name: "0"}}, "lies outside it")
                for name in ("../secret", "/secret", "a/../../b", "C:x", r"..\x", "//a/b", "\0", "")
            ),
        ],
    )
    def test_a_wrong_card_is_refused(self, copy, task, change, message):
        rewrite(folder := copy(task), **change)
        refused(folder, message)

    @pytest.mark.parametrize(
        "content",
        [b"", b"[]", b'{"format_version": 2, "task": "\xff"}', b'{"a":' + b"[" * 100_000],
        ids=["empty", "a list", "not UTF-8", "deep"],
    )
    def test_a_card_that_is_no_card_is_refused(self, copy, task, content):
        ((folder := copy(task)) / "model.json").write_bytes(content)
        refused(folder, "is damaged")

    def test_a_huge_card_is_refused_unread(self, copy, task):
        os.truncate((folder := copy(task)) / "model.json", 51_000_000)
        refused(folder, "larger than 50 MB")

    def test_changed_weights_are_noticed_in_a_model_that_has_opened_before(self, copy, task):
        TASKS[task].load(folder := copy(task))
        weights = some_weights(folder)
        weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
        refused(folder, f"{weights.name} has changed")
        weights.unlink()
        refused(folder, f"{weights.name} is missing")

    @pytest.mark.parametrize("part", [some_weights, lambda folder: folder / "model.json"])
    def test_no_link_is_followed(self, copy, task, part, tmp_path):
        path = part(folder := copy(task))
        path.symlink_to(path.rename(tmp_path / "elsewhere"))
        refused(folder, f"{path.name} is a link")

    def test_each_part_that_is_read_must_be_on_the_card(self, copy, task):
        parts = card_of(folder := copy(task))["parts"]
        for name in parts.keys() - {
            f"{n}.safetensors" for n in ("novelty", "presence", "whereabouts")
        }:
            rewrite(folder, parts={other: parts[other] for other in parts if other != name})
            refused(folder, "does not list|not one of its")

    def test_arrays_of_other_shapes_are_refused_or_harmless(self, copy, task):
        folder, outcomes = copy(task), []
        for path in sorted(folder.rglob("*.safetensors")):
            arrays = safetensors.numpy.load(whole := path.read_bytes())
            largest = max(arrays, key=lambda name: arrays[name].size)
            for odd in np.zeros((3, 1, 2), np.float32), np.zeros(0, np.int8):
                safetensors.numpy.save_file(arrays | {largest: odd}, path)
                seal(folder)
                try:
                    TASKS[task].load(folder)
                except LifeclefError as error:
                    outcomes.append(str(error))
            path.write_bytes(whole)
        assert all("is damaged" in outcome for outcome in outcomes)
        assert len(outcomes) >= 2 * len(list(folder.rglob("*.safetensors"))) - 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": {"zones": "many"}}, "is damaged"),
        ({"settings": {"zones": 10**9}}, "zones is 1,000,000,000, outside"),
        ({"settings": {"preprocessing": {"echo": 1}}}, "the setting 'echo'.*upgrade"),
        ({"method": "magic\x1b[2J"}, r"the method 'magic\?\[2J'.*upgrade"),
    ],
)
def test_wrong_or_newer_settings_are_refused(copy, change, message):
    rewrite(folder := copy("bird"), **change)
    refused(folder, message)


@pytest.mark.parametrize(
    ("task", "method"),
    [
        ("plant", "frozen"),
        ("fish", "frozen"),
        ("plant", "cnn"),
        ("bird", "birdnet"),
        ("bird", "encoder"),
    ],
)
def test_a_backbone_named_in_the_settings_is_never_fetched(copy, task, method, write, monkeypatch):
    for fetcher in "learn.backbones", "bird.encoder", "plant.cnn":
        monkeypatch.setattr(f"lifeclef.{fetcher}.kept_in_cache", pytest.fail)
    monkeypatch.setattr("lifeclef.bird.birdnet.find_birdnet", pytest.fail)
    rewrite(folder := copy(task), method=method, settings={"backbone": str(write("other.onnx"))})
    refused(folder, r"card does not list (backbone|tuned|encoder)")


def outside_tensor():
    tensor = numpy_helper.from_array(np.zeros(4, np.float32), "w")
    onnx.external_data_helper.set_external_data(tensor, "../note.txt")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.ClearField("raw_data")
    return tensor


def graph(*nodes, **more):
    return helper.make_graph(nodes, "graph", [], [], **more)


def constant(**value):
    return helper.make_node("Constant", [], ["w"], **value)


def sparse():
    return helper.make_sparse_tensor(outside_tensor(), numpy_helper.from_array(np.arange(4)), [9])


def branch(inner):
    return helper.make_node("If", ["c"], ["y"], then_branch=inner, else_branch=graph())


def function(*nodes, **more):
    return {"functions": [helper.make_function("own", "f", [], ["w"], nodes, [], **more)]}


@pytest.mark.parametrize(
    ("body", "more"),
    [
        (graph(initializer=[outside_tensor()]), {}),
        (graph(sparse_initializer=[sparse()]), {}),
        (graph(constant(value=outside_tensor())), {}),
        (graph(constant(sparse_value=sparse())), {}),
        (graph(branch(graph(branch(graph(initializer=[outside_tensor()]))))), {}),
        (graph(), function(constant(value=outside_tensor()))),
        (graph(), function(attribute_protos=[helper.make_attribute("a", outside_tensor())])),
    ],
    ids=["weights", "sparse", "constant", "sparse constant", "subgraph", "function", "default"],
)
def test_weights_in_another_file_are_found_anywhere_in_a_network(body, more, write):
    with pytest.raises(LifeclefError, match="takes weights from another file"):
        check_network(write("a.onnx", helper.make_model(body, **more).SerializeToString()))


@pytest.mark.parametrize(
    ("domain", "kind"), [("ai.onnx.contrib", "PyOp"), ("com.microsoft", "EPContext")]
)
@pytest.mark.parametrize("task", TASKS)
def test_a_network_that_needs_foreign_code_is_refused(copy, task, domain, kind):
    inner = graph(helper.make_node(kind, [], ["y"], domain=domain))
    onnx.save(helper.make_model(graph(branch(inner))), (folder := copy(task)) / "a.onnx")
    seal(folder, "a.onnx")
    refused(folder, f"a.onnx needs foreign code, for {kind}")


@pytest.mark.parametrize("content", [b"no network", b""])
def test_a_network_that_is_none_is_refused(copy, content):
    ((folder := copy("geo")) / "cnn/patches.onnx").write_bytes(content)
    seal(folder)
    refused(folder, "is damaged")


def test_a_detector_that_is_another_network_is_refused(copy, originals):
    shutil.copy(originals["geo"] / "cnn/patches.onnx", (folder := copy("fish")) / "detector.onnx")
    card = {"pixels": 100, "boxes": 1, "recordings": 1, "held_out": 0, "figures": {}}
    (folder / "detector.json").write_text(json.dumps(card))
    seal(folder, "detector.onnx", "detector.json")
    refused(folder, "is damaged")


@pytest.mark.parametrize("message", ["foreign code, for FlexAdd", "weights from another file"])
def test_a_tflite_network_holds_only_its_own_arithmetic(message, write):
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model, code, builder = schema.ModelT(), schema.OperatorCodeT(), flatbuffers.Builder()
    code.customCode = "FlexAdd"
    if "code" in message:
        model.operatorCodes = [code]
    else:
        model.externalBuffers = [schema.ExternalBufferT()]
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    with pytest.raises(LifeclefError, match=message):
        TfliteNetwork(write("a.tflite", bytes(builder.Output()))).run(np.zeros(1))


def test_a_folder_that_looks_like_birdnet_is_checked_too(write, tmp_path):
    write("bird/audio-model.tflite", "no network")
    labels = write("bird/labels/en_us.txt", "Parus major_Great Tit")
    refused(tmp_path / "bird", "is damaged.*not a TFLite network")
    labels.symlink_to(labels.rename(tmp_path / "note.txt"))
    refused(tmp_path / "bird", "en_us.txt is a link")


VIRTUAL = """<VRTDataset rasterXSize="2" rasterYSize="2"><VRTRasterBand dataType="Byte" band="1">
<SimpleSource><SourceFilename relativeToVRT="1">../../other.tif</SourceFilename></SimpleSource>
</VRTRasterBand></VRTDataset>"""


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("name", ["elevation.tif.msk", "elevation.tif.ovr", "more.img", "a.vrt"])
def test_nothing_may_lie_beside_the_rasters(copy, name, is_listed):
    ((folder := copy("geo")) / "rasters" / name).write_text(VIRTUAL)
    seal(folder, *[f"rasters/{name}"] * is_listed)
    refused(folder, f"{name} is not one of its GeoTIFFs")


def test_a_virtual_raster_under_a_geotiffs_name_is_refused(copy):
    ((folder := copy("geo")) / "rasters/elevation.tif").write_text(VIRTUAL)
    seal(folder)
    refused(folder, "cannot be read as a raster")


def test_a_geotiff_may_not_name_another_file(copy, tmp_path):
    with rasterio.open((folder := copy("geo")) / "rasters/elevation.tif", "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(tmp_path / "other.tif"))
    seal(folder)
    refused(folder, "elevation.tif names another file")


def test_what_a_gis_leaves_beside_a_raster_is_allowed_unless_it_names_a_file(copy):
    note = (folder := copy("geo")) / "rasters/elevation.tif.aux.xml"
    (folder / "rasters/.DS_Store").write_text("")
    text = '<PAMDataset><Metadata domain="{}"><MDI key="{}">a.tif</MDI></Metadata></PAMDataset>'
    note.write_text(text.format("", "SEEN_IN"))
    assert geo.load(folder).species
    note.write_text(text.format("OVERVIEWS", "OVERVIEW_FILE"))
    refused(folder, "elevation.tif names another file")


@pytest.mark.parametrize("crs", ["+proj=utm +nadgrids=../a.gsb", 'B[PARAMETERFILE["a","/b.gsb"]]'])
def test_a_coordinate_system_may_not_name_a_file(copy, crs):
    layout = (folder := copy("geo")) / "variables.json"
    layout.write_text(json.dumps(json.loads(layout.read_text()) | {"crs": crs}))
    seal(folder)
    refused(folder, "coordinate system names another file")


def test_a_linked_folder_of_parts_is_refused(copy, tmp_path):
    members = (folder := copy("geo")) / "mlp"
    members.symlink_to(members.rename(tmp_path / "elsewhere"))
    refused(folder, "mlp is a link")


def test_a_tree_that_never_ends_is_refused(copy):
    path = (folder := copy("geo")) / "trees/forest.safetensors"
    arrays = safetensors.numpy.load_file(path)
    arrays["children"][arrays["children"][0]] = 0
    safetensors.numpy.save_file(arrays, path)
    seal(folder)
    refused(folder, "leads in a circle")


@pytest.mark.parametrize(
    ("task", "part", "name", "change"),
    [
        ("geo", "knn/neighbourhoods", "species", lambda species: species + 10_000),
        ("geo", "knn/neighbourhoods", "species", lambda species: species - 1),
        ("geo", "knn/neighbourhoods", "starts", lambda starts: np.r_[starts[:-1], 0]),
        ("geo", "knn/neighbourhoods", "count", lambda count: np.array(5000)),
        ("bird", "calibration", "scale", lambda scale: np.ones(1)),
        ("bird", "calibration", "scale", lambda scale: np.array(np.nan)),
    ],
)
def test_numbers_that_lead_nowhere_are_refused(copy, task, part, name, change):
    path = (folder := copy(task)) / f"{part}.safetensors"
    arrays = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file(arrays | {name: change(arrays[name])}, path)
    seal(folder)
    refused(folder, "do not fit each other|has the shape|are not numbers")


def test_overwriting_replaces_the_old_model_and_nothing_else(copy, songs):
    ((folder := copy("bird")) / "notes.txt").write_text("mine")
    with pytest.raises(LifeclefError, match="already exists"):
        bird.train(songs, folder)
    bird.train(songs, folder, method="mfcc-baseline", overwrite=True)
    names = {path.name for path in folder.iterdir()} - {"suspects.csv"}
    assert names == {"model.json", "notes.txt", *bird.load(folder).card.parts}
