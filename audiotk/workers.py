"""Workers to hand work to: threads, local processes, or a Dask cluster's."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from audiotk.errors import AudiotkError
from audiotk.files import cpu_count

QUIET = "AUDIOTK_NO_PROGRESS"
_CONNECT_SECONDS = 15
_WAITING_CALLS = 256  # each takes 2 kB
_FILES_FOR_A_PROCESS = 2000  # fewer do not repay its start
_FILES_IN_A_CALL = 200


def on_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Each item's result, in order, computed on one thread for each core."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(function, items, buffersize=_WAITING_CALLS))


def on_files[R](function: Callable[[Path], R], paths: Collection[Path]) -> list[R]:
    """As `on_threads`, but thousands go to processes: work on a short file mostly holds the GIL."""
    from multiprocessing import current_process  # a scan need not wait for this import

    workers = min(cpu_count(), len(paths) // _FILES_FOR_A_PROCESS)
    if workers < 2 or current_process().daemon:  # a daemon may not start any
        return on_threads(function, paths)
    with _local_executor(workers) as pool:
        return list(pool.map(function, paths, chunksize=_FILES_IN_A_CALL))


def executor(workers: int, scheduler: str | None) -> AbstractContextManager[Executor]:
    """A pool of processes for the length of a `with` block.

    Args:
        workers: How many local processes to start.
        scheduler: The address of a Dask scheduler, whose workers then serve instead.
    """
    if scheduler is None:
        return _local_executor(workers)
    return _dask_executor(scheduler)


@contextmanager
def _local_executor(workers: int) -> Iterator[Executor]:
    import loky  # unlike multiprocessing, it does not run the caller's script again in each worker

    # loky would take a worker's bounded cache of spectra for a leak, and restart it with a warning.
    environment = {QUIET: "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # bytes
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env=environment
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _dask_executor(scheduler: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError as error:
        raise AudiotkError("A scheduler needs the `dask` extra: pip install '.[dask]'") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AudiotkError(f"There is no Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def _start_worker(parent: int) -> None:
    from tqdm import tqdm

    # Its own lock is a semaphore, which Python would report as leaked when the worker is killed.
    tqdm.set_lock(threading.RLock())
    _end_with_parent(parent)


def _end_with_parent(parent: int) -> None:
    """End with the parent, even one that is killed outright; and leave Ctrl-C to it."""
    import signal

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def hide_progress() -> bool | None:
    """For tqdm's `disable`: None shows a bar only on a terminal."""
    return True if os.environ.get(QUIET) else None
