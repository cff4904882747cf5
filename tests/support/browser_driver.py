"""Playwright helpers that operate the app in Chromium."""

import io
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import joblib
from playwright.sync_api import expect, sync_playwright

from tests.support.app_server import find_free_port, run_server_process

TIMEOUT_MS = 90_000  # the first study may wait for the numba kernels to compile

_IDLE_SELECTOR = '[data-testid="stApp"][data-test-script-state="notRunning"]'
_CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--disable-gpu-compositing",  # emulating a GPU uses a whole core
    "--disable-gpu-rasterization",
]

expect.set_options(timeout=TIMEOUT_MS)


def find_chromium():
    return shutil.which(os.environ.get("CHROMIUM", "chromium"))


def launch_chromium(playwright):
    """Launch a browser that can resolve loopback host names only."""
    return playwright.chromium.launch(executable_path=find_chromium(), args=_CHROMIUM_FLAGS)


@contextmanager
def open_local_tab(browser, **context_options):
    """Yield a 1280x720 tab. On exit, fail if any request was for an external host."""
    requested_urls = []

    def record_request(request):
        requested_urls.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 720}, **context_options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        context.on("request", record_request)
        context.on("page", lambda page: page.on("websocket", record_request))
        yield context.new_page()
    external_urls = list(filter(_is_external_url, requested_urls))
    assert not external_urls, f"The page requested external URLs: {external_urls}"


@contextmanager
def run_whybench_in_browser(executable, **context_options):
    """Run the `whybench` command `executable` in an empty directory. Yield (server, tab)."""
    port = find_free_port()
    with (
        tempfile.TemporaryDirectory() as directory,
        run_server_process([executable, f"--port={port}"], port, Path(directory)) as server,
        sync_playwright() as playwright,
        open_local_tab(launch_chromium(playwright), **context_options) as page,
    ):
        yield server, page


def get_main_area(page):
    return page.get_by_test_id("stMain")


def get_sidebar(page):
    return page.get_by_test_id("stSidebar")


def get_menu_titles(page):
    return page.locator(".st-key-menu a p").all_inner_texts()


def get_narrative_sentences(page):
    """Return the three sentences of the Customer page."""
    paragraph = page.locator(".st-key-narrative p:has(br)")
    return paragraph.inner_text().replace("\N{WORD JOINER}", "").splitlines()


def get_visible_text(page):
    """Return all text on the page and in its charts, without the word joiners of escaping."""
    texts = [page.locator("body").inner_text(), *page.locator(".main-svg text").all_text_contents()]
    return "\n".join(texts).replace("\N{WORD JOINER}", "")


def get_url_row_index(page):
    return int(re.search(r"row=(\d+)", page.url)[1])


def wait_until_idle(page):
    """Wait until the script run has finished and no element is stale."""
    expect(page.locator(_IDLE_SELECTOR)).to_be_visible()
    expect(page.locator('[data-stale="true"], [data-testid="stSkeleton"]')).to_have_count(0)


def wait_for_study(page):
    """Wait until the Start page displays an open study."""
    expect(page.get_by_role("button", name="See what drives the model")).to_be_visible()
    wait_until_idle(page)


def make_model_upload(model):
    """Return the (name, bytes) of a joblib file of `model`."""
    buffer = io.BytesIO()
    joblib.dump(model, buffer)
    return "model.joblib", buffer.getvalue()


def make_table_upload(table, file_name="table.csv"):
    """Return the (name, bytes) of a CSV file of `table`."""
    return file_name, table.to_csv(index=False).encode()


def upload_to_dropzone(page, uploader_name, *files):
    """Upload `files`, all paths or all (name, bytes) pairs, to an uploader such as "study"."""
    payloads = [
        {"name": file[0], "mimeType": "application/octet-stream", "buffer": file[1]}
        if isinstance(file, tuple)
        else file
        for file in files
    ]
    zone = page.locator(f'[class*="st-key-zone_{uploader_name}"]')
    zone.locator("input[type=file]").set_input_files(payloads)


def open_study_files(page, url, model_file, table_file):
    page.goto(url)
    files = [
        file if isinstance(file, tuple) else (file.name, file.read_bytes())
        for file in (model_file, table_file)
    ]
    upload_to_dropzone(page, "study", *files)
    wait_for_study(page)


def open_example_study(page, url, example_key):
    page.goto(url)
    page.locator(f".st-key-example_{example_key} button").click()
    wait_for_study(page)


def click_menu_link(page, title):
    """Open the page `title` from the menu, and assert that it renders without an error."""
    page.locator(".st-key-menu").get_by_role("link", name=title).click()
    expect(page).to_have_title(f"{title} · Whybench")
    wait_until_idle(page)
    assert get_main_area(page).get_by_test_id("stAlertContentError").all_inner_texts() == []


def click_button(page, label):
    page.get_by_role("button", name=label).click()


def click_download(page, button):
    """Click the locator `button`, and return the Playwright `Download` that it starts."""
    with page.expect_download() as download_event:
        button.click()
    return download_event.value


def select_sidebar_option(page, label, option):
    get_sidebar(page).get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    wait_until_idle(page)


def submit_text(page, label, text):
    """Fill the input `label` with `text`, and press Enter."""
    text_input = page.get_by_label(label, exact=True)
    text_input.fill(text)
    text_input.press("Enter")
    wait_until_idle(page)


def search_row_id(page, row_id):
    search_input = page.locator(".st-key-row_search input")
    search_input.fill(row_id)
    search_input.press("Enter")
    expect(page.locator(".st-key-narrative")).to_contain_text(f" {row_id} ")
    wait_until_idle(page)


def hover_over_marker(page, marker):
    """Move the pointer by coordinates, since Plotly listens on a layer above its markers."""
    bounds = marker.bounding_box()
    page.mouse.move(bounds["x"] + bounds["width"] / 2, bounds["y"] + bounds["height"] / 2)
    expect(page.locator(".hovertext")).to_be_visible()


def click_at_pointer(page):
    page.mouse.down()
    page.mouse.up()


def _is_external_url(url):
    return urlsplit(url).hostname not in {None, "127.0.0.1", "localhost"}
