"""Working on batches in several threads. The work has to release the GIL to gain from it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_TASK = 1 << 19  # values
_here = threading.local()


def ordered_map(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, a few items ahead. The items are drawn in the caller's thread, and a single one starts no other.

    So `work` may divide its own work again: it gets threads for that only if it is the only one.
    """
    failures: list[Exception] = []  # in drawing an item; it is due after the results before it

    def drawn() -> Iterator[T]:
        try:
            yield from chain(items)  # which, unlike the items, is not closed with this generator
        except Exception as error:
            failures.append(error)

    rest = drawn()
    first = list(islice(rest, 2 if threads > 1 and not getattr(_here, "is_worker", False) else 0))
    yield from map(work, chain(first, rest)) if len(first) < 2 else _on_threads(work, _emptying(first, rest), threads)
    if failures:
        raise failures.pop()


def _emptying(first: list[T], rest: Iterator[T]) -> Iterator[T]:
    while first:
        yield first.pop(0)
    yield from rest


def _on_threads(work: Callable[[T], R], items: Iterator[T], threads: int) -> Iterator[R]:
    tasks: SimpleQueue[tuple[T, SimpleQueue[Any]] | None] = SimpleQueue()

    def serve() -> None:
        _here.is_worker = True
        while task := tasks.get():
            try:
                task[1].put((work(task[0]), None))
            except BaseException as error:
                task[1].put((None, error))

    def outcome() -> R:
        result: R
        result, error = pending.popleft().get()
        if error:
            raise error
        return result

    pending: deque[SimpleQueue[Any]] = deque()
    workers = [threading.Thread(target=serve, daemon=True) for _ in range(threads)]
    for worker in workers:
        worker.start()
    try:
        for item in items:
            pending.append(SimpleQueue())
            tasks.put((item, pending[-1]))
            if len(pending) > 2 * threads:
                yield outcome()
        while pending:
            yield outcome()
    finally:
        for _ in workers:
            tasks.put(None)


class Turns:
    """For the numbered items of an `ordered_map`. An item has its turn once the results before it have been used."""

    def __init__(self) -> None:
        self._now: int | None = 0
        self._changed = threading.Condition()

    def has_come(self, number: int, wait: bool) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: not wait or self._now in (number, None))
            if self._now is None:
                raise InterruptedError("No more results are wanted.")
            return self._now == number

    def give(self, number: int | None) -> None:
        """None ends the work of all that ask for their turn."""
        with self._changed:
            self._now = number
            self._changed.notify_all()


def spread(work: Callable[[T], R], columns: Sequence[T], rows: int, threads: int) -> list[R]:
    """`map` over columns of so many rows. Each thread takes as many at a time as repay handing them over."""
    size = max(1, _WORTH_A_TASK // max(1, rows))
    shares = [columns[at : at + size] for at in range(0, len(columns), size)]
    return list(chain.from_iterable(ordered_map(lambda share: list(map(work, share)), shares, threads)))


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next item on another thread while the caller works on this one."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        item = next(items, None)
        while item is not None:
            coming = pool.submit(next, items, None)
            yield item
            item = coming.result()


def for_each(work: Callable[[T], object], items: Iterable[T], threads: int) -> None:
    deque(ordered_map(work, items, threads), maxlen=0)
