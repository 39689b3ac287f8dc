"""Cuts ordered rows into pages that are bounded in items, in bytes and in rows examined."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from towline import exact_json
from towline.errors import Invalid
from towline.model import Page, Paging

MAX_PAGE_BYTES = 1_000_000  # escaped twice on its way through two functions, it still fits Lambda's 6 MiB
MAX_ROWS_EXAMINED = 5000
MAX_POSITION_BYTES = 1024  # DynamoDB's limit for a sort key
BAD_CURSOR = "cursor: not one that this list gave out; pass nextCursor as it came, or none to start again"
_MARK = b"1:"


def cursor_text(content: bytes) -> str:
    return urlsafe_b64encode(content).decode().rstrip("=")


def cursor_content(cursor: str) -> bytes:
    """Raises ValueError where the text is not base64."""
    return b64decode(cursor + "=" * (-len(cursor) % 4), altchars=b"-_", validate=True)


def cursor_at(position: str) -> str:
    return cursor_text(_MARK + position.encode())


def position_of(paging: Paging, most_bytes: int = MAX_POSITION_BYTES) -> str | None:
    if not paging.cursor:
        return None
    try:
        marked = cursor_content(paging.cursor)
        if marked.startswith(_MARK) and 0 < len(marked) - len(_MARK) <= most_bytes:
            return marked.removeprefix(_MARK).decode()
    except ValueError:
        pass
    raise Invalid(BAD_CURSOR)


def page_of[T](rows: Iterable[tuple[str, T | None]], limit: int) -> Page[T]:
    """Each row is its position and what to show, or None where a filter hides it."""
    items: list[T] = []
    size, last = 0, ""
    for examined, (position, item) in enumerate(rows):
        if item is not None:
            size += len(exact_json.dumps(item).encode())
        full = item is not None and bool(items) and (len(items) == limit or size > MAX_PAGE_BYTES)
        if full or examined == MAX_ROWS_EXAMINED:
            return Page(items=items, next_cursor=cursor_at(last))
        if item is not None:
            items.append(item)
        last = position
    return Page(items=items)


def merged[T](pages: Sequence[Page[T]], position: Callable[[T], str], limit: int, backwards: bool = False) -> Page[T]:
    """One page from several that began at the same cursor. It stops where the first of them stopped."""
    ends = [position_of(Paging(cursor=page.next_cursor)) or "" for page in pages if page.next_cursor]
    end = (max if backwards else min)(ends, default=None)
    rows = sorted(((position(it), it) for page in pages for it in page.items), key=itemgetter(0), reverse=backwards)
    page = page_of((row for row in rows if end is None or (row[0] >= end if backwards else row[0] <= end)), limit)
    return page if page.next_cursor or end is None else page.but(next_cursor=cursor_at(end))
