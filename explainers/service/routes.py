"""The service's routes and limits."""

import logging
from collections.abc import Sequence
from functools import partial

import orjson
from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from explainers.core.study import Study
from explainers.export.records.creation import RecordBuilder
from explainers.export.records.schema import Json, JsonScalar, Record
from explainers.io.limits import MEGABYTE
from explainers.service.access import check_token, is_loopback
from explainers.service.batching import BatchQueue, QueueFullError
from explainers.service.request_parsing import RequestParser, RequestRow, make_http_error
from explainers.utils.allowed_hosts import AllowedHostsMiddleware
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate, use_locale
from explainers.utils.version import __version__

MAX_BODY_BYTES = 4 * MEGABYTE
# Keyed by `counterfactual`: the row limits for one request, and for the whole queue.
MAX_REQUEST_ROWS = {False: 1_000, True: 10}
MAX_QUEUED_ROWS = {False: 2_000, True: 20}

_ROWS_PER_BATCH = {False: 128, True: 1}  # counterfactual searches do not benefit from batching

logger = logging.getLogger(__name__)


class CategoryWarning(BaseModel):
    """An unseen category that the model accepted."""

    feature: str
    value: JsonScalar
    message: str


class RecordWithWarnings(Record):
    """The response for a row with unseen categories. The fingerprint does not cover `warnings`."""

    warnings: list[CategoryWarning]


def build_service_app(study: Study, token: str | None = None) -> FastAPI:
    """Return the warmed-up ASGI app. Without a `token`, it accepts only loopback Host headers."""
    endpoints = _Endpoints(study, token)
    app = FastAPIOffline(
        title="Whybench",
        version=__version__,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # the default validator is an external site
    )
    app.add_api_route(
        "/explain",
        endpoints.explain,
        methods=["POST"],
        response_model=Record | RecordWithWarnings | list[Record | RecordWithWarnings],
        openapi_extra=_build_request_docs(endpoints.parser, requires_token=token is not None),
    )
    app.add_api_route("/health", endpoints.health)
    if token is None:
        app.add_middleware(AllowedHostsMiddleware, is_loopback)
    else:
        schemes = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["components"]["securitySchemes"] = schemes
    return app


class _Endpoints:
    """Counterfactual requests have their own queue, so that they never delay the others."""

    def __init__(self, study: Study, token: str | None) -> None:
        self._record_builder = RecordBuilder(study)
        self._token = token
        self._language = study.settings.language
        self.parser = RequestParser(self._record_builder)
        self._queues = {
            counterfactual: BatchQueue(
                partial(self._build_records, counterfactual),
                MAX_QUEUED_ROWS[counterfactual],
                _ROWS_PER_BATCH[counterfactual],
            )
            for counterfactual in (False, True)
        }
        (first_record,) = self._record_builder.build_for_new_rows(
            study.table.head(1), counterfactual=False
        )
        self._fingerprint = first_record["computation_log"]["study_fingerprint"]

    async def explain(self, request: Request, counterfactual: bool = False) -> Response:
        """Give a record for one row, or a list of records for a list of rows.

        With `counterfactual`, each record also says what would change the decision.
        """
        with use_locale(self._language):
            if self._token is not None:
                check_token(request.headers, self._token)
            rows, is_list = self.parser.parse_rows(
                await _read_body(request), MAX_REQUEST_ROWS[counterfactual]
            )
            records = await self._submit_rows(rows, counterfactual)
        content = b"[%b]" % b",".join(records) if is_list else records[0]
        return Response(content, media_type="application/json")

    async def health(self) -> dict[str, str]:
        """Say that the service is ready, and which model, data and settings it has."""
        return {"status": "ok", "study_fingerprint": self._fingerprint}

    async def _submit_rows(self, rows: list[RequestRow], counterfactual: bool) -> list[bytes]:
        try:
            return await self._queues[counterfactual].submit(rows)
        except QueueFullError:
            message = translate("The service is busy. Try again in a moment.")
            raise make_http_error(503, message, {"Retry-After": "1"}) from None
        except InputError as error:
            raise make_http_error(422, str(error)) from None
        except Exception as error:  # noqa: BLE001 - its message could hold a customer's values
            logger.error("A request failed with %s.", type(error).__name__)
            raise make_http_error(
                500, translate("The service could not explain these rows.")
            ) from None

    def _build_records(self, counterfactual: bool, rows: Sequence[RequestRow]) -> list[bytes]:
        with use_locale(self._language):
            records = self._record_builder.build_for_new_rows(
                self.parser.build_frame(rows), counterfactual
            )
            for record in records:
                if warnings := self.parser.categories.list_warnings(record["input"]):
                    record["warnings"] = warnings
        return list(map(orjson.dumps, records))


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if max(len(body), int(request.headers.get("content-length", 0))) > MAX_BODY_BYTES:
                limit = MAX_BODY_BYTES // MEGABYTE
                message = translate("The body is larger than the limit of {limit} MB.", limit=limit)
                raise make_http_error(413, message)
    except ClientDisconnect:
        raise make_http_error(400, translate("The body was cut short.")) from None
    return bytes(body)


def _build_request_docs(parser: RequestParser, requires_token: bool) -> Json:
    """Return the OpenAPI request body. If `requires_token`, omit the example, which shows data."""
    row_schema = parser.build_schema()
    list_schema = {
        "type": "array",
        "items": row_schema,
        "minItems": 1,
        "maxItems": MAX_REQUEST_ROWS[False],
    }
    content: Json = {"schema": {"oneOf": [row_schema, list_schema]}}
    docs: Json = {"requestBody": {"required": True, "content": {"application/json": content}}}
    if requires_token:
        return docs | {"security": [{"token": []}]}
    content["example"] = parser.build_example()
    return docs
