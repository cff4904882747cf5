"""Access control: a bearer token, or else loopback only."""

import ipaddress
import secrets

from starlette.datastructures import Headers

from explainers.service.request_parsing import make_http_error
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

TOKEN_VARIABLE = "WHYBENCH_TOKEN"  # noqa: S105 - `ps` would expose a command-line option
MIN_TOKEN_LENGTH = 16


def check_host_and_token(host: str, token: str | None) -> None:
    """Raise InputError for a non-loopback `host` without a token, or for a weak `token`."""
    params = {"variable": TOKEN_VARIABLE, "min_length": MIN_TOKEN_LENGTH}
    if token is None and not is_loopback(host):
        message = translate(
            'Other computers could reach "{host}". Set {variable} to a secret of {min_length} or '
            "more characters, which callers must then send.",
            host=host,
            **params,
        )
        raise InputError(message)
    if token is not None and (len(token) < MIN_TOKEN_LENGTH or not token.isascii() or " " in token):
        raise InputError(
            translate(
                "{variable} needs {min_length} or more ASCII characters, without spaces.", **params
            )
        )


def check_token(headers: Headers, token: str) -> None:
    """Raise HTTP 401 unless `headers` contain the bearer `token`."""
    scheme, _, received_token = headers.get("authorization", "").partition(" ")
    is_match = secrets.compare_digest(received_token.encode(), token.encode())
    if scheme.lower() != "bearer" or not is_match:
        message = translate("Send the service's token in the header “Authorization: Bearer …”.")
        raise make_http_error(401, message, {"WWW-Authenticate": "Bearer"})


def is_loopback(host: str | None) -> bool:
    """Return whether `host` is "localhost" or a loopback address."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
