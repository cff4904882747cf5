"""Helpers that run the app in a simulated tab (`AppTest`) and locate its elements."""

from streamlit.testing.v1 import AppTest

from components.state.store import WORKSPACES, Workspace

TIMEOUT_SECONDS = 120


def add_workspace(study, **fields):
    """Store and return a new workspace for `study`."""
    return WORKSPACES.add(Workspace(study, **fields))


def run_script(script, state=(), **query_params):
    """Run `script` in a new tab, with this session `state` and these URL parameters."""
    tab = AppTest.from_string(script, default_timeout=TIMEOUT_SECONDS)
    tab.query_params.update(query_params)
    for key, value in dict(state).items():
        tab.session_state[key] = value
    return tab.run()


def run_page(page_name, workspace, state=(), **query_params):
    """Run one page on `workspace`, without the sidebar."""
    script = f"import runpy\nrunpy.run_module('pages.{page_name}')"
    return run_script(script, state, study=workspace.token, **query_params)


def get_widget(widgets, label):
    """Return the first of `widgets` whose unescaped label is `label`."""
    return next(widget for widget in widgets if _unescape_markdown(widget.label) == label)


def get_element_text(elements):
    """Return the unescaped text of `elements`, separated by single spaces."""
    text = " ".join(element.value for element in elements)
    return " ".join(_unescape_markdown(text).split())


def get_error_messages(tab):
    """Return the text of every uncaught exception and error element in `tab`."""
    return [element.value for element in (*tab.exception, *tab.error)]


def get_chart_spec(tab, index=0):
    """Return the JSON of the Plotly chart at `index`."""
    return tab.get("plotly_chart")[index].proto.spec


def get_tab_workspace(tab):
    return WORKSPACES.get(tab.query_params["study"])


def drop_files(tab, *files):
    """Drop `files`, each a (name, bytes) pair, on the Start page together. Return `tab`."""
    uploads = [(name, content, "application/octet-stream") for name, content in files]
    return tab.file_uploader[0].set_value(uploads).run()


def _unescape_markdown(text):
    return text.replace("\\", "").replace("\N{WORD JOINER}", "")
