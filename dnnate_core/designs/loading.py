"""Designs from files, modules and objects. Only the command line and the API may load one."""

import os
from pathlib import Path
from typing import Any

from dnnate_core.designs.base import DataGeneratingProcess
from dnnate_core.designs.formula.setting import is_formula_text
from dnnate_core.designs.formula.spec import read_spec_file
from dnnate_core.designs.python_design import PythonDesign
from dnnate_core.errors import InputError
from dnnate_core.user_code.loading import is_object_reference, load_object


def resolve_designs(argument: Any) -> Any:
    """Replace each path in `argument` with its TOML, and each user's process with a `PythonDesign`.

    Args:
        argument: A design's name, TOML text, a path, MODULE:OBJECT, a `DataGeneratingProcess`, or a list of them.

    Raises:
        InputError: A file or an object cannot be loaded, or is not a design.
    """
    if isinstance(argument, list | tuple):
        return [resolve_designs(each) for each in argument]
    if _is_path(argument):
        return read_spec_file(Path(argument)).format_toml()
    if is_object_reference(argument):
        return _wrap_process(load_object(argument))
    if isinstance(argument, DataGeneratingProcess) or callable(argument):
        return _wrap_process(argument)
    return argument


def _is_path(argument: Any) -> bool:
    if not isinstance(argument, str) or is_formula_text(argument):
        return isinstance(argument, os.PathLike)
    # An editor may have added an extension, as in design.toml.txt. No built-in design's name contains a dot.
    return argument.lower().endswith(".toml") or ("." in argument and Path(argument).is_file())


def _wrap_process(process: Any) -> PythonDesign:
    if isinstance(process, PythonDesign):
        return process
    if isinstance(process, type) and issubclass(process, DataGeneratingProcess):
        try:
            process = process()
        except Exception as error:
            raise InputError(f"{process.__name__}() raised {type(error).__name__}: {error}") from error
    if not isinstance(process, DataGeneratingProcess):
        raise InputError(f"design must be a DataGeneratingProcess, not {repr(process)[:80]}.")
    return PythonDesign.from_process(process)
