"""Dressing an avatar at random: its expression, build, hair, clothes and what it wears."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.synthesis.avatars import headwear
from mfdnet_ros.training.synthesis.avatars.avatar import Avatar
from mfdnet_ros.training.synthesis.avatars.mesh import HANDS, HEAD, Mesh, joined, paint, ramp
from mfdnet_ros.training.synthesis.avatars.studio import Look

_HAIR_COLOURS = (
    (0.34, (0.09, 0.08, 0.08)),
    (0.25, (0.21, 0.15, 0.11)),
    (0.14, (0.38, 0.27, 0.18)),
    (0.12, (0.68, 0.55, 0.37)),
    (0.04, (0.50, 0.24, 0.13)),
    (0.07, (0.48, 0.46, 0.44)),
    (0.04, (0.80, 0.78, 0.74)),
)
"""Shares and RGB."""
_HAIRCUTS = {
    "short": headwear.short_hair,
    "medium": headwear.medium_hair,
    "long": headwear.long_hair,
}


def random_look(
    avatar: Avatar, wigs: Sequence[Mesh], pattern: Array, rng: np.random.Generator
) -> Look:
    """`wigs` are other avatars' to borrow, and `pattern` is a picture to print on the clothes."""
    colour = np.array(_HAIR_COLOURS[rng.choice(7, p=[share for share, _ in _HAIR_COLOURS])][1])
    colour = _cloth_colour(rng) if rng.random() < 0.02 else colour * np.exp(rng.normal(0, 0.15))
    hair = paint(colour, strands=rng.uniform(0.4, 1))
    body = _made_up(avatar, hair, rng)
    on_head_m = body.vertices_m[body.weights[:, HEAD] > 0.5]
    skull = headwear.Skull.around(on_head_m)

    # An avatar that comes with a wig is bald without it. The others' hair is part of the body.
    shares = (0.16, 0.24, 0.18, 0.22, 0.2) if avatar.wig else (0.4, 0.07, 0.16, 0.27, 0.1)
    style = str(rng.choice(["own", "wig", *_HAIRCUTS], p=shares))
    cover = rng.choice(["none", "hat", "hood", "headset"], p=[0.76, 0.14, 0.05, 0.05])
    meshes, worn = [body], []
    if cover == "hood":
        worn += headwear.hood(skull, _cloth(rng), rng)
    elif style == "wig" and wigs:
        wig = wigs[int(rng.integers(len(wigs)))]
        coat = paint(colour, strands=1, cover=float(rng.choice([0, rng.uniform(0.5, 1)])))
        meshes.append(replace(wig, paint=np.broadcast_to(coat, wig.paint.shape)))
    elif style in _HAIRCUTS:
        worn += _HAIRCUTS[style](skull, hair, rng)
    if cover in ("hat", "headset"):
        hair_m = [mesh.vertices_m[mesh.paint[:, -1] < 0.5] for mesh in meshes[1:] + worn[:1]]
        outer = headwear.Skull.around(np.vstack([on_head_m, *hair_m]))
        worn += (headwear.hat if cover == "hat" else headwear.headset)(outer, _cloth(rng), rng)
    if rng.random() < 0.2:
        dark = paint(rng.uniform(0, 0.15, 3)) if rng.random() < 0.3 else None
        worn += headwear.glasses(paint(_cloth_colour(rng) * rng.random()), dark, rng)
    if rng.random() < 0.06:
        pale = paint(rng.uniform((0.55, 0.75, 0.85), 0.95))
        worn += headwear.mask(skull, pale if rng.random() < 0.6 else _cloth(rng), rng)
    if rng.random() < 0.18:
        worn += headwear.scarf(_cloth(rng), rng)

    build = rng.normal(1, (0.04, 0.05, 0.04, 0.08))
    meshes = [_reshaped(mesh, build) for mesh in meshes + ([joined(worn)] if worn else [])]
    curl = rng.choice([0.02, 0.08, 0.4], p=[0.5, 0.3, 0.2]) * rng.uniform(0.5, 1.5)
    combing = (float(rng.integers(1, 4)), 0.15 + 6 * curl, curl, rng.uniform(-0.16, -0.04))
    return Look(meshes, pattern, float(np.exp(rng.normal(0.7, 0.7))), combing)


def _made_up(avatar: Avatar, hair: Array, rng: np.random.Generator) -> Mesh:
    """The body with an expression, and with its hair, beard and clothes dyed."""
    body, skin = avatar.body, avatar.skin_colour
    vertices_m, coats = body.vertices_m.copy(), body.paint.copy()
    if len(avatar.expressions_m):
        some = avatar.expressions_m[rng.integers(len(avatar.expressions_m), size=4)]
        vertices_m[avatar.moving_rows] += np.tensordot(rng.uniform(0, 0.7, 4), some, 1)
    x, y, z = vertices_m.T
    on_head = body.weights[:, HEAD] > 0.3
    unlike_skin = ramp(np.linalg.norm(avatar.colours - skin, axis=1) / skin.sum(), 0.1, 0.2)

    def dye(coat: Array, amount: Array) -> None:
        rows = amount > 0
        coats[rows] = coat
        coats[rows, 3] *= amount[rows]

    if rng.random() < 0.8:
        clothed = ~on_head & (body.weights[:, HANDS].sum(1) < 0.5)
        covered = np.maximum(unlike_skin, (z < -0.24) | (np.abs(y) > 0.09)) * clothed
        dye(_cloth(rng), covered * rng.uniform(0.75, 1))
        if rng.random() < 0.35:  # Bare arms, or bare shoulders too.
            dye(paint(skin), clothed * (np.abs(y) > rng.uniform(0.08, 0.4)) * (z > -0.33))
    if rng.random() < 0.6:
        height_m = headwear.above_hairline_m(vertices_m, 0.055, rng.uniform(-0.12, -0.05))
        scalp = ramp(height_m, -0.005, 0.01) * on_head
        if avatar.wig:  # Stubble, or hair only round a bald crown.
            crown = ramp(z, 0.02, 0.06) * (rng.random() < 0.5)
            dye(hair, scalp * (1 - crown) * rng.uniform(0.3, 1))
        else:
            fringe = unlike_skin * on_head * ((x < -0.12) | (z > 0.035))
            dye(hair, np.maximum(scalp * (z > 0.07), fringe) * rng.uniform(0.6, 1))
    if rng.random() < 0.12:
        jaw = ramp(-z - 0.25 * x, 0.055, 0.07) * ramp(x, -0.085, -0.065) * on_head
        dye(hair, jaw * ramp(np.hypot(y / 2.5, z + 0.072), 0.007, 0.012) * rng.uniform(0.4, 1))
    return replace(body, vertices_m=vertices_m, paint=coats)


def _reshaped(mesh: Mesh, build: Array) -> Mesh:
    """Stretch the head's back, width and dome, and the trunk's depth. The sellion stays."""
    back, width, dome, trunk = build.tolist()
    x, y, z = mesh.vertices_m.T
    low = ramp(-z, 0.12, 0.22)
    x = x + (back - 1) * np.minimum(x + 0.05, 0) * (1 - low) + (trunk - 1) * (x + 0.12) * low
    y = y * (1 + (width - 1) * (1 - low))
    return replace(mesh, vertices_m=np.column_stack([x, y, z + (dome - 1) * np.maximum(z, 0)]))


def _cloth(rng: np.random.Generator) -> Array:
    colour = _cloth_colour(rng)
    return paint(colour, pattern=float(rng.choice([0.15, 0.4, 1], p=[0.45, 0.3, 0.25])))


def _cloth_colour(rng: np.random.Generator) -> Array:
    value = rng.uniform(0.05, 0.25) if rng.random() < 0.35 else rng.uniform(0.2, 0.95)
    return np.array(colorsys.hsv_to_rgb(rng.random(), 0.9 * rng.random() ** 2, value))
