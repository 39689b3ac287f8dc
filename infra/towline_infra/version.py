"""Which code this is: the release, and a fingerprint of the sources that a deploy ships."""

from importlib.resources import files
from pathlib import Path

from towline import __version__
from towline.errors import Refused
from towline_infra.cache import fingerprint

_PACKAGES = {"towline": "layers", "towline_functions": "functions", "towline_infra": "infra"}
_SUFFIXES = {".py", ".js", ".json", ".css", ".html", ".txt", ".sql"}


def installed_version() -> str:
    folders = (Path(str(files(name))) for name in _PACKAGES)
    sources = (each for folder in folders for each in sorted(folder.rglob("*")) if each.suffix in _SUFFIXES)
    return f"{__version__}+{fingerprint(*(each.read_bytes() for each in sources))[:8]}"


def must_be_the_clones(folder: Path) -> None:
    """In a clone, an installed copy would deploy other code than the one that is checked out."""
    for name, parent in _PACKAGES.items():
        if (own := folder / parent / name).is_dir() and not own.samefile(str(files(name))):
            raise Refused(
                f"This Python has its own copy of Towline, in {Path(str(files(name))).parent}, so it would not use "
                "the code of this clone. Run: pip install -e '.[deploy]'"
            )
