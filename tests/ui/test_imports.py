import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import sys
from streamlit.testing.v1 import AppTest
page = AppTest.from_file(sys.argv[1], default_timeout=120).run()
assert page.metric and not page.exception
print(*{"scipy.stats", "sklearn", "tensorflow"} & set(sys.modules))
"""


@pytest.mark.usefixtures("home")
def test_landing_page_imports_no_slow_library():
    path = Path(__file__).parents[2] / "pages" / "simulate.py"
    result = subprocess.run([sys.executable, "-c", SCRIPT, path], capture_output=True, text=True, check=True)
    assert not result.stdout.strip()
