"""The cursor of a walk through several stages: the stage's name, and the place within it."""

from collections.abc import Sequence

from towline.errors import Invalid
from towline.model import Paging
from towline.paging import BAD_CURSOR, cursor_at, position_of

MAX_CURSOR_BYTES = 8192


def stage_of(cursor: str | None, stages: Sequence[str]) -> tuple[str, str | None]:
    position = position_of(Paging.model_construct(cursor=cursor), MAX_CURSOR_BYTES) or f"{stages[0]} "
    stage, _, within = position.partition(" ")
    if stage not in stages:
        raise Invalid(BAD_CURSOR)
    return stage, within or None


def onward(stage: str, within: str | None, stages: Sequence[str]) -> str | None:
    if within:
        return cursor_at(f"{stage} {within}")
    later = stages[stages.index(stage) + 1 :]
    return cursor_at(f"{later[0]} ") if later else None
