"""The base install is what a ship needs. Other commands say which extra they lack."""

from importlib.util import find_spec

from towline.errors import TowlineError

_MARKERS = {"aws": "boto3", "local": "ministack", "sql": "sqlalchemy"}


def require(extra: str) -> None:
    if find_spec(_MARKERS[extra]) is None:
        raise TowlineError(f"This command needs Towline's `{extra}` extra. In a clone: pip install '.[{extra}]'")
