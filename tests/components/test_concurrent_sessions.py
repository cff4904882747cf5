"""Several users on one server."""

import re

from explainers.utils import cache
from tests.support.app_driver import get_element_text, get_tab_workspace, run_script

MAX_CACHE_BYTES = 2**20


def run_overview(token):
    return run_script("import runpy\nrunpy.run_module('pages.overview')", study=token)


def test_sessions_share_bounded_cache_and_are_isolated(open_tab, monkeypatch):
    entry_sizes = []
    cache_sizes = []
    store_entry = cache.ResultCache.__setitem__

    def store_and_measure(results, key, value):
        store_entry(results, key, value)
        entry_sizes.append(cache.compute_byte_size(value))
        cache_sizes.append(results.byte_count)

    cache.clear_cache()
    monkeypatch.setattr(cache._results, "max_bytes", MAX_CACHE_BYTES)
    monkeypatch.setattr(cache.ResultCache, "__setitem__", store_and_measure)
    example_keys = ["loans", *["wine", "diabetes"] * 4, "loans"]
    tabs = [open_tab().button(key=f"example_{key}").click().run() for key in example_keys]
    tokens = [get_tab_workspace(tab).token for tab in tabs]
    assert all(run_overview(token).get("plotly_chart") for token in tokens)

    fingerprints = [get_tab_workspace(tab).study.model_data.fingerprint for tab in tabs]
    assert max(cache_sizes) <= MAX_CACHE_BYTES < sum(entry_sizes)
    assert len(set(fingerprints)) == 3
    assert len(set(tokens)) == 10
    assert all(re.fullmatch(r"[\w-]{22,}", token) for token in tokens)  # 128 random bits

    for tab, expected_token in [*zip(tabs, tokens, strict=True), (open_tab(), None)]:
        elements = (*tab.main, *tab.sidebar)
        payload = " ".join(str(getattr(element, "proto", "")) for element in elements)
        assert {token for token in tokens if token in payload} == {expected_token} - {None}
    for invalid_token in (tokens[0][:-1], "0", "loans", fingerprints[0]):
        assert "no longer open" in get_element_text(open_tab(open=invalid_token).warning)
        assert "no longer open" in get_element_text(run_overview(invalid_token).warning)
