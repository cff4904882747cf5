"""Printing and measuring HTML pages in headless Chrome, started through Kaleido."""

import asyncio
import base64
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

TIMEOUT_SECONDS = 300

logger = logging.getLogger(__name__)


def has_chrome() -> bool:
    """Return whether Chrome, Chromium or Edge is installed, or `BROWSER_PATH` names one."""
    from choreographer.browsers.chromium import Chromium

    path = Chromium.find_browser(skip_local=False)
    return path is not None and Path(path).is_file()


def format_missing_chrome_message() -> str:
    """Return the instructions for installing Chrome."""
    return translate(
        "PowerPoint and PDF need Chrome on the computer that runs Whybench, and none was found. "
        "Install Chrome or Chromium, run “plotly_get_chrome”, or set BROWSER_PATH. "
        "HTML needs none, and your browser can print it to PDF."
    )


def print_to_pdf(html: str) -> bytes:
    """Return `html` as a PDF, with the page size of its style sheet."""
    options = {"printBackground": True, "preferCSSPageSize": True, "generateTaggedPDF": True}
    return base64.b64decode(_run_command(html, "Page.printToPDF", options)["data"])


def evaluate_in_page(html: str, script: str) -> Any:
    """Return the value of the JavaScript expression `script`, once `html` is laid out."""
    reply = _run_command(html, "Runtime.evaluate", _build_evaluate_options(script))
    return reply["result"]["value"]


def _run_command(html: str, command: str, options: dict[str, Any]) -> Any:
    if not has_chrome():
        raise InputError(format_missing_chrome_message())
    coroutine = asyncio.wait_for(_run_command_async(html, command, options), TIMEOUT_SECONDS)
    # Use another thread, because a notebook's thread already runs an event loop.
    with ThreadPoolExecutor(1) as executor:
        try:
            return executor.submit(asyncio.run, coroutine).result()
        except (OSError, RuntimeError) as error:
            logger.debug("Chrome failed", exc_info=True)
            message = translate(
                "Chrome could not make this file ({reason}). Try again, or choose HTML, "
                "which needs no Chrome.",
                reason=str(error)[:200] or type(error).__name__,
            )
            raise InputError(message) from error


async def _run_command_async(html: str, command: str, options: dict[str, Any]) -> Any:
    """Send `html` over the DevTools pipe, so that no row data is written to disk."""
    from kaleido import Kaleido

    async with Kaleido(mathjax=False) as chrome:
        tab = chrome.get_tab()
        frame_id = (await _send_command(tab, "Page.getFrameTree", {}))["frameTree"]["frame"]["id"]
        await _send_command(tab, "Page.setDocumentContent", {"frameId": frame_id, "html": html})
        await _send_command(tab, "Runtime.evaluate", _build_evaluate_options("window.finished"))
        return await _send_command(tab, command, options)


async def _send_command(tab: Any, command: str, options: dict[str, Any]) -> Any:
    reply = await tab.send_command(command, options)
    if failure := reply.get("error") or reply["result"].get("exceptionDetails"):
        raise RuntimeError(failure)
    return reply["result"]


def _build_evaluate_options(script: str) -> dict[str, Any]:
    return {"expression": script, "awaitPromise": True, "returnByValue": True}
