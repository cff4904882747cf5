"""Micro-batching of concurrent requests.

The fixed cost of calling pandas and the model dominates, so batching lowers the cost per row. A
request never waits for a batch to fill.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class QueueFullError(Exception):
    """The queue has no capacity for the request."""


class BatchQueue(Generic[Item, Result]):
    """A bounded queue with one worker thread. `process_batch` returns a result for each item."""

    def __init__(
        self,
        process_batch: Callable[[Sequence[Item]], list[Result]],
        capacity: int,
        batch_size: int,
    ) -> None:
        self._process_batch = process_batch
        self._free_capacity = capacity
        self._batch_size = batch_size
        self._pending: deque[tuple[Sequence[Item], asyncio.Future[list[Result]]]] = deque()
        self._executor = ThreadPoolExecutor(1)
        self._drain_task: asyncio.Task[None] | None = None

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        """Return the results for `items`, or raise the error that they alone would raise."""
        if len(items) > self._free_capacity:
            raise QueueFullError
        self._free_capacity -= len(items)
        future: asyncio.Future[list[Result]] = asyncio.get_running_loop().create_future()
        self._pending.append((items, future))
        if self._drain_task is None or self._drain_task.done():
            self._drain_task = asyncio.create_task(self._drain_queue())
        return await future

    async def _drain_queue(self) -> None:
        while self._pending:
            batch = []
            item_count = 0
            while self._pending and item_count < self._batch_size:
                batch.append(self._pending.popleft())
                item_count += len(batch[-1][0])
            requests = [items for items, _ in batch]
            outcomes = await asyncio.wrap_future(
                self._executor.submit(self._process_requests, requests)
            )
            self._free_capacity += item_count
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    def _process_requests(self, requests: list[Sequence[Item]]) -> list[list[Result] | Exception]:
        """Return each request's results or error. A failed batch is bisected to find the cause."""
        try:
            results = iter(self._process_batch([item for items in requests for item in items]))
        except Exception as error:  # noqa: BLE001 - raised again to the request that caused it
            if len(requests) == 1:
                return [error]
            midpoint = len(requests) // 2
            first_outcomes = self._process_requests(requests[:midpoint])
            return first_outcomes + self._process_requests(requests[midpoint:])
        return [[next(results) for _ in items] for items in requests]
