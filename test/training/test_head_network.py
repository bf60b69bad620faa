"""The whole-head network: its tiles, its targets, and a short run."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

pytest.importorskip("torch")
pytest.importorskip("timm")

import torch

from mfdnet_ros import InputError
from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.rotations import angles_to_rotation, geodesic_deg, ray_to_rotation
from mfdnet_ros.inference.model import model_metadata
from mfdnet_ros.inference.onnx_runtime import OnnxRuntimeSession
from mfdnet_ros.inference.weights_file import SHIPPED_TRAINABLE, read_weights, unquantised
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.networks.calibration import Calibration
from mfdnet_ros.perception.networks.mfdnet import MFDNet
from mfdnet_ros.perception.networks.whole_head import OUTPUTS
from mfdnet_ros.training.config import load_config
from mfdnet_ros.training.detector.photographs import Oval, Photograph
from mfdnet_ros.training.head import tiles, tiling
from mfdnet_ros.training.head.network import HeadNetwork, head_loss
from mfdnet_ros.training.head.recipe import HeadRecipe
from mfdnet_ros.training.head.samples import Sampler, View, face_shows
from mfdnet_ros.training.loop import train
from mfdnet_ros.training.synthesis import cutouts

from support.command import read_rows
from support.datasets import save
from support.scenes import CAMERA, pose, render

SEEDS = st.integers(0, 2**31)


def ball(rotation, shape, centre_px, px_per_m):
    """A head 0.24 m across, whose red, green and blue grow along its x, |y| and z."""
    x, y = (np.mgrid[: shape[0], : shape[1]][::-1].T - centre_px).T / (0.12 * px_per_m)
    inside = x * x + y * y < 1
    ways = np.dstack([x, y, -np.sqrt(np.maximum(1 - x * x - y * y, 0))]) @ rotation
    ways[..., 1] = 2 * np.abs(ways[..., 1]) - 1
    return (np.dstack([127 + 127 * ways, np.full(shape, 255)]) * inside[..., None]).astype(np.uint8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, count = tmp_path_factory.mktemp("data"), 120
    rng = np.random.default_rng(0)
    rotations = angles_to_rotation(rng.uniform(-1, 1, (count, 3)) * (180, 30, 10))
    shape = (cutouts.HEIGHT, cutouts.WIDTH)
    np.save(
        folder / "cutouts.npy",
        [ball(r, shape, cutouts.CENTRE_PX, cutouts.PX_PER_M) for r in rotations],
    )
    box_px = np.tile(cutouts.CENTRE_PX, (count, 2)) + 0.12 * cutouts.PX_PER_M * np.array(
        [-1, -1, 1, 1]
    )
    ones, held_out = np.ones(count), np.arange(count) % 4 == 0
    labels = cutouts.CutoutLabels(rotations, np.zeros((count, 3)), box_px, ones, ones, held_out)
    np.savez(folder / "labels.npz", **vars(labels))
    for kind in tiles.KINDS:
        tiles.write_tiles([], folder, kind)
    wall, unknown = np.full((tiles.SIZE, tiles.SIZE, 4), (40, 40, 40, 255)), np.full((3, 3), np.nan)
    tiles.write_tiles([(wall, unknown, apart) for apart in (False, True)], folder, "scenery")
    return folder


@settings(max_examples=60, deadline=None, derandomize=True)
@given(SEEDS)
def test_a_views_targets_describe_its_pixels(seed):
    view, rotation = (
        View.random(64, np.random.default_rng(seed)),
        Rotation.random(random_state=seed),
    )
    original = ball(rotation.as_matrix(), (128, 128), (60, 70), 200)
    shown = view.warp(original, (60, 70), 200)
    place = view.place(np.array([-0.12, -0.12, 0.12, 0.12]))
    centre_px, px_per_m = (place[:2] + 1) * 32 - 0.5, np.exp(place[2]) * 32
    expected = ball(view.turned(rotation.as_matrix()), (64, 64), centre_px, px_per_m)
    both = (shown[..., 3] == 255) & (expected[..., 3] == 255)
    assert np.abs(shown[both] - expected[both].astype(int)).mean() < 1
    left, top, width, height = cv2.boundingRect(shown[..., 3] // 128)
    box = np.array([left, top, left + width, top + height]) / 32 - 1
    assert place[3:].clip(-1, 1) == pytest.approx(box, abs=0.04)


def test_a_face_shows_just_past_profile_at_any_roll():
    angles = [(0, 0, 170), (75, 0, 0), (0, -55, 0), (-110, 0, 0), (180, 0, 0), (0, 85, 0)]
    assert face_shows(angles_to_rotation(np.array(angles))).tolist() == [1, 1, 1, 0, 0, 0]


def test_a_real_faces_tile_is_centred_on_the_head_and_clear_past_the_edge(tmp_path):
    truth = pose(35, 10, 15, y=-0.35)
    save(tmp_path / "scene.png", render(truth)[0])
    centre_m = truth.apply(HEAD_CENTRE_M)
    (x, y), height = CAMERA.project(centre_m[None])[0], 0.25 * CAMERA.fx / centre_m[2]
    head = Oval(x + 6, y - 5, 0.8 * height, 1.1 * height, turn=0.5)
    scene = Photograph(file=tmp_path / "scene.png", held_out=False, heads=[head])
    boxes = np.array([[x - 30, y - 30, 60, 70], [20, 400, 40, 50]])
    tiling.cut_scenes(MFDNet(SHIPPED_TRAINABLE), lambda *_: (boxes, None), [scene], tmp_path)

    faces = tiles.Tiles.load(tmp_path, "faces")
    relative = ray_to_rotation(truth.translation_m).T @ truth.rotation
    assert geodesic_deg(faces.labels.rotation[0], relative) < 10
    exact = tiling.around(tiling.Frame(render(truth)[0], None, None), Oval(x, y, 1, height))
    greys = (np.float32(tile[..., 0]) for tile in (faces.rgba[0], exact))
    assert cv2.phaseCorrelate(*greys)[0] == pytest.approx((0, 0), abs=0.02 * tiles.PX_PER_M)
    assert (faces.rgba[0, 0, 64, 3], faces.rgba[0, -1, 64, 3]) == (0, 255)
    assert len(tiles.Tiles.load(tmp_path, "false_alarms").rgba) == 2, "One box, at two sizes"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(SEEDS)
def test_scenery_keeps_away_from_whatever_may_be_a_head(seed):
    heads = [Oval(100, 80, 40, 50), Oval(300, 90, 30, 36)]
    scene = Photograph(
        file="", held_out=False, heads=heads[:1], unsure=heads[1:], bodies=[(400, 100, 60, 200)]
    )
    places = tiling.scenery(scene, (360, 480), 40, np.random.default_rng(seed))
    assert places
    for place in places:
        for x, y in ((100, 80), (300, 90), (430, 120)):
            assert np.hypot(place.x - x, place.y - y) > 15 + 0.45 * place.height


def test_an_unknown_target_teaches_nothing():
    network = HeadNetwork(32)
    unknown = [np.ones(2), np.full(2, np.nan), np.full((2, 3, 3), np.nan), np.full((2, 7), np.nan)]
    prediction = network(torch.randint(255, (2, 32, 32, 3)))
    head_loss(prediction, [torch.tensor(v).float() for v in (*unknown, np.ones(2))]).backward()
    assert not network.pose_head.weight.grad.any()
    assert network.place_head.bias.grad.ne(0).tolist() == [False] * 7 + [True, False]


def test_a_run_learns_heads_from_every_side_and_can_be_continued(data, tmp_path):
    config = tmp_path / "run.yaml"
    keys = f"preset: head\nrenders: {data}\ntiles: {data}\nsize: 32\nbatch: 32\nworkers: 0\n"
    config.write_text(f"{keys}output: run\nstart_from: mfdnet\nepochs: 0.24\nvalidation_crops: 60")
    floats = train(load_config(config))
    assert float(read_rows(tmp_path / "run" / "curves.csv")[-1]["renders_error_deg"]) < 45

    int8 = floats.with_suffix(".int8.onnx")
    model = read_weights(int8)
    assert unquantised(model, int8) == read_weights(floats)
    assert model_metadata(model)["task"] == "head"
    assert Calibration.from_json(model_metadata(model)["calibration"]) != Calibration()
    sampler = Sampler(data, data, 32, held_out=True)
    crops, is_head, _, rotation, place, _ = sampler.batch(100, np.random.default_rng(1))
    belief, centre, _, _, head, _ = OnnxRuntimeSession(model, "", OUTPUTS)(crops)
    assert np.mean((head > 0.5) == is_head) > 0.9
    heads = is_head == 1
    assert np.median(geodesic_deg(fisher.mode(belief[heads]), rotation[heads])) < 35
    assert np.abs(centre - place[:, :2])[heads].mean() < 0.8 * np.abs(place[heads, :2]).mean()

    config.write_text(f"{keys}output: next\nvalidation_crops: 8\nstart_from: {floats}")
    network = HeadRecipe(load_config(config)).network.eval()
    again = network(torch.from_numpy(crops)).head_logit.sigmoid().detach().numpy()
    assert again == pytest.approx(
        OnnxRuntimeSession(read_weights(floats), "", ["head"])(crops)[0], abs=1e-3
    )
    for wrong in (int8, SHIPPED_TRAINABLE):
        config.write_text(f"{keys}output: next\nstart_from: {wrong}")
        with pytest.raises(InputError, match=r"not the head\.onnx"):
            train(load_config(config))


def test_a_missing_folder_names_the_command_that_makes_it(data, tmp_path):
    for renders, tiles_folder, command in (
        (tmp_path, data, "render-people"),
        (data, tmp_path, "cut-tiles"),
    ):
        with pytest.raises(InputError, match=command):
            Sampler(renders, tiles_folder, 64, held_out=False)
