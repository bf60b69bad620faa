"""The renderer of whole people, on a puppet whose face is the mean face."""

import gc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

pytest.importorskip("moderngl")
pytest.importorskip("skimage")

from mfdnet_ros import InputError
from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.geometry.rotations import angles_to_rotation, geodesic_deg, rotation_to_angles
from mfdnet_ros.perception.depth.patch import WITH_SHOULDERS_M
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M, LANDMARKS, MeanFace
from mfdnet_ros.training.labelling.face_fit import fit
from mfdnet_ros.training.m2dl.tasks import Examples, load_tasks
from mfdnet_ros.training.mfdnet.faces import Faces, Labels
from mfdnet_ros.training.mfdnet.samples import Sampler
from mfdnet_ros.training.synthesis.avatars import headwear
from mfdnet_ros.training.synthesis.avatars.avatar import Avatar
from mfdnet_ros.training.synthesis.avatars.close_ups import close_up
from mfdnet_ros.training.synthesis.avatars.cutting import render_cutouts
from mfdnet_ros.training.synthesis.avatars.depth_examples import depth_rows
from mfdnet_ros.training.synthesis.avatars.mesh import ARMS, HEAD, joined, paint
from mfdnet_ros.training.synthesis.avatars.postures import placed, posture, random_posture
from mfdnet_ros.training.synthesis.avatars.studio import Figure, Light, Look, Studio
from mfdnet_ros.training.synthesis.avatars.truth import head_truth
from mfdnet_ros.training.synthesis.cutouts import CENTRE_PX, Cutouts, cutout_camera, pasted

from support.puppet import write_puppet

CAMERA = Camera(fx=420.0, fy=400.0, cx=150.0, cy=100.0, width=320, height=240)
FLAT = Light(np.array([0, -1, 0]), np.ones(3), np.ones(3), np.eye(3)[:2], np.zeros((2, 3)), 0.0)
WHITE = paint(np.ones(3))
SKULL_M = np.array([-0.11, 0, 0])


@pytest.fixture(scope="module")
def studio():
    try:
        return Studio()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def puppet_file(tmp_path_factory):
    return write_puppet(tmp_path_factory.mktemp("avatars") / "Puppet_1_Plain.glb")


@pytest.fixture(scope="module")
def puppet(puppet_file):
    return Avatar.load(puppet_file)


def standing(puppet, centre_m, yaw=0.0, neck=(0, 0, 0), worn=()):
    look = Look([puppet.body, *worn], np.full((2, 2, 3), 128, np.uint8), 1.0, (1, 1, 0, -0.1))
    bones = posture(puppet, np.zeros(3), np.array(neck), np.random.default_rng(0))
    return Figure(look, placed(bones, angles_to_rotation([yaw, 0, 0]), np.array(centre_m)))


@pytest.mark.parametrize(("pitch_deg", "size"), [(0, 1), (7, 0.9), (-6, 1.12)])
def test_an_avatar_is_brought_into_the_mean_faces_frame(tmp_path, pitch_deg, size):
    avatar = Avatar.load(write_puppet(tmp_path / "a.glb", pitch_deg, size))
    assert avatar.body.vertices_m[:468] == pytest.approx(MeanFace.load().vertices_m, abs=5e-4)
    turn = Rotation.from_matrix(avatar.upright_from_head).as_rotvec(degrees=True)
    assert turn == pytest.approx((0, pitch_deg, 0), abs=0.2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0, 0.99))
def test_a_file_that_is_cut_short_is_named(puppet_file, share):
    data, path = puppet_file.read_bytes(), puppet_file.with_name("short.glb")
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=r"short\.glb"):
        Avatar.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"LeftHand", b"LeftPaws", "lacks LeftHand"),
        (
            b'"textures": [{"source": 0}]',
            b'"extensionsRequired": ["EXT_meshopt_compression"]',
            "unpack",
        ),
        (b"PNG", b"GNP", "texture"),
    ],
)
def test_a_file_of_another_kind_is_explained(puppet_file, tmp_path, old, new, cause):
    data = bytearray(puppet_file.read_bytes().replace(old, new))
    data[12:16] = (int.from_bytes(data[12:16], "little") + len(new) - len(old)).to_bytes(
        4, "little"
    )
    (tmp_path / "other.glb").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        Avatar.load(tmp_path / "other.glb")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**31))
def test_postures_are_rigid_and_keep_the_joints_together(puppet, seed):
    bones = random_posture(puppet, np.random.default_rng(seed))
    linear = bones[..., :3]
    assert linear @ linear.transpose(0, 2, 1) == pytest.approx(
        np.tile(np.eye(3), (len(bones), 1, 1))
    )
    for bone in (HEAD, *(arm + step for arm in ARMS for step in range(3))):
        joint = np.append(puppet.joints_m[bone], 1)
        assert bones[bone] @ joint == pytest.approx(bones[bone - 1] @ joint)


@pytest.mark.parametrize(
    ("yaw", "neck"), [(0, (0, 0, 0)), (50, (-30, 20, 10)), (-10, (-25, -15, 0))]
)
def test_the_labels_describe_the_picture(studio, puppet, yaw, neck):
    figure = standing(puppet, (0.05, 0.02, 0.9), yaw, neck)
    rgb, depth_m, _ = studio.draw([figure], CAMERA, FLAT)
    truth = head_truth(puppet, figure, CAMERA, depth_m)
    assert rotation_to_angles(truth.camera_from_head) == pytest.approx(
        np.add(neck, (yaw, 0, 0)), abs=0.2
    )

    marks = [LANDMARKS[name] for name in ("sellion", "nose_tip", "left_brow", "right_brow")]
    marks_m = MeanFace.load().vertices_m[marks] @ truth.camera_from_head.T + truth.sellion_m
    columns, rows = np.rint(CAMERA.project(marks_m)).astype(int).T
    assert depth_m[rows, columns] == pytest.approx(marks_m[:, 2], abs=0.004)
    assert rgb[rows, columns].argmax(1).tolist() == [0] * 4

    rows, columns = np.nonzero(rgb[..., :2].max(2) > 128)
    drawn = (columns.min() - 0.5, rows.min() - 0.5, columns.max() + 0.5, rows.max() + 0.5)
    assert truth.box_px == pytest.approx(drawn, abs=1.2)
    assert truth.face_visible > 0.8


def test_people_in_one_scene_have_their_own_ids_and_hide_each_other(studio, puppet):
    places = [((0, 0, 1.0), 180), ((0, 0, 2.0), 0), ((0.5, 0, 1.8), 0)]
    figures = [standing(puppet, *place) for place in places]
    _, depth_m, ids = studio.draw(figures, CAMERA, FLAT)
    columns, rows = CAMERA.project(np.array([place for place, _ in places])).astype(int).T
    assert ids[rows, columns].tolist() == [1, 1, 3]
    assert ((ids > 0) == (depth_m > 0)).all()
    shown = [head_truth(puppet, figure, CAMERA, depth_m).face_visible for figure in figures]
    assert shown == pytest.approx([0, 0, 1], abs=0.1)


@pytest.mark.parametrize(
    ("name", "face_visible", "covers_the_crown"),
    [
        ("short_hair", (0.85, 1), True),
        ("medium_hair", (0.7, 1), True),
        ("long_hair", (0.7, 1), True),
        ("hat", (0.7, 1), True),
        ("hood", (0.7, 1), True),
        ("mask", (0.2, 0.7), False),
    ],
)
def test_headwear_covers_what_it_should(studio, puppet, name, face_visible, covers_the_crown):
    skull = headwear.Skull.around(puppet.body.vertices_m[puppet.body.weights[:, HEAD] > 0])
    for seed in range(4):
        worn = joined(getattr(headwear, name)(skull, WHITE, np.random.default_rng(seed)))
        front, back = (standing(puppet, (0, 0, 1), yaw, worn=[worn]) for yaw in (0, 180))
        depth_m = studio.draw([front], CAMERA, FLAT).depth_m
        low, high = face_visible
        assert low <= head_truth(puppet, front, CAMERA, depth_m).face_visible <= high
        assert (studio.draw([back], CAMERA, FLAT).rgb[68, 150].min() > 128) == covers_the_crown


@pytest.mark.parametrize(("yaw", "is_face"), [(0, True), (-60, True), (100, True), (170, False)])
def test_a_close_up_shows_the_face_where_its_label_says(studio, puppet, yaw, is_face):
    figure = standing(puppet, (0, 0, 0.7), yaw)
    truth = head_truth(puppet, figure, CAMERA, studio.draw([figure], CAMERA, FLAT).depth_m)
    rng = np.random.default_rng(0)
    tries = (close_up(studio, figure, FLAT, truth, False, rng) for _ in range(50))
    portrait, row = next(filter(None, tries))
    labels = Labels(*row)
    assert (labels.weight > 0) == is_face
    rotation, px_per_m = fit(MeanFace.load(), labels.mesh_px[None])
    assert geodesic_deg(rotation[0], labels.rotation) < 1.5
    assert px_per_m[0] == pytest.approx(labels.px_per_m, rel=0.05)
    if is_face:
        rows, columns = np.nonzero((portrait[..., 0] > 200) & (portrait[..., 1:].max(2) < 10))
        nose_side = max if labels.rotation[0, 0] > 0 else min
        assert nose_side(columns) == pytest.approx(nose_side(labels.mesh_px[:, 0]), abs=3)
        assert rows.max() == pytest.approx(labels.mesh_px[:, 1].max(), abs=3)


def test_a_depth_example_shows_the_head_where_its_label_says(studio, puppet):
    figure, rng = standing(puppet, (0.1, -0.05, 0.8), 150), np.random.default_rng(0)
    drawn = studio.draw([figure], CAMERA, FLAT)
    truth = head_truth(puppet, figure, CAMERA, drawn.depth_m)
    rows = [row for _ in range(5) for row in depth_rows(drawn, CAMERA, truth, False, rng)]
    examples = Examples.stacked(rows)
    for picture, rotation, sellion, *_ in zip(
        *vars(examples[examples.is_head]).values(), strict=True
    ):
        x, y, _ = sellion + rotation @ SKULL_M / WITH_SHOULDERS_M
        top, row = np.flatnonzero(picture.any(1))[0], round(24 * y + 23.5)
        assert top == pytest.approx(row - 24 * 0.11 / WITH_SHOULDERS_M, abs=2.5)
        assert np.flatnonzero(picture[row]).mean() == pytest.approx(24 * x + 23.5, abs=2)


def test_cutouts_hold_out_whole_identities_and_frame_the_head(studio, puppet_file, tmp_path):
    for person in range(8):
        for outfit in ("Casual", "Busi"):
            (tmp_path / f"Puppet_{person}_{outfit}.glb").symlink_to(puppet_file)
    render_cutouts(tmp_path, tmp_path / "renders", 32)
    renders = Cutouts.load(tmp_path / "renders")
    labels = renders.labels
    assert labels.held_out.sum() == 4
    assert 0.25 < np.mean(labels.camera_from_head[:, 2, 0] > 0) < 0.75, "About half look away"
    for row, rgba in enumerate(renders.rgba):
        centre_m = labels.sellion_m[row] + labels.camera_from_head[row] @ HEAD_CENTRE_M
        camera = cutout_camera(labels.distance_m[row])
        assert camera.project(centre_m[None])[0] == pytest.approx(CENTRE_PX, abs=0.01)
        assert rgba[60, 80, 3] == 255
        assert (rgba[..., :3] <= rgba[..., 3:]).all(), "Premultiplied"
        assert (pasted(rgba, np.full_like(rgba[..., :3], 77))[rgba[..., 3] == 0] == 77).all()
    assert list(load_tasks(tmp_path / "renders" / "tasks")) == ["any_side"]

    faces = Faces.load(tmp_path / "renders" / "faces")
    mixed, count = faces.joined(faces, share=0.2), len(faces.labels.weight)
    assert mixed.labels.weight[count:].sum() / mixed.labels.weight.sum() == pytest.approx(0.2)
    assert np.array_equal(*(Sampler(mixed).clean(row)[0] for row in (1, count + 1)))
    with pytest.raises(InputError, match="--size"):
        replace(faces, portraits=faces.portraits[:, :8, :8]).joined(faces, 0.2)
    with pytest.raises(InputError, match="already holds"):
        render_cutouts(tmp_path, tmp_path / "renders", 32)


def test_another_studio_may_come_and_go(studio, puppet):
    figures = [standing(puppet, (0, 0, 1.2))]
    first, other = studio.draw(figures, CAMERA, FLAT), Studio()
    other.draw([standing(puppet, (0.1, 0, 2), yaw=90)], CAMERA, FLAT)
    assert np.array_equal(studio.draw(figures, CAMERA, FLAT).depth_m, first.depth_m)
    del other
    gc.collect()
    assert np.array_equal(studio.draw(figures, CAMERA, FLAT).rgb, first.rgb)
