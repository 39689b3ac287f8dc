"""Work in batches: of a size, up to a deadline, and without letting one bad member fail the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime
from itertools import batched

from towline.clock import Clock
from towline.errors import TransientError

MAX_OVERLAPPING = 10


def batched_until[T](items: Iterable[T], size: int, clock: Clock, deadline: datetime) -> Iterator[Sequence[T]]:
    """The first batch always, so that there is progress, and later ones only before the deadline."""
    for batch in batched(items, size):
        yield batch
        if clock.now() >= deadline:
            return


def in_halves[S, T](
    action: Callable[[Sequence[S]], list[T]],
    subjects: Sequence[S],
    on: tuple[type[Exception], ...],
    alone: Callable[[S, Exception], list[T]] | None = None,
) -> list[T]:
    """Acts on all subjects at once or, where that raises one of `on`, on each half. `alone` answers for a subject
    that fails by itself. An outage is no subject's fault, and ends it all."""
    try:
        return action(subjects) if subjects else []
    except TransientError:
        raise
    except on as error:
        if len(subjects) == 1:
            if alone is None:
                raise
            return alone(subjects[0], error)
    half = len(subjects) // 2
    return in_halves(action, subjects[:half], on, alone) + in_halves(action, subjects[half:], on, alone)


def overlapping[S, T](action: Callable[[S], T], subjects: Iterable[S], head_start_seconds: float) -> list[T]:
    """One after the other, except that the next does not wait for one that takes longer than its head start."""
    with ThreadPoolExecutor(MAX_OVERLAPPING) as pool:
        started = []
        for subject in subjects:
            started.append(pool.submit(action, subject))
            wait(started[-1:], head_start_seconds)
    return [each.result() for each in started]
