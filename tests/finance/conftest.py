import pytest

from tests.support.fees import Peer, as_asked
from tests.support.world import World


@pytest.fixture
def firstleg():
    return Peer(as_asked())


@pytest.fixture
def settings():
    return {"firstleg": {"url": "https://firstleg.example.com/base/"}}


@pytest.fixture
def world(firstleg, settings):
    """Finance alone, against another team's Firstleg."""
    return World(settings, peer=firstleg)
