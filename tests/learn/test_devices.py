"""Choosing a device. Made-up GPUs show the choices; only the last tests need a real one."""

import ctypes
import logging
import pickle
import shutil
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import filelock
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper

from lifeclef import bird, geo, plant
from lifeclef.common.errors import LifeclefError
from lifeclef.learn import devices, gpus
from lifeclef.learn.float_network import in_floats
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.workers import map_threads

GEO_MODEL = Path(__file__).parents[1] / "geo/stored/format-1"
TWO_GPUS = [gpus.Gpu(0, "Small", 4 * 10**9, "a"), gpus.Gpu(1, "Large", 80 * 10**9, "b")]
WEIGHTS = np.random.default_rng(0).normal(size=(2, 64, 64)).astype(np.float32) / 8
INPUT = np.random.default_rng(1).normal(size=(1, 64)).astype(np.float32)
needs_gpu = pytest.mark.skipif(not gpus.find_gpus(), reason="there is no GPU")


@pytest.fixture(scope="module")
def int8(tmp_path_factory):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    steps = [("MatMul", "xa", "h"), ("Tanh", "h", "t"), ("MatMul", "tb", "y")]
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 64])] for name in "xy")
    weights = list(map(numpy_helper.from_array, WEIGHTS, "ab"))
    graph = helper.make_graph([helper.make_node(*step) for step in steps], "g", x, y, weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    path = tmp_path_factory.mktemp("int8") / "network.onnx"
    quantize_dynamic(model, path, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
    return path


@pytest.fixture
def machine(monkeypatch, tmp_path, caplog):
    """Set a machine's GPUs and its ONNX Runtime: plain, gpu, or broken. It computes on the CPU."""
    real_session, asked = onnxruntime.InferenceSession, []
    caplog.set_level(logging.INFO, "lifeclef")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(gpus, "_held", [])
    remembered = gpus.onnx_has_cuda, gpus.onnx_fault, gpus.take_seat

    def set_up(present, runtime="plain"):
        def session(network, options=None, providers=(), **more):
            opened = real_session(network, options, ["CPUExecutionProvider"], **more)
            asked.append(providers[0])
            if runtime == "gpu" and providers[0][0] == gpus.CUDA:
                opened.get_providers = lambda: [gpus.CUDA]
            return opened

        offered = ["CPUExecutionProvider", *[gpus.CUDA] * (runtime != "plain")]
        monkeypatch.setattr(gpus, "find_gpus", lambda: present)
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
        monkeypatch.setattr(onnxruntime, "InferenceSession", session)
        for function in remembered:
            function.cache_clear()
        return asked

    yield set_up
    for function in remembered:
        function.cache_clear()


def made_for(device, path, **options):
    with devices.using(device, **options):
        return OnnxNetwork(path)


@pytest.mark.parametrize("name", ["gpu", "mps", "cuda:", "cuda:-1", ""])
def test_a_name_that_is_no_device_is_refused(name):
    with pytest.raises(LifeclefError, match="choose auto, cpu, cuda or cuda:N"):
        geo.load(GEO_MODEL, device=name)


@pytest.mark.parametrize("task", [bird, geo, plant])
def test_a_gpu_that_is_not_there_is_refused_before_any_work(machine, task):
    machine([])
    with pytest.raises(LifeclefError, match="this machine has none"):
        task.train("no such data", device="cuda")
    machine(TWO_GPUS)
    with pytest.raises(LifeclefError, match="has 2 GPUs, numbered from 0"):
        task.train("no such data", device="cuda:2")


def test_the_driver_is_asked_for_each_gpu(monkeypatch):
    def put(value):
        return lambda place, *_: setattr(getattr(place, "contents", place), "value", value)

    driver = SimpleNamespace(
        cuInit=lambda flags: 0,
        cuDeviceGetCount=put(1),
        cuDeviceGet=put(0),
        cuDeviceGetName=put(b"Made up"),
        cuDeviceTotalMem_v2=put(6 * 2**30),
        cuDeviceGetPCIBusId=put(b"0000:01:00.0"),
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
    assert gpus.find_gpus.__wrapped__() == [gpus.Gpu(0, "Made up", 6 * 2**30, "0000-01-00.0")]
    driver.cuInit = lambda flags: 100  # no device
    assert gpus.find_gpus.__wrapped__() == []


@pytest.mark.parametrize(("runtime", "why"), [("plain", "onnxruntime-gpu"), ("broken", "cuDNN")])
def test_a_gpu_that_cannot_be_used_is_an_error_if_asked_for_and_else_a_warning(
    machine, int8, caplog, runtime, why
):
    asked = machine(TWO_GPUS, runtime)
    with pytest.raises(devices.DeviceError, match=why):
        geo.load(GEO_MODEL, device="cuda")
    for network in made_for("auto", int8), made_for("cuda", int8, is_training=True):
        network.run(INPUT)
        assert asked[-1] == "CPUExecutionProvider"
    assert caplog.text.count(why) == 2


def test_torch_without_cuda_is_an_error_if_a_gpu_was_asked_for(machine, monkeypatch, caplog):
    machine(TWO_GPUS)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert devices.Choice("auto").for_torch == "cpu"
    assert "torch cannot use it" in caplog.text
    with pytest.raises(devices.DeviceError, match="torch cannot use it"):
        assert devices.Choice("cuda").for_torch
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", lambda *_, device: np.ones(1))
    chosen = [devices.Choice(name).for_torch for name in ("auto", "cuda", "cuda:1", "cpu")]
    assert chosen == ["cuda:0", "cuda:0", "cuda:1", "cpu"]


def test_a_gpu_that_torch_sees_and_cannot_compute_on_is_not_used(machine, monkeypatch, caplog):
    def too_old(*_, device):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with...")

    machine(TWO_GPUS)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", too_old)
    assert devices.Choice("auto").for_torch == "cpu"
    assert "(CUDA error: no kernel image is available)" in caplog.text
    with pytest.raises(devices.DeviceError, match="no kernel image"):
        assert devices.Choice("cuda").for_torch


def test_a_gpu_that_fills_up_in_training_is_an_error_with_a_way_out(machine, monkeypatch):
    import torch

    def fail(error):
        with devices.using("auto", is_training=True):
            assert devices.chosen().for_torch == "cuda:0"
            raise error

    machine(TWO_GPUS)
    monkeypatch.setattr(gpus, "torch_fault", lambda gpu: "")
    with pytest.raises(devices.DeviceError, match=r"out of memory.*--device cpu"):
        fail(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"))
    with pytest.raises(RuntimeError, match="another fault"):
        fail(RuntimeError("another fault"))


def test_torchrun_with_more_processes_than_gpus_says_so(machine, monkeypatch):
    from lifeclef.learn.networks import team

    machine(TWO_GPUS)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(devices.DeviceError, match=r"has 2 GPUs.*--nproc-per-node 2"):
        team.join("auto")


def test_the_threads_of_one_process_take_one_seat(machine, int8, monkeypatch):
    def slowly(lock, **options):
        time.sleep(0.02)
        return acquire(lock, **options)

    machine(TWO_GPUS, "gpu")
    acquire = filelock.FileLock.acquire
    monkeypatch.setattr(filelock.FileLock, "acquire", slowly)
    network = made_for("auto", int8)
    # As in Python 3.12 and later, whose cached_property has no lock.
    list(map_threads([partial(OnnxNetwork._session.func, network)] * 4, 4))
    assert len(gpus._held) == 1


def test_a_method_without_a_network_says_that_it_uses_no_gpu(machine, bird_model, caplog):
    machine(TWO_GPUS, "gpu")
    bird.load(bird_model, device="cuda")
    assert "no network that can use a GPU" in caplog.text


def test_folds_that_run_side_by_side_keep_the_device():
    with devices.using("cpu"):
        assert list(map_threads([lambda: devices.chosen().name] * 2, 2)) == ["cpu", "cpu"]
    assert devices.chosen().name == "auto"


def test_a_network_finds_its_device_on_the_machine_that_it_is_sent_to(machine, int8):
    machine([])
    here = made_for("auto", int8), made_for("cpu", int8)
    here[0].run(INPUT)
    asked = machine(TWO_GPUS, "gpu")
    for network in pickle.loads(pickle.dumps(here)):
        network.run(INPUT)
    assert [asked[-2][0], asked[-1]] == [gpus.CUDA, "CPUExecutionProvider"]
    on_second = made_for("cuda:1", int8)
    on_second.run(INPUT)
    assert asked[-1][1]["device_id"] == 1
    machine([])
    with pytest.raises(devices.DeviceError, match="this machine has none"):
        pickle.loads(pickle.dumps(on_second)).run(INPUT)


def test_workers_spread_over_the_gpus_and_the_rest_answer_the_same_on_the_cpu(machine, int8):
    asked, answers = machine(TWO_GPUS, "gpu"), []
    network = pickle.dumps(made_for("auto", int8))
    for _ in range(12):
        gpus.take_seat.cache_clear()  # as in a new process
        answers.append(pickle.loads(network)(INPUT))
    places = [one[1]["device_id"] if one[0] == gpus.CUDA else None for one in asked[-12:]]
    assert places == [0, 1, 0, 1, 1, 1, 1, 1, 1, 1, None, None]
    assert all((answer == answers[0]).all() for answer in answers)
    filelock.FileLock.release(gpus._held[0])  # as when its process ends
    gpus.take_seat.cache_clear()
    assert gpus.take_seat(tuple(TWO_GPUS)) == TWO_GPUS[0]


def test_a_failure_on_a_gpu_is_not_blamed_on_the_file(machine, int8):
    machine(TWO_GPUS, "gpu")
    with pytest.raises(devices.DeviceError, match="The GPU failed"):
        made_for("cuda", int8).run(INPUT[:, :3])


def test_an_int8_network_goes_to_a_gpu_in_floats(int8):
    assert "MatMulInteger" in {node.op_type for node in onnx.load(int8).graph.node}
    floats = in_floats(int8)
    kinds = [node.op_type for node in onnx.load_from_string(floats).graph.node]
    assert kinds == ["MatMul", "Tanh", "MatMul"]
    (answer,) = onnxruntime.InferenceSession(floats).run(None, {"x": INPUT})
    assert answer == pytest.approx(np.tanh(INPUT @ WEIGHTS[0]) @ WEIGHTS[1], abs=0.04)


def test_copies_of_a_network_share_a_key_in_the_cache(int8, tmp_path):
    copy = Path(shutil.copy(int8, tmp_path))
    other = OnnxNetwork(GEO_MODEL / "cnn/patches.onnx")
    assert repr(OnnxNetwork(int8)) == repr(made_for("cpu", copy)) != repr(other)


@needs_gpu
def test_a_network_answers_on_a_gpu_as_on_a_cpu(int8):
    if not gpus.onnx_has_cuda():
        pytest.skip("onnxruntime-gpu is not installed")
    on_gpu = made_for("cuda", int8)
    assert on_gpu(INPUT) == pytest.approx(made_for("cpu", int8)(INPUT), abs=0.04)
    assert gpus.CUDA in on_gpu._session.get_providers()


@needs_gpu
@pytest.mark.parametrize("task", [bird, plant])
def test_a_model_trained_on_a_gpu_opens_on_a_cpu(task, tmp_path):
    from importlib import import_module

    from tiny_networks import offline

    import_module(f"{task.__name__}.synthetic").write_species_folders(tmp_path / "data", each=6)
    method = offline(task.TASK.methods["cnn"], tmp_path, steps=20)
    trained = task.train(tmp_path / "data", tmp_path / "model", method=method, device="cuda")
    on_cpu = task.load(tmp_path / "model", device="cpu").predict(tmp_path / "data", top=1)
    pd.testing.assert_frame_equal(on_cpu, trained.predict(tmp_path / "data", top=1), atol=1e-3)
