"""Reads the rows of a workbook's sheets."""

from towline.errors import Invalid, TooLarge, TowlineError
from towline.sheets import xls, xlsx
from towline.sheets.grid import Row, Sheet, quoted

MAX_SHEETS = 50


def read_sheets(data: bytes, only: str | None) -> dict[str, list[Row]]:
    """The sheet that is named, or else every visible one."""
    try:
        sheets = (xlsx if data.startswith(b"PK") else xls).sheets(data)
        return {sheet.name: sheet.rows() for sheet in _chosen(sheets, only)}
    except TowlineError:
        raise
    except Exception:  # the parsers of ZIP, XML and XLS each have many errors of their own
        message = "The file is damaged, has a password, or is not an XLSX or XLS workbook."
        raise Invalid(f"{message} Save it again as XLSX or CSV UTF-8.").because("notAWorkbook") from None


def _chosen(sheets: list[Sheet], only: str | None) -> list[Sheet]:
    if len(sheets) > MAX_SHEETS:
        message = f"The workbook is over the limit of {MAX_SHEETS} sheets. Copy the lines to a new file."
        raise TooLarge(message).because("workbookTooLarge")
    if only is None:
        return [sheet for sheet in sheets if sheet.is_visible]
    if found := [sheet for sheet in sheets if sheet.name.strip().casefold() == only.strip().casefold()]:
        return [sheet for sheet in found if sheet.name == only] or found
    names = [sheet.name for sheet in sheets]
    message = f"There is no sheet {quoted(only)}. The sheets are {', '.join(map(quoted, names))}."
    raise Invalid(message).because("whichSheet", choices=names)
