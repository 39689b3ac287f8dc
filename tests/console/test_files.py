import hashlib
import json

import pytest

from towline import assets

VENDORED = json.loads((assets.STATIC.parent / "vendored.json").read_text())


@pytest.mark.parametrize("library", VENDORED, ids=lambda library: library["name"])
def test_a_vendored_library_is_unmodified_and_has_its_licence(library):
    for file in library["files"]:
        assert hashlib.sha256(assets.read(file["name"]).body).hexdigest() == file["sha256"]
    assert "Copyright" in (assets.STATIC.parent / "licences" / f"{library['name']}.txt").read_text()


@pytest.mark.parametrize("name", ["", "missing.js", "../__init__.py", "../static/ui.js", ".gitattributes", "ui.js\0"])
def test_only_a_listed_file_is_read(name):
    assert assets.read(name) is None
