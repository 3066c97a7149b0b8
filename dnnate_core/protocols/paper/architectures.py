"""The hidden layers of the outcome network: one of the paper's architectures by number, or a tuple of widths."""

from numbers import Integral
from typing import Any

from dnnate_core.settings import Setting, define_range

type Architecture = int | tuple[int, ...]

# Hidden widths, from the supplement to Farrell, Liang and Misra (2021).
ARCHITECTURES = {
    1: (20, 15, 5),
    2: (60, 30, 20),
    3: (80, 80, 80),
    4: (20, 15, 10, 5),
    5: (60, 30, 20, 10),
    6: (80, 80, 80, 80),
    7: (20, 15, 15, 10, 10, 5),
    8: (60, 30, 20, 20, 10, 5),
    9: (80,) * 7,
}
TRAINING_SHARE = 0.9  # Of a sample's rows. The others validate.
MAX_WIDTH, MAX_DEPTH = 1024, 12
# These two rewrite the architecture, so a cell does not keep them.
WIDTH = Setting("width", "Width", None, "Gives every hidden layer this many units.", define_range(1, MAX_WIDTH))
DEPTH = Setting(
    "depth",
    "Depth",
    None,
    "Gives the network this many hidden layers, each as wide as the first.",
    define_range(1, MAX_DEPTH),
)


class ArchitectureSetting(Setting):
    """A setting whose text is a number, or widths with commas. Widths that the paper has become their number."""

    def describe_values(self) -> str:
        return (
            f"a number from 1 to {len(ARCHITECTURES)}, or up to {MAX_DEPTH} widths from 1 to {MAX_WIDTH:,} "
            "with commas, such as '64,64' or, for one layer, '64,'"
        )

    def format(self, value: Architecture) -> str:
        if isinstance(value, int):
            return str(value)
        return f"{value[0]}," if len(value) == 1 else ",".join(map(str, value))

    def convert(self, value: Any) -> Architecture:
        if isinstance(value, str):
            value = value.strip().removesuffix(",").split(",") if "," in value else int(value)
        if isinstance(value, Integral) and not isinstance(value, bool) and value in ARCHITECTURES:
            return int(value)
        widths = tuple(map(WIDTH.convert, value))
        DEPTH.convert(len(widths))
        return next((number for number, known in ARCHITECTURES.items() if known == widths), widths)


def get_widths(architecture: Architecture) -> tuple[int, ...]:
    return ARCHITECTURES[architecture] if isinstance(architecture, int) else architecture


def resize_architecture(architecture: Architecture, width: int | None, depth: int | None) -> tuple[int, ...]:
    """Return `depth` layers of `width` units. None keeps the architecture's depth, or the width of its first layer."""
    widths = get_widths(architecture)
    return (width or widths[0],) * (depth or len(widths))
