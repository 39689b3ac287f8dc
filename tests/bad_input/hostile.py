"""Strategies that spoil valid input."""

from decimal import Decimal

from hypothesis import strategies as st

from towline import exact_json

EDGES = st.sampled_from(
    [
        *(None, True, 0, 1, -1, 2**31, 2**53, 2**63, -(2**63) - 1, 10**400),
        *map(Decimal, ("0.1", "-0", "1e400", "1e-400", "1e999999999", "1e-999999999", "0e999999999")),
        *("", " ", "\0", "\n", "x" * 3000, "🚢" * 128, "../..", "#", "NaN", "1e999999999"),
        *("0001-01-01", "9999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
        *([], {}, [[]], [None], {"": {}}),
    ]
)
VALUES = EDGES | st.integers() | st.text(max_size=8)


def _places(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*above, key)
        yield from _places(value[key], (*above, key))


def _with(value, place, new):
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = _with(value[place[0]], place[1:], new)
    return copy


def encoded(value):
    return exact_json.dumps(value).encode()


def spoiled(value):
    """The JSON value with something else in one of its places."""
    return st.builds(_with, st.just(value), st.sampled_from(list(_places(value))), VALUES)


@st.composite
def mutated(draw, data):
    """The bytes with a few stretches replaced, inserted or cut."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.sampled_from([0, 1, 4, len(data)])) :]
    return data


def damaged(data):
    return st.binary(max_size=64) | mutated(data)
