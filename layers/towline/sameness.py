"""Text that a person reads as the same is the same."""

import unicodedata

_LOOKALIKES = str.maketrans(
    "АВЕЁКМНОРСТУХ", "ABEEKMHOPCTYX"
)  # Cyrillic capitals, and the Latin ones that they resemble


def folded(text: str) -> str:
    """Without letter case, invisible characters, extra spaces, or a letter typed in the other alphabet."""
    text = unicodedata.normalize("NFKC", text)
    if not text.isprintable():
        text = "".join(each for each in text if unicodedata.category(each) != "Cf")
    return " ".join(text.upper().translate(_LOOKALIKES).split())


def mentions(wanted: str | None, *texts: object) -> bool:
    """For a search, where nothing that is wanted matches everything. Spaces do not count."""
    part = folded(wanted or "").replace(" ", "")
    return not part or any(part in folded(str(text)).replace(" ", "") for text in texts if text)


def folded_unit(unit: str) -> str:
    """An abbreviation is the same with and without its stop."""
    return folded(unit).rstrip(". ")
