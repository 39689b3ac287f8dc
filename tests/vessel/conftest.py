from contextlib import closing

import pytest

from tests.support.vessels import Voyage


@pytest.fixture
def voyage(world, tmp_path):
    with closing(Voyage(world, tmp_path)) as voyage:
        yield voyage


@pytest.fixture
def ship(voyage):
    return voyage.ship
