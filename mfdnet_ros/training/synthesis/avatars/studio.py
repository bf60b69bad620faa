"""Drawing figures with OpenGL, without a display: colour, depth, and who is in each pixel."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.training.synthesis.avatars.mesh import Mesh

_NEAR_M, _FAR_M = 0.1, 50.0

_VERTEX_SHADER = """
#version 330
uniform mat4 projection;
in vec3 vertex, normal, finish;
in vec4 row0, row1, row2, dye;
in vec2 uv;
out vec3 rest, turned, v_finish;
out vec4 v_dye;
out vec2 v_uv;
void main() {
    mat3x4 bone = mat3x4(row0, row1, row2);
    gl_Position = projection * vec4(vec4(vertex, 1) * bone, 1);
    turned = vec4(normal, 0) * bone;
    rest = vertex; v_finish = finish; v_dye = dye; v_uv = uv;
}
"""

_FRAGMENT_SHADER = """
#version 330
uniform sampler2D skin, noise, pattern;
uniform vec3 up, sky, ground, ways[2], lamps[2];
uniform vec4 combing;
uniform float id, gloss, weave;
in vec3 rest, turned, v_finish;
in vec4 v_dye;
in vec2 v_uv;
out vec4 pixel;
void main() {
    // Strands run from the crown down, and wave.
    vec3 from_crown = rest - vec3(combing.w, 0, 0.11);
    float along = length(from_crown);
    vec3 wave = texture(noise, rest.yz * vec2(0.7, 0.35) + rest.x * vec2(0.5, 0.1)).rgb - 0.5;
    float around = atan(from_crown.y, from_crown.x) / 6.2832 + combing.z * wave.r;
    vec3 strand = texture(noise, vec2(around * combing.x, along * combing.y)).rgb;
    float lock = texture(noise, vec2(around * 0.5, along * combing.y * 0.5)).g;
    if (0.5 * (strand.b + lock) < v_finish.z) discard;

    vec3 cloth = 2 * texture(pattern, (rest.yz + rest.x * vec2(0.8, 0.2)) * weave + 0.5).rgb;
    float shade = 0.25 + 0.8 * strand.r + 0.7 * lock + 0.4 * wave.g;
    vec3 dyed = v_dye.rgb * mix(1, shade, v_finish.x) * mix(vec3(1), cloth, v_finish.y);
    vec3 albedo = mix(texture(skin, v_uv).rgb, dyed, v_dye.a);

    vec3 n = normalize(turned);
    vec3 creases = min(5 * v_finish.y, 0.7) * wave;
    n = normalize(n * (n.z > 0.3 ? -1 : 1) + 0.5 * v_finish.x * (strand - 0.5 + wave) + creases);
    vec3 light = mix(ground, sky, 0.5 + 0.5 * dot(n, up)), shine = vec3(0);
    for (int i = 0; i < 2; i++) {
        float facing = max(dot(n, ways[i]) + 0.1, 0);
        float mirror = max(dot(n, normalize(ways[i] - vec3(0, 0, 1))), 0);
        light += lamps[i] * facing;
        shine += lamps[i] * facing * pow(mirror, 20);
    }
    shine *= gloss * mix(1, lock * strand.r * 3, v_finish.x) * (1 - v_finish.y);
    pixel = vec4(sqrt(albedo * albedo * light + shine), id);
}
"""


@dataclass(frozen=True)
class Look:
    """A dressed person at rest."""

    meshes: list[Mesh]
    """The body is first."""
    pattern: Array
    """An RGB picture that is printed on the clothes."""
    weave: float
    """Repeats of the pattern in a metre."""
    combing: tuple[float, float, float, float]
    """The strands' fineness across and along, their waviness, and the crown's x in metres."""


class Figure(NamedTuple):
    """A look, and the matrices (bones, 3, 4) that take it to the camera's optical frame."""

    look: Look
    bones: Array


class Light(NamedTuple):
    """Linear RGB, and unit vectors in the camera's frame."""

    up: Array
    sky: Array
    ground: Array
    ways: Array
    """(2, 3), towards the lamps."""
    lamps: Array
    gloss: float

    @classmethod
    def random(cls, up: Array, rng: np.random.Generator) -> "Light":
        """From an overcast sky to one hard lamp, mostly from above, and sometimes from behind."""
        ways = rng.normal(0, 1, (2, 3)) + 0.8 * up - (0, 0, 0.4)
        tints = np.exp(rng.normal(0, 0.12, (4, 1)) * (1, 0, -1) + rng.normal(0, 0.03, (4, 3)))
        ambient = rng.uniform(0.12, 0.9)
        powers = [ambient, ambient * rng.uniform(0.2, 0.9), rng.uniform(0.3, 1.5) * (1.1 - ambient)]
        sky, ground, *lamps = tints * np.array([*powers, rng.exponential(0.3)])[:, None]
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        return cls(up, sky, ground, ways, np.array(lamps), rng.exponential(0.05))


class Picture(NamedTuple):
    """All three are zero where nobody is."""

    rgb: Array
    depth_m: Array
    ids: Array
    """One more than the figure's place in the list."""


@cache
def _context() -> Any:
    """All studios share it. OpenGL frees an object in whichever context is current, so with two,
    collecting the garbage of one would delete the other's buffers."""
    import moderngl

    try:
        gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
    except Exception as error:  # It raises nothing narrower.
        raise InputError(
            f"OpenGL did not start ({error}). Install libegl1, libgl1 and libgl1-mesa-dri."
        ) from error
    gl.gc_mode = "auto"
    gl.front_face = "cw"
    return gl


class Studio:
    """What it was last given stays loaded, so draw a look several times."""

    def __init__(self) -> None:
        self._gl = _context()
        self._program: Any = self._gl.program(_VERTEX_SHADER, _FRAGMENT_SHADER)
        self._set(skin=0, noise=1, pattern=2)
        self._noise = self._texture(
            np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        )
        self._loaded: dict[int, tuple[Look, Any, list[Any]]] = {}
        self._targets: dict[tuple[int, int], Any] = {}

    def draw(self, figures: list[Figure], camera: Camera, light: Light) -> Picture:
        """What an ideal camera sees of up to 255 figures."""
        size = (camera.width, camera.height)
        if size not in self._targets:
            buffers = self._gl.renderbuffer(size), self._gl.depth_renderbuffer(size)
            self._targets[size] = self._gl.framebuffer(*buffers)
        target = self._targets[size]
        target.use()
        target.clear()
        self._noise.use(1)
        self._set(projection=_projection(camera).T, **light._asdict())
        self._loaded = {
            id(f.look): self._loaded.get(id(f.look)) or self._load(f.look) for f in figures
        }
        for number, (look, bones) in enumerate(figures, 1):
            _, pattern, parts = self._loaded[id(look)]
            pattern.use(2)
            self._set(id=number / 255, weave=look.weave, combing=np.array(look.combing))
            for mesh, (array, rows, texture) in zip(look.meshes, parts, strict=True):
                rows.write(mesh.weights @ bones.reshape(-1, 12).astype(np.float32))
                texture.use(0)
                # Only the body is closed. Leaving out its far side halves the work.
                closed = mesh is look.meshes[0]
                self._gl.enable_only(self._gl.DEPTH_TEST | self._gl.CULL_FACE * closed)
                array.render()
        rgba = np.frombuffer(target.read(components=4), np.uint8).reshape(*size[::-1], 4)
        z = np.frombuffer(target.read(components=1, attachment=-1, dtype="f4"), np.float32)
        depth_m = _NEAR_M * _FAR_M / (_FAR_M - z * (_FAR_M - _NEAR_M)) * (z < 1)
        return Picture(rgba[..., :3], depth_m.reshape(size[::-1]), rgba[..., 3])

    def _load(self, look: Look) -> tuple[Look, Any, list[Any]]:
        parts = []
        for mesh in look.meshes:
            fixed = np.hstack(
                [mesh.vertices_m, mesh.normals, mesh.uv, mesh.paint], dtype=np.float32
            )
            rows = self._gl.buffer(reserve=48 * len(fixed), dynamic=True)
            content = [
                (
                    self._gl.buffer(fixed),
                    "3f 3f 2f 4f 3f",
                    "vertex",
                    "normal",
                    "uv",
                    "dye",
                    "finish",
                ),
                (rows, "4f 4f 4f", "row0", "row1", "row2"),
            ]
            array = self._gl.vertex_array(self._program, content, self._gl.buffer(mesh.triangles))
            texture = self._noise if mesh.texture is None else self._texture(mesh.texture)
            parts.append((array, rows, texture))
        return look, self._texture(look.pattern), parts

    def _texture(self, rgb: Array) -> Any:
        return self._gl.texture((rgb.shape[1], len(rgb)), 3, np.ascontiguousarray(rgb))

    def _set(self, **uniforms: Array | float) -> None:
        for name, value in uniforms.items():
            if isinstance(value, np.ndarray):
                self._program[name].write(value.astype(np.float32).tobytes())
            else:
                self._program[name].value = value


def _projection(camera: Camera) -> Array:
    """To clip space, with the image's top row first in memory."""
    matrix = np.zeros((4, 4))
    matrix[0, [0, 2]] = 2 * camera.fx / camera.width, (2 * camera.cx + 1) / camera.width - 1
    matrix[1, [1, 2]] = 2 * camera.fy / camera.height, (2 * camera.cy + 1) / camera.height - 1
    matrix[2, 2:] = np.array([_FAR_M + _NEAR_M, -2 * _FAR_M * _NEAR_M]) / (_FAR_M - _NEAR_M)
    matrix[3, 2] = 1
    return matrix
