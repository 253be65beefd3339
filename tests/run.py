"""Runs the tests inside the Blender executable, whose Python must have scipy, pytest and hypothesis.

blender --background --factory-startup --python tests/run.py -- [pytest arguments]
"""

import os
import sys
from pathlib import Path

import pytest

os.chdir(Path(__file__).parent.parent)
status = pytest.main(["-p", "no:cacheprovider", *(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])])
sys.exit(int(status))
