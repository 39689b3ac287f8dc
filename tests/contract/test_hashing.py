import hashlib
from pathlib import Path

import pytest

from towline import exact_json
from towline.contract.envelope import canonical, canonical_hash

VECTORS = Path(__file__).parents[3] / "shared" / "cases" / "rfc8785"


def test_keys_sort_by_utf16_so_an_emoji_comes_before_a_full_width_sign():
    payload = exact_json.loads(r'{"\uff20": 1, "\ud83d\ude00": 2}')
    assert canonical_hash(payload) == hashlib.sha256('{"😀":2,"＠":1}'.encode()).hexdigest()


def test_numbers_are_hashed_as_doubles():
    assert canonical(exact_json.loads("[1.0, 6E+2, 9007199254740993, 1e21]")) == b"[1,600,9007199254740992,1e+21]"


@pytest.mark.skipif(not VECTORS.is_dir(), reason="the RFC 8785 vectors of cyberphone/json-canonicalization are absent")
@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_the_public_vectors(name):
    given, wanted = ((VECTORS / side / f"{name}.json").read_bytes() for side in ("input", "output"))
    assert canonical(exact_json.loads(given)) == wanted
