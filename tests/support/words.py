"""What the tests of the pages' catalogues share."""

import ast
import re
from pathlib import Path
from typing import get_args

import towline

SOURCE = Path(towline.__file__).parent
ASHORE = [*SOURCE.glob("billing/*.py"), *SOURCE.glob("operations/*.py"), *SOURCE.glob("vessel/shore/*.py")]


def details_in(text):
    return set(re.findall(r"{(\w+)}", text))


def literals(annotation):
    return (
        [annotation] if isinstance(annotation, str) else [it for each in get_args(annotation) for it in literals(each)]
    )


def problems_raised(files):
    """By kind, the details that the source gives it."""
    for file in files:
        for call in (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
            if name in ("because", "Fault", "Problem") and call.args and isinstance(call.args[0], ast.Constant):
                keys = [key.value for each in call.args[1:] if isinstance(each, ast.Dict) for key in each.keys]
                yield call.args[0].value, {*keys, *(each.arg for each in call.keywords)}
