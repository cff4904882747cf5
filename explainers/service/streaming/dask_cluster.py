"""Explanation of row batches on a Dask cluster. Only the client needs access to the files."""

import uuid
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from explainers.analysis.local.text.reasons import ReasonBasis
from explainers.core.study import Study
from explainers.service.streaming.batches import RowBatch
from explainers.service.streaming.csv_output import BatchResult, explain_batch
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

CONNECT_TIMEOUT_SECONDS = 30  # for the scheduler, and for its first worker

_BATCHES_PER_THREAD = 2


class _StudyPlugin(WorkerPlugin):
    """The scheduler sends a plugin once to each worker, including any that joins later."""

    def __init__(self, study: Study) -> None:
        self.study = replace(study, load_result=replace(study.load_result, inputs=None))


def explain_on_cluster(
    address: str, study: Study, basis: ReasonBasis, batches: Iterable[RowBatch]
) -> Generator[BatchResult, None, None]:
    """Yield each batch's result once, in order. The scheduler retries a lost worker's tasks.

    At most `_BATCHES_PER_THREAD` batches for each worker thread are in flight, which bounds memory.
    """
    plugin_name = f"whybench-{uuid.uuid4().hex}"
    with _connect_client(address) as client:
        client.register_plugin(_StudyPlugin(study), plugin_name)
        try:
            submissions = (
                client.submit(_explain_on_worker, plugin_name, basis, batch, pure=False)
                for batch in batches
            )
            running = deque(
                islice(submissions, _BATCHES_PER_THREAD * sum(client.nthreads().values()))
            )
            while running:
                yield running.popleft().result()
                running.extend(islice(submissions, 1))
        finally:
            client.unregister_worker_plugin(plugin_name)


def _explain_on_worker(plugin_name: str, basis: ReasonBasis, batch: RowBatch) -> BatchResult:
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, _StudyPlugin)
    return explain_batch(plugin.study, basis, batch)


@contextmanager
def _connect_client(address: str) -> Iterator[Any]:
    try:
        with Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, CONNECT_TIMEOUT_SECONDS)
            yield client
    except InputError:
        raise
    except (OSError, ValueError, ImportError, CancelledError, KilledWorker) as error:
        message = translate(
            "The Dask cluster at {address} could not do the work: {reason}. Check that its "
            "scheduler and workers are running, with the same libraries as here.",
            address=address,
            reason=str(error).strip().partition("\n")[0].rstrip("."),
        )
        raise InputError(message) from error
