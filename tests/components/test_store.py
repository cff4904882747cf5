from components.state import pins
from components.state.store import Workspace, WorkspaceStore
from explainers.export.slide_redaction import SlideRedaction
from tests.support.app_driver import run_script

MEGABYTE = 2**20


def test_workspace_store_evicts_least_recently_used(loans):
    store = WorkspaceStore(max_bytes=150 * MEGABYTE)
    first = store.add(Workspace(loans.study))
    second = store.add(Workspace(loans.study))
    store.get(first.token)
    third = store.add(Workspace(loans.study))
    stored = [store.get(workspace.token) for workspace in (first, second, third)]
    assert stored == [first, None, third]


def test_workspace_store_counts_pins_toward_limit(loans, monkeypatch):
    store = WorkspaceStore(max_bytes=150 * MEGABYTE)
    idle = store.add(Workspace(loans.study))
    active = store.add(Workspace(loans.study))
    monkeypatch.setattr(pins, "WORKSPACES", store)
    monkeypatch.setattr(pins, "get_current_workspace", lambda: active)
    monkeypatch.setattr(pins, "build_slide_redaction", lambda *_: SlideRedaction())
    script = "from components.state.pins import add_pin\nadd_pin('Title', 'x' * 12 * 2**20)"

    run_script(script)
    assert store.get(idle.token) is idle
    run_script(script)
    assert (store.get(idle.token), store.get(active.token)) == (None, active)

    pins.remove_pin(active, next(iter(active.pins)))
    store.add(idle)
    assert store.get(active.token) is active
    assert active.pin_redactions.keys() == active.pins.keys()


def test_workspace_store_keeps_one_oversized_workspace(loans):
    store = WorkspaceStore(max_bytes=1000)
    first = store.add(Workspace(loans.study))
    second = store.add(Workspace(loans.study))
    assert (store.get(first.token), store.get(second.token)) == (None, second)
