"""A cache of arrays that is bounded in bytes and shared between threads."""

import contextlib
import os
import threading
from collections.abc import Callable
from typing import Any

import cachetools


class Memory[Array: Any]:
    """Keeps the arrays or tensors that were used most recently.

    Args:
        limit: In bytes. By default `$AUDIOTK_MEMORY_MB`, or 2 GB.
    """

    def __init__(self, limit: int | None = None) -> None:
        if not limit:
            megabytes = int(os.environ.get("AUDIOTK_MEMORY_MB", 2048))
            limit = megabytes * 2**20
        self._arrays: cachetools.LRUCache[str, Array] = cachetools.LRUCache(
            maxsize=limit, getsizeof=lambda array: array.nbytes
        )
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        with self._lock:
            return key in self._arrays

    def get(self, key: str, make: Callable[[], Array]) -> Array:
        """The array that is kept under `key`, or else what `make` returns."""
        array = self.find(key)
        if array is None:
            array = make()
            self.keep(key, array)
        return array

    def find(self, key: str) -> Array | None:
        with self._lock:
            return self._arrays.get(key)

    def keep(self, key: str, array: Array) -> None:
        # The cache refuses an array that is larger than the whole limit.
        with self._lock, contextlib.suppress(ValueError):
            self._arrays[key] = array
