import pytest

from explainers.examples import open_example
from tests.support.app_driver import add_workspace, run_script


@pytest.fixture(autouse=True)
def disable_component_discovery(monkeypatch):
    """Each new tab would scan every installed package for components. The app needs none."""
    method = "components.v2.component_manager.BidiComponentManager.discover_and_register_components"
    monkeypatch.setattr(f"streamlit.{method}", lambda *_, **__: None)


@pytest.fixture
def open_tab():
    """A function that opens the Start page in a new tab, with the given URL parameters."""

    def run_app(**query_params):
        tab = run_script("from app import main\nmain()", **query_params)
        assert not tab.exception
        return tab

    return run_app


@pytest.fixture
def loans():
    """A new workspace of the loans example."""
    return add_workspace(open_example("loans"))
