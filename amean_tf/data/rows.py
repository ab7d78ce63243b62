"""Holds the rows that a network trains on: in memory while they are small, else on disk."""

import itertools
import math
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from amean_tf.files import cache_folder

MOST_BYTES_IN_MEMORY = 2**29
CHUNK_BYTES = 2**25


class DiskRows:
    """Reads like an array, by a slice or an array of indices. Its file goes when it does."""

    def __init__(
        self, chunks: Iterable[np.ndarray], shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        self.shape, self.dtype = shape, dtype
        # Not the system's temporary folder, which is often held in memory.
        cache_folder().mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        self._lock = threading.Lock()
        for chunk in chunks:
            self._file.write(np.ascontiguousarray(chunk).data)
        self._file.flush()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, wanted: slice | np.ndarray) -> np.ndarray:
        places = range(len(self))[wanted] if isinstance(wanted, slice) else wanted
        rows = np.empty((len(places), *self.shape[1:]), self.dtype)
        with self._lock:
            for row, place in zip(rows, places, strict=True):
                self._file.seek(int(place) * row.nbytes)
                self._file.readinto(row.data)
        return rows


Rows = np.ndarray | DiskRows


def collect(chunks: Iterable[np.ndarray], count: int) -> Rows:
    """Joins chunks that hold `count` rows between them."""
    chunks = iter(chunks)
    first = next(chunks)
    shape, chunks = (count, *first.shape[1:]), itertools.chain([first], chunks)
    if math.prod(shape) * first.itemsize > MOST_BYTES_IN_MEMORY:
        return DiskRows(chunks, shape, first.dtype)
    rows, done = np.empty(shape, first.dtype), 0
    for chunk in chunks:
        rows[done : done + len(chunk)] = chunk
        done += len(chunk)
    return rows


def within_budget(rows: Rows, held: Iterable[Rows]) -> Rows:
    """Moves rows to disk if, with those already held, they would take too much memory."""
    in_memory = sum(each.nbytes for each in (rows, *held) if isinstance(each, np.ndarray))
    if isinstance(rows, DiskRows) or in_memory <= MOST_BYTES_IN_MEMORY:
        return rows
    return DiskRows(chunks_of(rows), rows.shape, rows.dtype)


def chunk_size(rows: Rows) -> int:
    return max(1, CHUNK_BYTES // (math.prod(rows.shape[1:]) * rows.dtype.itemsize))


def chunks_of(rows: Rows, places: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Yields all the rows, or those at `places`, a few megabytes at a time."""
    size = chunk_size(rows)
    for start in range(0, len(rows if places is None else places), size):
        yield rows[slice(start, start + size) if places is None else places[start : start + size]]


def reordered(parts: Sequence[Rows], order: np.ndarray) -> Rows:
    """Takes rows by their places in the parts laid end to end."""
    starts, size = np.cumsum([0, *map(len, parts)]), chunk_size(parts[0])

    def gather(places: np.ndarray) -> np.ndarray:
        rows = np.empty((len(places), *parts[0].shape[1:]), parts[0].dtype)
        for part, start in zip(parts, starts, strict=False):
            inside = (start <= places) & (places < start + len(part))
            rows[inside] = part[places[inside] - start]
        return rows

    return collect((gather(order[n : n + size]) for n in range(0, len(order), size)), len(order))
