"""The Host and Origin check of the app and the service, against DNS rebinding and foreign pages."""

from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from explainers.utils.i18n import translate


class AllowedHostsMiddleware:
    """Rejects a request unless `is_allowed_host` accepts its Host and each Origin."""

    def __init__(self, app: ASGIApp, is_allowed_host: Callable[[str], bool]) -> None:
        self._app = app
        self._is_allowed_host = is_allowed_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or reject it with status 403."""
        if scope["type"] == "lifespan" or self._has_allowed_headers(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            message = translate("The Host and the Origin must be localhost or 127.0.0.1.")
            await JSONResponse({"detail": [{"loc": [], "msg": message}]}, 403)(scope, receive, send)

    def _has_allowed_headers(self, headers: Headers) -> bool:
        urls = ["//" + headers.get("host", ""), *headers.getlist("origin")]
        try:
            return all(self._is_allowed_host(urlsplit(url).hostname or "") for url in urls)
        except ValueError:
            return False
