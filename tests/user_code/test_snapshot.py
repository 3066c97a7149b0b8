"""Snapshots of users' objects: their fingerprints, their copies and their references."""

import importlib
import os
import subprocess
import sys
import threading

import pytest

from dnnate_core.errors import InputError
from dnnate_core.user_code.loading import is_object_reference, load_object
from dnnate_core.user_code.snapshot import UserCode

HELPER_SOURCE = "def add_offset(value):\n    return value + 11\n"
SOURCE = """
import abc, dataclasses, enum, functools
import numpy as np
from numpy import sin
import user_helper

SCALES = {"first": np.array([2.0, 3.0])}
LABELS = {"a", "b", "c", "d"}

class Mode(enum.Enum):
    FAST = 12

@dataclasses.dataclass
class Model(abc.ABC):
    slope: float = 4

    @property
    def intercept(self):
        return 5

    @staticmethod
    def get_power():
        return 6

@functools.cache
def get_cached():
    return 7

def build_closure(offset):
    return lambda: offset

CLOSURE, MODEL = build_closure(8), Model(slope=13)

def compute(depth=1, *, scale=9):
    import math
    if depth:
        return compute(depth - 1)
    terms = [SCALES["first"][0], len(LABELS), MODEL.slope, MODEL.intercept, Model.get_power(), get_cached()]
    return user_helper.add_offset(sum(terms) + CLOSURE() + scale + sin(0) + math.floor(10) + Mode.FAST.value)
"""


@pytest.fixture
def load_source(tmp_path, monkeypatch):
    """Return a function that writes the user's two modules, imports them anew, and returns a snapshot."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_and_load(old="", new=""):
        for name, source in (("user_module", SOURCE), ("user_helper", HELPER_SOURCE)):
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return UserCode.from_object(load_object("user_module:compute"))

    yield write_and_load
    for name in ("user_module", "user_helper"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("[2.0", "[2.5"), ('"d"', '"d", "e"'), ("return 5", "return 50"), ("return 6", "return 60")],
        *[("return 7", "return 70"), ("(8)", "(80)"), ("=9", "=90"), ("(10)", "(100)"), ("+ 11", "- 11")],
        *[("= 12", "= 120"), ("=13", "=130"), ("import sin", "import cos as sin")],
    ],
)
def test_fingerprint_and_copy_follow_each_edit_that_changes_the_result(load_source, old, new):
    original = load_source()
    expected = original.load()()
    edited = load_source(old, new)
    assert edited.fingerprint != original.fingerprint
    assert edited.load()() != expected == original.load()()


def test_fingerprint_ignores_comments_use_and_the_process(load_source):
    expected = load_source().fingerprint
    function = load_object("user_module:compute")
    function()
    assert UserCode.from_object(function).fingerprint == expected
    assert (
        load_source("def ", "def  ").fingerprint
        == load_source("import abc", "# Note\nimport abc").fingerprint
        == expected
    )
    program = (
        "import user_module; from dnnate_core.user_code.snapshot import UserCode;"
        "print(UserCode.from_object(user_module.compute).fingerprint)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-Bc", program], env=environment, text=True).strip() == expected


def test_import_of_a_user_module_inside_a_function_is_refused(load_source):
    with pytest.raises(InputError, match="compute imports user_helper in its body"):
        load_source("import math", "import math, user_helper")


def test_object_that_cannot_be_pickled_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"<lambda> cannot be pickled.*lock"):
        UserCode.from_object(lambda: lock)


@pytest.mark.parametrize(
    ("attributes", "is_storable"), [({}, False), ({"name": "mine"}, False), ({"name": "mine", "version": 0}, True)]
)
def test_object_is_storable_only_with_a_name_and_a_version(attributes, is_storable):
    assert UserCode.from_object(type("Estimator", (), attributes)()).is_storable is is_storable


@pytest.mark.parametrize("attributes", [{"version": 1}, {"name": "a", "version": "1"}, {"name": "a\nb"}, {"name": 3}])
def test_invalid_name_or_version_is_refused(attributes):
    with pytest.raises(InputError, match="must be"):
        UserCode.from_object(type("Estimator", (), attributes)())


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("absent:f", "No module named 'absent'"),
        ("math:absent", "no attribute 'absent'"),
        ("math.py:f", "without '.py'"),
    ],
)
def test_load_object_names_the_cause_of_a_failure(reference, cause):
    assert is_object_reference(reference)
    with pytest.raises(InputError, match=cause):
        load_object(reference)
