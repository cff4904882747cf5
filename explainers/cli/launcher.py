"""Starting the app in this process, from a script, a notebook or the command line."""

from __future__ import annotations

import importlib
import importlib.util
import secrets
import sys
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, Protocol

from cachetools import FIFOCache

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.paths import APP_DIRECTORY

if TYPE_CHECKING:
    from explainers.core.settings import Label
    from explainers.core.study import Study

MAX_LAUNCHED_STUDIES = 8  # bounds the memory when a notebook cell is run repeatedly


class _Server(Protocol):
    """The interface of the app's server, which this package cannot import without Streamlit."""

    port: int
    url: str

    def open_browser(self, url: str) -> None: ...
    def wait_for_interrupt(self) -> None: ...


_studies: FIFOCache[str, Future[Study]] = FIFOCache(MAX_LAUNCHED_STUDIES)
_server: _Server | None = None


def launch(
    model: Any,
    data: Any,
    target: str | None = None,
    outcome: Label | None = None,
    cutoff: float | None = None,
    settings: Any = None,
    *,
    weight_column: str | None = None,
    output: str | float | None = None,
    target_scale: Literal["identity", "log", "log1p"] | None = None,
    exposure_column: str | Literal[False] | None = None,
    preprocessor: Any = None,
    match_versions: bool = False,
    trust: bool = False,
    auto_repair: bool = False,
    check_inputs: bool = True,
    port: int | None = None,
    block: bool | None = None,
    open_browser: bool = True,
) -> str:
    """Open the app on a model and a table, and return its URL.

    The app runs in this process, so the model may use your own classes and nothing is written to
    disk. Later calls share the first call's server.

    Parameters
    ----------
    model, data, target, outcome, cutoff, settings, preprocessor, match_versions, trust
        As for `open_study`.
    output, target_scale, weight_column, exposure_column, auto_repair, check_inputs
        As for `open_study`.
    port : int, optional
        The port to listen on. The default is 8501, or a free port if that one is in use.
    block : bool, optional
        Whether to wait until Ctrl+C. By default a script waits, and a notebook or an interactive
        prompt returns at once.
    open_browser : bool, default=True
        Whether to open the URL in the default browser.

    Returns
    -------
    str
        The URL that opens this study.

    Raises
    ------
    InputError
        If the study cannot be opened, or the app already runs on another port in this process.
    """
    from explainers.io.study_loading import open_study

    study = open_study(
        model,
        data,
        target,
        outcome,
        cutoff,
        settings,
        weight_column=weight_column,
        exposure_column=exposure_column,
        output=output,
        target_scale=target_scale,
        preprocessor=preprocessor,
        match_versions=match_versions,
        trust=trust,
        auto_repair=auto_repair,
        check_inputs=check_inputs,
    )
    return serve_app(lambda: study, port=port, block=block, open_browser=open_browser)


def serve_app(
    study_factory: Callable[[], Study] | None,
    *,
    port: int | None = None,
    block: bool | None = None,
    open_browser: bool = True,
) -> str:
    """Like `launch`. `study_factory`, if given, is called while the browser starts."""
    server = _get_or_start_server(port)
    url = server.url
    future = Future["Study"]()
    if study_factory:
        token = secrets.token_urlsafe(16)
        _studies[token] = future
        url += f"?open={token}"
    print(translate("Whybench is at {url}", url=url), flush=True)  # noqa: T201
    if open_browser:
        server.open_browser(url)
    if study_factory:
        future.set_result(study_factory())
    if block or (block is None and not _is_interactive()):
        print(translate("Press Ctrl+C to stop."), flush=True)  # noqa: T201
        server.wait_for_interrupt()
    return url


def get_launched_study(token: str) -> Study | None:
    """Return the study for a URL's `token` once it has loaded, or None if it is unknown."""
    future = _studies.get(token)
    return future.result() if future else None


def _is_interactive() -> bool:
    """Python's prompt, IPython and Jupyter all define a prompt string."""
    return hasattr(sys, "ps1") or bool(sys.flags.interactive)


def _get_or_start_server(port: int | None) -> _Server:
    global _server  # noqa: PLW0603
    if _server is None:
        _import_components()
        _server = importlib.import_module("components.shell.server").Server(port)
    elif port and port != _server.port:
        message = translate(
            "Whybench already runs on port {port} in this process. Leave the port out to use it.",
            port=_server.port,
        )
        raise InputError(message)
    return _server


def _import_components() -> None:
    """Import `components` by path. On `sys.path`, its directory could shadow a user's `data.py`."""
    init_path = APP_DIRECTORY / "components" / "__init__.py"
    if "components" not in sys.modules:
        spec = importlib.util.spec_from_file_location("components", init_path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules["components"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["components"])
        return
    package_paths = getattr(sys.modules["components"], "__path__", ())
    if not any(map(init_path.parent.samefile, package_paths)):
        message = translate(
            'Your code has imported a module called "components", a name that the app needs. '
            "Rename yours, or save the model and run: whybench MODEL DATA"
        )
        raise InputError(message)
