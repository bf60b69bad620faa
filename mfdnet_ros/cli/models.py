"""The commands that make, measure and explain models."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mfdnet_ros import HeadPoseEstimator, InputError
from mfdnet_ros.cli import arguments as shared
from mfdnet_ros.inference.weights_file import SHIPPED_TRAINABLE


def benchmark(
    dataset: shared.Dataset,
    path: shared.DatasetPath,
    protocol: shared.Protocol = 1,
    every: shared.Every = 1,
    model: shared.Model = None,
    weights: shared.Weights = None,
    m2dl_weights: shared.M2dlWeights = None,
    plot: Annotated[Path | None, Option(help="By default DATASET-coverage.png.")] = None,
    robustness: Annotated[bool, Option(help="Also spoil the pictures and the boxes.")] = False,
) -> None:
    """Measure accuracy and calibration on a labelled data set, and print them as JSON."""
    from mfdnet_ros.evaluation.benchmark import run_trials
    from mfdnet_ros.evaluation.plots import calibration_figure, save_figure
    from mfdnet_ros.evaluation.robustness import probe_robustness

    faces = _faces(dataset, path, protocol, testing=True)[::every]
    options = shared.estimator_arguments(model=model, weights=weights, m2dl_weights=m2dl_weights)
    estimator = HeadPoseEstimator(**options)
    trials = run_trials(estimator, faces)
    figures = {"faces": len(faces), "missed": len(faces) - len(trials.truth), **trials.summary()}
    if robustness:
        figures |= probe_robustness(estimator, faces)
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2))
    save_figure(calibration_figure(trials, dataset), plot or Path(f"{dataset}-coverage.png"))


def calibrate(
    weights: Annotated[Path, Argument(help="The model. Its stored calibration is replaced.")],
    dataset: shared.Dataset,
    path: shared.DatasetPath,
    more: Annotated[list[str] | None, Argument(help="More pairs of DATASET PATH.")] = None,
    every: shared.Every = 1,
) -> None:
    """Fit a model's uncertainty to validation faces."""
    from mfdnet_ros.evaluation.benchmark import run_trials
    from mfdnet_ros.evaluation.calibrating import fit_calibration, store_calibration
    from mfdnet_ros.perception.networks.calibration import Calibration

    names, paths = [dataset, *(more or [])[::2]], [path, *map(Path, (more or [])[1::2])]
    if len(names) != len(paths):
        raise InputError(f"The data set {names[-1]} has no path after it.")
    faces = [face for pair in zip(names, paths, strict=True) for face in _faces(*pair, 1, True)]
    estimator = HeadPoseEstimator("mfdnet", weights=weights)
    estimator.network.calibration = Calibration()
    calibration = fit_calibration(run_trials(estimator, faces[::every]))
    store_calibration(calibration, weights)
    print(calibration.to_json())


def prepare(
    dataset: shared.Dataset,
    path: shared.DatasetPath,
    output: Annotated[Path, Option(help="The faces folder to make.")],
    protocol: shared.Protocol = 1,
    every: shared.Every = 1,
    size: Annotated[int, Option(min=64, max=768, help="Pixels a side. 320 suits `paper`.")] = 160,
    model: Annotated[str, Option(help="mfdnet, or m2dl for a tasks folder.")] = "mfdnet",
) -> None:
    """Make a faces folder for `train` from a labelled data set."""
    from mfdnet_ros.training.m2dl.preparing import prepare_tasks
    from mfdnet_ros.training.mfdnet.preparing import prepare_faces

    if model not in ("mfdnet", "m2dl"):
        raise InputError(f"--model is {model!r}, but must be mfdnet or m2dl.")
    faces = _faces(dataset, path, protocol, testing=False)[::every]
    found = prepare_tasks(faces, output) if model == "m2dl" else prepare_faces(faces, output, size)
    print(f"Found {found} of {len(faces)} faces, now in {output}.")


def label(
    fairface: Path,
    pointing04: Path,
    london: Path,
    output: Annotated[Path, Option(help="The faces folder to make.")],
) -> None:
    """Make the faces folder of the shipped weights, model-labelled by MediaPipe's face mesh."""
    from mfdnet_ros.training.labelling.labels import label_meshes
    from mfdnet_ros.training.labelling.meshing import mesh_portraits
    from mfdnet_ros.training.labelling.portraits import find_portraits

    mesh_portraits(find_portraits(fairface, pointing04, london), output)
    label_meshes(output)


def self_label(faces: Path, weights: Path) -> None:
    """In a folder from `label`, let a trained model label what MediaPipe could not."""
    from mfdnet_ros.training.labelling.self_labelling import self_label

    print(f"Added {self_label(faces, weights)} faces.")


def label_heads(
    scenes: Annotated[
        Path, Argument(help="A folder of JPEG photographs, with people and without.")
    ],
    fairface: Path,
    yunet: Annotated[Path, Argument(help="YuNet's ONNX file.")],
    output: Annotated[Path, Option(help="The photographs folder to make.")],
) -> None:
    """Make the head detector's photographs folder, model-labelled by YuNet and DETR."""
    from mfdnet_ros.training.detector.labelling import label_heads

    label_heads(scenes, fairface, yunet, output)


def self_label_heads(photographs: Path, weights: Path) -> None:
    """In a folder from `label-heads`, let a detector add faceless heads and its false alarms."""
    from mfdnet_ros.training.detector.labelling import self_label_heads

    print(
        "There are {} faceless heads and {} false alarms.".format(
            *self_label_heads(photographs, weights)
        )
    )


def render(
    faces: Annotated[Path, Argument(help="The folder from `label`.")],
    output: Annotated[Path, Option(help="The tasks folder to make.")],
    count: Annotated[int, Option(min=1, help="Of depth pictures.")] = 180_000,
    heads: Annotated[int, Option(min=30, help="Of head shapes.")] = 2000,
    jobs: Annotated[int, Option(help="Processes. By default one a core.")] = -1,
) -> None:
    """Make the tasks folder of the shipped M²DL from simulated heads, and their head surface."""
    import numpy as np

    from mfdnet_ros.training.synthesis.anny_heads import anny_population
    from mfdnet_ros.training.synthesis.rendering import render_tasks

    render_tasks(anny_population(heads, np.random.default_rng(0)), faces, count, output, jobs)


def render_people(
    avatars: Annotated[Path, Argument(help="A folder of unpacked VALID avatars.")],
    output: Annotated[Path, Option(help="The renders folder to make.")],
    count: Annotated[int, Option(min=1, help="Of shots, at 180 kB each.")] = 30_000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Draw people from every side, in colour and depth, for training each network."""
    from mfdnet_ros.training.synthesis.avatars.cutting import render_cutouts

    render_cutouts(avatars, output, count, seed)


def cut_tiles(
    photographs: Annotated[Path, Argument(help="The folder from `label-heads`.")],
    pointing04: Path,
    london: Path,
    output: Annotated[Path, Option(help="The tiles folder to make, or to make again.")],
    detector: Annotated[Path | None, Option(help="Whose false alarms to cut.")] = None,
    sift_by: Annotated[Path | None, Option(help="A head.onnx that picks the hard ones.")] = None,
) -> None:
    """Cut real heads, and things that are none, for training the whole-head network."""
    from mfdnet_ros.perception.detection.head_detector import SHIPPED_DETECTOR
    from mfdnet_ros.training.head.tiling import cut_tiles, sift

    cut_tiles(photographs, pointing04, london, detector or SHIPPED_DETECTOR, output)
    if sift_by:
        sift(output, sift_by)


def train(config: Annotated[Path, Argument(help="A YAML file. See docs/training.md.")]) -> None:
    """Train a model, or resume where a run stopped, and export it to ONNX."""
    from mfdnet_ros.training.config import load_config
    from mfdnet_ros.training.loop import train

    print(f"The model is {train(load_config(config))}.")


def explain(
    picture: Path,
    output: Annotated[Path | None, Option(help="By default PICTURE-explained.png.")] = None,
    weights: shared.Weights = None,
) -> None:
    """Draw each face's Fisher marginals on a sphere, and its Grad-CAM."""
    from mfdnet_ros.evaluation.plots import save_figure
    from mfdnet_ros.training.mfdnet.explaining import explanation_figure

    output = output or Path(f"{picture.stem}-explained.png")
    shared.refuse_to_replace(output, [picture])
    save_figure(explanation_figure(picture, weights or SHIPPED_TRAINABLE), output)


def _faces(dataset: str, path: Path, protocol: int, testing: bool) -> list[Any]:
    from mfdnet_ros.recordings.datasets.loaders import load_dataset, split_by_group

    faces = load_dataset(dataset, path)
    return faces if protocol == 1 else split_by_group(faces)[testing]
