"""TensorRT: real builds with no GPU, our logic on a simulated one, and runs on a real one."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from scipy.spatial.transform import Rotation

from mfdnet_ros import BackendError, HeadPoseEstimator, InputError
from mfdnet_ros.cli.__main__ import main
from mfdnet_ros.cli.checks import findings
from mfdnet_ros.geometry.rotations import geodesic_deg
from mfdnet_ros.inference import building, cuda
from mfdnet_ros.inference import tensorrt as engines
from mfdnet_ros.inference.backend import Backend
from mfdnet_ros.inference.cuda import GpuError
from mfdnet_ros.inference.engine_cache import cache_folder
from mfdnet_ros.inference.engine_graph import (
    portable,
    with_half_convolutions,
    without_matrix_products,
)
from mfdnet_ros.inference.onnx_runtime import OnnxRuntimeSession
from mfdnet_ros.inference.weights_file import SHIPPED_WEIGHTS
from mfdnet_ros.perception import estimator as estimator_module
from mfdnet_ros.perception.networks.mfdnet import MFDNet

from support import parsers, simulated_gpu
from support.command import mfdnet, read_rows, succeeds
from support.scenes import CAMERA, DEMO_BAG, ROOT, pose, render

NAMES = ["detector", "head", "mfdnet", "m2dl.color", "m2dl.depth", "m2dl.any_side"]


@pytest.fixture(scope="module")
def models():
    return HeadPoseEstimator("m2dl", "onnxruntime").models


def named(models, name):
    (found,) = (model for model in models if name in model.name.rpartition("/")[2])
    return found


def float_graph(model):
    return model.unquantised() if model.unquantised else model.graph


def on_cpu(model, graph=None):
    return OnnxRuntimeSession(graph or float_graph(model), model.name, model.outputs)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.fixture
def gpu(monkeypatch):
    return simulated_gpu.plug_in(monkeypatch)


@pytest.mark.parametrize("name", NAMES)
def test_the_rewritten_graphs_are_valid_and_agree_with_the_original(models, name):
    model = named(models, name)
    plain, probe = portable(float_graph(model), model.outputs), model.probe()
    half, reference = with_half_convolutions(plain), on_cpu(model)(probe)
    for graph in (plain, half, without_matrix_products(plain)):
        onnx.checker.check_model(graph, full_check=True)
        engines.check_agreement(model, on_cpu(model, graph)(probe), reference)
    assert half.ByteSize() < plain.ByteSize()
    assert not parsers.complaints(plain, "8.6") + parsers.complaints(half, "10.0")


def test_a_users_network_of_another_build_is_rewritten_too():
    """Bytes transposed before their cast, a resize of opset 18, and a convolution as output."""
    graph = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18]>
        net (uint8[1, H, W, 1] rgb) => (float[1, 1, P, Q] map, float[1, 1, H, W] early) {
            kernel = Constant <value = float[1, 1, 1, 1] {0.01}> ()
            two = Constant <value_ints = [2]> ()
            ones = Constant <value_ints = [1, 1]> ()
            planes = Transpose <perm = [0, 3, 1, 2]> (rgb)
            levels = Cast <to = 1> (planes)
            early = Conv (levels, kernel)
            sides = Shape <start = 2> (early)
            doubled = Mul (sides, two)
            sizes = Concat <axis = 0> (ones, doubled)
            large = Resize <antialias = 0, keep_aspect_ratio_policy = "stretch"> (early, , , sizes)
            map = Conv (large, kernel)
        }""")
    assert len(parsers.complaints(graph, "8.6")) == 4
    picture, outputs = np.arange(15, dtype=np.uint8).reshape(1, 3, 5, 1) * 17, ["map", "early"]
    plain = portable(graph, outputs)
    half = with_half_convolutions(plain)
    assert not parsers.complaints(plain, "8.6") + parsers.complaints(half, "10.0")
    onnx.checker.check_model(half, full_check=True)
    large, early = OnnxRuntimeSession(half, "", outputs)(picture)
    assert early[0, 0] == pytest.approx(picture[0, ..., 0] / 100, rel=0.01)
    assert large[0, 0] == pytest.approx(np.kron(early[0, 0] / 100, np.ones((2, 2))), rel=0.01)


@pytest.mark.parametrize(("precision", "card"), [("fp16", "SM86"), ("fp32", "SM75")])
@pytest.mark.parametrize("name", NAMES)
def test_tensorrt_rtx_really_builds_each_model(models, name, precision, card):
    trt, model = pytest.importorskip("tensorrt_rtx"), named(models, name)
    plan = building.build_apart("tensorrt_rtx", float_graph(model), model, precision, card)
    assert len(plan) > 100_000 > trt.Runtime(trt.Logger()).engine_header_size


def test_a_real_failed_build_gives_the_builders_words(models):
    pytest.importorskip("tensorrt_rtx")
    model = named(models, "m2dl.depth")
    broken = onnx.ModelProto.FromString(model.graph.SerializeToString())
    broken.graph.node[-1].op_type = "Unheard"
    with pytest.raises(GpuError, match=r"(?s)could not build .*m2dl\.depth.*Unheard"):
        building.build_apart("tensorrt_rtx", broken, model, "fp16", "SM75")


@pytest.mark.parametrize("version", ["8.6.2", "10.3.0", "11.4.1"])
@pytest.mark.parametrize("backend", ["tensorrt", "tensorrt-fp32"])
def test_each_release_gets_the_precision_in_its_own_way(gpu, models, version, backend):
    gpu.install(version)
    Backend(backend).open(named(models, "mfdnet"))
    ((network, config),) = gpu.trt.built
    has_halves = any(
        t.data_type == onnx.TensorProto.FLOAT16 for t in network.model.graph.initializer
    )
    half, old = backend == "tensorrt", version.startswith("8")
    assert (has_halves, "FP16" in config, "shared" in config) == (
        half and not old,
        half and old,
        old,
    )
    assert ("TF32" in config) == half
    precisions = {layer.type: layer.precision for layer in network.layers}
    assert (precisions["Conv"], precisions["Exp"]) == (None, "float32" if half and old else None)


@pytest.mark.parametrize("can_capture", [True, False])
def test_any_batch_from_any_thread_gives_its_own_answers(gpu, models, can_capture):
    gpu.cuda.can_capture, model = can_capture, named(models, "m2dl.depth")
    session, rng = Backend("tensorrt-fp32").open(model), np.random.default_rng(0)
    batches = [rng.integers(0, 255, (n, 48, 48), np.uint8) for n in (1, 3, 4, 3, 70, 1, 9) * 2]
    with ThreadPoolExecutor(4) as pool:
        for batch, outputs in zip(batches, pool.map(session, batches), strict=True):
            assert outputs[1] == pytest.approx(on_cpu(model)(batch)[1], abs=1e-3)
    assert bool(gpu.cuda.launches) == can_capture
    del session
    gc.collect()
    assert not gpu.cuda.memory


def test_tensorrt_rtx_builds_for_its_card_and_compiles_only_once_at_the_start(gpu, models):
    real, model = pytest.importorskip("tensorrt_rtx"), models[-1]
    for name in ("Strategy", "ComputeCapability"):
        vars(gpu.trt).update({key: getattr(real, key) for key in dir(real) if key.endswith(name)})
    gpu.cuda.minor = 9
    session = Backend("tensorrt-fp32").open(model)
    batches = [model.probe()[np.arange(n) % 4] for n in (1, 3, 9, 1, 3)]
    for batch in batches:
        engines.check_agreement(model, session(batch), on_cpu(model)(batch))
    ((_, builder),), (runtime,) = gpu.trt.built, gpu.trt.runtime_configs
    assert "SM89" in builder
    assert runtime.cuda_graph_strategy.name == "WHOLE_GRAPH_CAPTURE"
    assert runtime.dynamic_shapes_kernel_specialization_strategy.name == "NONE"
    assert set(vars(runtime)) - {"_trt", "cache"} <= set(dir(real.IRuntimeConfig))
    assert (gpu.trt.contexts, gpu.cuda.launches) == (1, 0)
    for gpu.trt.driver, compilations in ((b"first", 1), (b"newer", 2), (b"newer", 2)):
        Backend("tensorrt-fp32").open(model)
        assert gpu.trt.compilations == compilations


def test_the_stand_ins_have_only_names_that_nvidias_modules_have():
    trt, runtime = map(pytest.importorskip, ("tensorrt_rtx", "cuda.bindings.runtime"))
    for ours, theirs in (
        (simulated_gpu.Cuda, runtime),
        (simulated_gpu.Context, trt.IExecutionContext),
        (simulated_gpu.RuntimeCache, trt.IRuntimeCache),
        (simulated_gpu.RuntimeConfig, trt.IRuntimeConfig),
    ):
        names = {name for name in vars(ours) if not name.startswith(("_", "enqueue"))}
        assert names <= set(dir(theirs))


def test_the_cache_serves_only_the_same_model_release_gpu_and_precision(gpu, models):
    def builds(model=models[-1], backend="tensorrt"):
        before = len(gpu.trt.built)
        Backend(backend).open(model)
        return len(gpu.trt.built) > before

    assert [builds(), builds(), builds(models[-2]), builds(backend="tensorrt-fp32")] == [1, 0, 1, 1]
    gpu.cuda.name = b"Another"
    assert [builds(), builds()] == [1, 0]
    gpu.install("10.4.0")
    assert [builds(), builds()] == [1, 0]
    for damage in (lambda data: data[:-1], lambda data: b"", lambda data: data[:99] + data[100:]):
        for path in cache_folder().iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert [builds(), builds()] == [1, 0]


@pytest.mark.parametrize(
    ("turn_deg", "cause"), [(0.7, r"off by 0\.\d+°"), (np.nan, "not finite"), (0.3, None)]
)
def test_an_engine_that_is_wrong_is_refused_and_not_stored(gpu, models, turn_deg, cause):
    turn = (
        Rotation.from_euler("x", np.nan_to_num(turn_deg), degrees=True).as_matrix() + 0 * turn_deg
    )
    gpu.trt.spoil = lambda name, output: turn @ output if name == "fisher" else output
    if cause:
        with pytest.raises(InputError, match=cause):
            Backend("tensorrt").open(models[-1])
    else:
        Backend("tensorrt").open(models[-1])
    assert len(list(cache_folder().glob("*"))) == (cause is None)


def test_auto_runs_on_the_cpu_until_its_engines_are_built(gpu):
    def rotation():
        return estimator.estimate(*render(pose(20)), CAMERA)[0].rotation

    estimator = HeadPoseEstimator()
    assert "mfdnet engines" in estimator.backend.description
    gpu.trt.may_build.clear()
    builder = estimator.backend.build_in_background()
    before = rotation()
    assert estimator.backend.description.startswith("ONNX Runtime")
    assert gpu.cuda.launches == 0
    gpu.trt.may_build.set()
    builder.join()
    launches = gpu.cuda.launches
    assert geodesic_deg(rotation(), before) < 0.7
    assert gpu.cuda.launches > launches
    for each in (estimator, HeadPoseEstimator()):
        assert each.backend.description == "TensorRT 10.3.0, FP16, on Simulated (compute 8.7)"


def test_auto_stays_on_the_cpu_and_says_why_if_an_engine_is_refused(gpu, models):
    gpu.trt.spoil = lambda name, output: output * np.nan
    backend = Backend()
    session = backend.open(models[-1])
    backend.build_in_background().join()
    assert "is refused" in backend.description
    assert np.isfinite(session(models[-1].probe())[0]).all()


def test_a_named_backend_never_falls_back(gpu, tmp_path):
    (tmp_path / "alone.int8.onnx").write_bytes(SHIPPED_WEIGHTS.read_bytes())
    with pytest.raises(InputError, match="needs the float model"):
        MFDNet(tmp_path / "alone.int8.onnx", Backend("tensorrt"))
    gpu.install("8.5.2")
    assert "too old" in Backend().description
    with pytest.raises(InputError, match=r"cannot start\. TensorRT 8\.5\.2 is too old"):
        Backend("tensorrt")


@pytest.mark.parametrize("backend", ["auto", "tensorrt"])
def test_a_gpu_that_fails_in_mid_run_loses_no_frame_in_silence(
    gpu, backend, tmp_path, monkeypatch, capsys, caplog
):
    output = tmp_path / "poses.csv"
    HeadPoseEstimator(backend="tensorrt")
    gpu.cuda.runs_until_failure = 20
    arguments = ["mfdnet", "run", str(DEMO_BAG), "--output", str(output), "--backend", backend]
    monkeypatch.setattr(sys, "argv", arguments)
    with pytest.raises(SystemExit) as ending:
        main()
    if backend == "auto":
        assert not ending.value.code
        assert len(read_rows(output)) == 60
        assert caplog.text.count("now run on the CPU") == 1
        assert "the GPU failed (cudaStreamSynchronize gave" in capsys.readouterr().out
    else:
        assert "The GPU failed" in ending.value.code
        assert isinstance(ending.value.__context__, BackendError)
        assert not output.exists()


def test_the_node_ends_if_its_named_backend_fails(rig):
    script = f"""import sys, pytest
sys.path.append({str(ROOT / "test")!r})
from mfdnet_ros.ros.main import main
from support.simulated_gpu import plug_in
plug_in(pytest.MonkeyPatch()).cuda.runs_until_failure = 20
main()"""
    values = ("backend:=tensorrt", "camera_namespace:=camera", "color_topic:=rgb", "model:=mfdnet")
    arguments = [word for value in (*values, "depth_topic:=depth") for word in ("-p", value)]
    namespace = f"__ns:={rig.namespace}"
    node = rig.run(sys.executable, "-c", script, "--ros-args", "-r", namespace, *arguments)
    rig.until(lambda: node.poll() is not None, rig.showing())
    assert (node.returncode, "The GPU failed while it ran" in rig.log) == (1, True)


def test_a_machine_with_no_gpu_hears_nothing_of_tensorrt(monkeypatch):
    monkeypatch.setattr(cuda, "has_driver", lambda: False)
    assert Backend().description.endswith("(CPU)")


def test_onnx_runtime_stores_nothing_for_its_telemetry(tmp_path):
    kept = {name: os.environ[name] for name in os.environ if not name.startswith(("ORT_", "CI"))}
    script = """from mfdnet_ros.inference import onnx_runtime, weights_file as file
onnx_runtime.OnnxRuntimeSession(file.read_weights(file.SHIPPED_WEIGHTS), "", [])"""
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME"), str(tmp_path))
    subprocess.run([sys.executable, "-c", script], env=kept | places, check=True)
    assert not list(tmp_path.iterdir())


def test_doctor_gives_a_remedy_and_engines_a_reason(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    said = succeeds("doctor")
    assert "ONNX Runtime" in said
    assert ("TensorRT" in said) == cuda.has_driver()
    assert "cannot start" in mfdnet("engines").stderr
    monkeypatch.setattr(estimator_module, "SHIPPED_WEIGHTS", tmp_path / "lost.onnx")
    (fault,) = (finding for finding in findings() if finding.level == "fault")
    assert "lost.onnx do not exist" in fault.text


@pytest.fixture
def real_gpu():
    try:
        return Backend("tensorrt")
    except InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("name", NAMES[1:])
def test_on_a_real_gpu_any_batch_agrees_with_onnx_runtime(real_gpu, models, name):
    model = named(models, name)
    session = real_gpu.open(model)
    batches = [model.probe()[np.arange(n) % 4] for n in (1, 3, 8, 70) * 2]
    with ThreadPoolExecutor(4) as pool:
        for batch, outputs in zip(batches, pool.map(session, batches), strict=True):
            engines.check_agreement(model, outputs, on_cpu(model)(batch))


def test_on_a_real_gpu_the_estimator_gives_the_cpus_poses(real_gpu):
    frame = (*render(pose(20, x=-0.2), pose(-30, 10, x=0.2, z=1.1)), CAMERA)
    ours, theirs = (
        HeadPoseEstimator(backend=b).estimate(*frame) for b in ("tensorrt", "onnxruntime")
    )
    for head, other in zip(ours, theirs, strict=True):
        assert geodesic_deg(head.rotation, other.rotation) < 0.7
