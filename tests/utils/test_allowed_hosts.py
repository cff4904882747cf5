import asyncio
from unittest.mock import AsyncMock

import pytest
import streamlit as st

from app import is_allowed_host
from explainers.service.access import is_loopback
from explainers.utils.allowed_hosts import AllowedHostsMiddleware


@pytest.mark.parametrize("predicate", [is_allowed_host, is_loopback])
@pytest.mark.parametrize("scope_type", ["http", "websocket"])
@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({"host": "localhost:8501"}, True),
        ({"host": "127.0.0.1:9000", "origin": "http://localhost:8501"}, True),
        ({}, False),
        ({"host": "localhost.other.invalid"}, False),
        ({"host": "[localhost"}, False),
        ({"host": "localhost", "origin": "https://other.invalid"}, False),
        ({"host": "localhost", "origin": "null"}, False),
    ],
)
def test_allowed_hosts_middleware_passes_only_local_requests(
    monkeypatch, predicate, scope_type, headers, is_allowed
):
    monkeypatch.setattr(st, "get_option", {"server.allowedHosts": ["localhost", "127.0.0.1"]}.get)
    app = AsyncMock()
    send = AsyncMock()
    raw_headers = [(name.encode(), value.encode()) for name, value in headers.items()]
    asyncio.run(
        AllowedHostsMiddleware(app, predicate)(
            {"type": scope_type, "headers": raw_headers}, AsyncMock(), send
        )
    )
    assert (app.called, send.called) == (is_allowed, not is_allowed)
