"""References of the form MODULE:OBJECT. Loading one executes code, so no link, widget or upload may supply it."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from dnnate_core.errors import InputError

_DOTTED_NAME = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


def is_object_reference(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(f"{_DOTTED_NAME}:{_DOTTED_NAME}", value) is not None


def load_object(reference: str) -> Any:
    """Import the object that `reference` names, searching the working directory first, as `python -m` does.

    Raises:
        InputError: The module or the object does not exist, or the module raised an exception.
    """
    directory = str(Path.cwd())
    sys.path.insert(0, directory)
    try:
        return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        advice = " Give the module's name without '.py'." if ".py:" in reference else ""
        raise InputError(f"{reference} cannot be loaded: {type(error).__name__}: {error}.{advice}") from error
    finally:
        sys.path.remove(directory)
