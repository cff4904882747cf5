import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from explainers import attributions, open_study, review, with_rows
from explainers.utils import cache


def test_cached_shares_one_computation_between_concurrent_callers():
    calls = []
    barrier = threading.Barrier(4)

    @cache.cached
    def compute_slowly(key):
        calls.append(key)
        time.sleep(0.1)
        return object()

    def call_after_barrier(_):
        barrier.wait()
        return compute_slowly("key")

    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(call_after_barrier, range(4)))
    assert (len(results), calls) == (1, ["key"])


def test_cached_recomputes_after_interruption():
    errors = iter([KeyboardInterrupt(), None])

    @cache.cached
    def raise_on_first_call():
        if error := next(errors):
            raise error
        return "done"

    with pytest.raises(KeyboardInterrupt):
        raise_on_first_call()
    assert raise_on_first_call() == "done"


def test_cache_evicts_least_recently_used_result(monkeypatch):
    monkeypatch.setattr(cache, "_results", cache.ResultCache(25_000))
    make_array = cache.cached(lambda name: np.zeros(10_000, np.uint8))

    for name in "abac":
        make_array(name)

    assert [cache.get_cached(make_array, name) is not None for name in "abc"] == [True, False, True]


def open_linear_study(row_count, column_count):
    generator = np.random.default_rng(row_count)
    table = pd.DataFrame(generator.normal(size=(row_count, column_count))).add_prefix("x")
    target = (table.x0 + generator.normal(size=row_count) > 0).astype(int)
    return open_study(LogisticRegression().fit(table, target), table.assign(target=target))


def test_cache_keeps_every_unit_of_a_table_beyond_the_default_limit(monkeypatch, caplog):
    array_bytes = 2000 * 20 * 8
    monkeypatch.setattr(cache, "DEFAULT_MAX_BYTES", array_bytes * 3 // 2)
    monkeypatch.setattr(cache._results, "max_bytes", None)
    monkeypatch.setattr(cache._results, "reservations", weakref.WeakKeyDictionary())
    cache.clear_cache()
    study = open_linear_study(2000, 20)
    caplog.set_level("DEBUG", cache.logger.name)
    computation_counts = []
    for _ in range(3):
        caplog.clear()
        for unit in ("prediction", "score"):
            attributions(study).in_unit(unit)
        computation_counts.append(len(caplog.records))
    assert computation_counts[0] > 0
    assert computation_counts[1:] == [0, 0]
    assert cache._results.byte_count <= 5 * array_bytes

    del study
    gc.collect()
    assert cache._results.get_capacity() == cache.DEFAULT_MAX_BYTES


def test_cache_never_evicts_a_source_for_its_derived_result(monkeypatch):
    monkeypatch.setattr(cache, "_results", cache.ResultCache(15_000))
    source_calls = []

    @cache.cached
    def compute_source():
        source_calls.append(1)
        return np.ones(10_000, np.uint8)

    compute_derived = cache.cached(lambda: compute_source() * 2)
    for _ in range(3):
        assert (compute_source()[0], compute_derived()[0]) == (1, 2)
    assert len(source_calls) == 1
    assert cache._results.byte_count <= 15_000


def test_cache_counts_array_arguments(monkeypatch):
    monkeypatch.setattr(cache, "_results", cache.ResultCache(25_000))
    compute_sum = cache.cached(lambda values: int(values.sum()))
    for value in range(10):
        compute_sum(np.full(10_000, value, np.uint8))
    assert len(cache._results) == 2


def test_compute_byte_size_counts_tables_sparse_matrices_and_strings():
    assert cache.compute_byte_size([open_linear_study(500, 4).model_data]) >= 500 * 4 * 8
    assert cache.compute_byte_size(sparse.csr_array(np.ones((100, 100)))) >= 100 * 100 * 12
    assert cache.compute_byte_size(pd.Series(["x" * 1000] * 10, dtype=object)) >= 10_000


def test_cache_does_not_keep_a_closed_study_alive():
    pytest.importorskip("shap")  # its first import stores a traceback, and so the caller's frames
    study = open_linear_study(200, 3)
    review(study)
    reference = weakref.ref(study.model_data)
    del study
    gc.collect()
    assert reference() is None


def test_cached_stores_results_of_new_rows_in_their_local_cache():
    study = open_linear_study(200, 3)
    new_rows = with_rows(study, study.table.head(2)).model_data
    count_rows = cache.cached(lambda model_data: len(model_data.rows))
    shared_keys = set(cache._results)

    assert count_rows(new_rows) == cache.get_cached(count_rows, new_rows) == 2
    assert new_rows.local_cache[count_rows.cache_key(new_rows)] == 2
    assert set(cache._results) == shared_keys
