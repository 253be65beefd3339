"""A quick sample of the scenes that `tools/quality.py mixes` runs 500 of."""

import mixes
import pytest


@pytest.mark.sweep
@pytest.mark.parametrize("seed", [*range(11), *(seed for seed in range(11, 60) if seed % 5)])
def test_any_mix_keeps_the_artist_s_work_and_plays_as_predicted(seed):
    mixes.check(seed)
