"""Sharing NumPy's work among the cores: it lets threads run side by side."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# More would only wait for Python's lock, and each holds a piece in memory.
MOST_THREADS = 4


def map_on_cores[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`. The items are drawn in the caller's thread, and only a few ahead."""
    count = min(os.process_cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(count) as threads:
        yield from threads.map(work, items, buffersize=2 * count)
