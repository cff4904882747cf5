"""Process blocks of rows on a thread pool. The kernels release the GIL, so they run in parallel."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import joblib

from explainers.utils import progress

Block = TypeVar("Block")
Result = TypeVar("Result")

_CPU_COUNT = joblib.cpu_count()


def get_thread_count() -> int:
    """Return WHYBENCH_THREADS, or by default the number of CPUs available to this process."""
    return int(os.environ.get("WHYBENCH_THREADS", _CPU_COUNT))


def make_slices(length: int, max_size: int) -> list[slice]:
    """Return consecutive slices of at most `max_size` that cover `range(length)`."""
    return [slice(start, min(start + max_size, length)) for start in range(0, length, max_size)]


def make_balanced_slices(length: int, max_size: int) -> list[slice]:
    """Like `make_slices`, with the size reduced so that all threads get about equal work."""
    thread_count = get_thread_count()
    slices_per_thread = max(1, math.ceil(length / (max_size * thread_count)))
    size = max(1, math.ceil(length / (slices_per_thread * thread_count)))
    return make_slices(length, size)


def run_blocks(process_block: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """Return `process_block` of each of `blocks`, in order, and report progress.

    Each call has its own pool, so a short computation never queues behind a long one.
    """
    if len(blocks) == 1:
        return [process_block(blocks[0])]
    thread_count = get_thread_count()
    results = []
    with ThreadPoolExecutor(thread_count) as pool:
        # Only a few blocks are submitted at a time, so that cancellation and exit are prompt.
        submissions = (pool.submit(process_block, block) for block in blocks)
        futures = deque(islice(submissions, 2 * thread_count))
        while futures:
            results.append(futures.popleft().result())
            futures.extend(islice(submissions, 1))
            progress.report_fraction(len(results) / len(blocks))
    return results
