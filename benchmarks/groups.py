"""Disagreement with the teacher on FairFace's validation split, by its groups, as a table.

python benchmarks/groups.py FACES_FOLDER FAIRFACE_FOLDER
"""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from mfdnet_ros import HeadPoseEstimator
from mfdnet_ros.evaluation.benchmark import labelled_head
from mfdnet_ros.geometry.rotations import geodesic_deg
from mfdnet_ros.training.mfdnet.faces import Faces


def main(folder: Path, fairface: Path) -> None:
    """Faces without a trusted label count towards `found`, but not towards the error."""
    faces, estimator = Faces.load(folder), HeadPoseEstimator()
    with (fairface / "fairface_label_val.csv").open(newline="") as file:
        people = {row["file"]: row for row in csv.DictReader(file)}
    names = np.load(folder / "meshes.npz")["name"]
    results = defaultdict(list)
    for row in np.flatnonzero(faces.labels.held_out).tolist():
        head = labelled_head(estimator.estimate(faces.portraits[row]), None)
        trusted = bool(faces.labels.weight[row])
        error = (
            geodesic_deg(head.rotation, faces.labels.rotation[row]) if head and trusted else np.nan
        )
        for kind in ("race", "gender", "age"):
            results[kind, people[names[row]][kind]].append((head is not None, trusted, error))
    print("| Group | Faces | Found | Trusted by the teacher | Geodesic |\n|---|---|---|---|---|")
    for (kind, group), rows in sorted(results.items()):
        found, labelled, mean_deg = np.nanmean(np.array(rows, float), axis=0)
        print(f"| {kind}: {group} | {len(rows)} | {found:.1%} | {labelled:.0%} | {mean_deg:.2f}° |")


if __name__ == "__main__":
    typer.run(main)
