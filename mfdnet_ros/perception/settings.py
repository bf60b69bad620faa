"""The estimator's options that may change while it runs."""

from dataclasses import dataclass, field, fields
from typing import Any

from mfdnet_ros.errors import InputError

MODELS = ("fused", "mfdnet", "m2dl")
FACING_CONE_DEG = 20.0
LARGEST_SIZE = 1920
NEW_HEAD_PROBABILITY = 0.7
"""At this, about one validation picture in a hundred that has no people gives a head."""


def setting(default: Any, description: str, limits: tuple[float, float] | None = None) -> Any:
    """Declare an option once: the node's parameters and their reference page follow from this."""
    return field(default=default, metadata={"description": description, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """Values outside their limits are refused."""

    min_detection_score: float = setting(
        0.6, "The detector's score that a head needs to be looked at.", (0.5, 1.0)
    )
    min_confidence: float = setting(
        0.99,
        "MFDNet's probability of a human face that a new head needs. A tracked one needs half.",
        (0.0, 1.0),
    )
    max_heads: int = setting(32, "The most heads in one frame.", (1, 256))
    detection_period_s: float = setting(
        0.3,
        "How often the detector looks for newcomers while heads are tracked. Two runs in three "
        "are at half of `detector_size`. An empty room that changes is searched more often.",
        (0.0, 10.0),
    )
    detector_size: int = setting(
        416,
        "The longer side, in pixels, of the image that the detector sees; for a single picture, "
        "640 at least. A head must be about 14 pixels high in it.",
        (96, LARGEST_SIZE),
    )
    id_lifetime_s: float = setting(
        6.0, "How long an id is kept for a head that is out of sight.", (0.1, 60.0)
    )
    min_head_confidence: float = setting(
        NEW_HEAD_PROBABILITY,
        "The probability of being real that a new head needs if no face shows. 1: only faces.",
        (0.0, 1.0),
    )
    depth_unit_m: float = setting(
        0.001, "The length of one count of 16-bit depth. Float depth is in metres.", (1e-5, 0.1)
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, limits = getattr(self, option.name), option.metadata["limits"]
            if limits and not limits[0] <= value <= limits[1]:
                raise InputError(
                    f"{option.name} is {value}, but must be from {limits[0]} to {limits[1]}."
                )
