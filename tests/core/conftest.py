"""Tests of `core`, which need numpy and scipy but no Blender."""

import pytest
import seeded  # noqa: F401


@pytest.fixture(autouse=True)
def addon():
    """Overrides the fixture that enables the add-on, for a run of the whole suite."""
