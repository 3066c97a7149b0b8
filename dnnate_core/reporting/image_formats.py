"""The formats of saved charts. This module imports no chart library, so a command can check a path before its work."""

from pathlib import Path

from dnnate_core.errors import InputError

IMAGE_FORMATS = ("png", "svg", "pdf")


def get_image_format(path: str | Path) -> str:
    if (image_format := Path(path).suffix.lower().removeprefix(".")) not in IMAGE_FORMATS:
        raise InputError(f"A chart's file must end in .png, .svg or .pdf, not {Path(path).name!r}.")
    return image_format
