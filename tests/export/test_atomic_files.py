import stat

import pytest

from explainers.export.atomic_files import open_atomic
from explainers.utils.errors import InputError


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    return path


def test_open_atomic_replaces_on_success_and_keeps_mode(existing_path):
    existing_path.chmod(0o600)
    with open_atomic(existing_path) as file:
        file.write(b"new")
        file.flush()
        assert existing_path.read_text() == "old"
    assert existing_path.read_text() == "new"
    assert stat.S_IMODE(existing_path.stat().st_mode) == 0o600


def test_open_atomic_cleans_up_after_interrupt(existing_path):
    with pytest.raises(KeyboardInterrupt), open_atomic(existing_path):
        raise KeyboardInterrupt
    assert existing_path.read_text() == "old"
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_open_atomic_follows_symlink(existing_path):
    link = existing_path.with_name("latest.csv")
    link.symlink_to(existing_path)
    with open_atomic(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert existing_path.read_text() == "new"


@pytest.mark.parametrize(
    ("relative_path", "message"), [(".", "not a file"), ("no/a.csv", "No such file")]
)
def test_open_atomic_rejects_invalid_path_on_entry(tmp_path, relative_path, message):
    with pytest.raises(InputError, match=message), open_atomic(tmp_path / relative_path):
        pytest.fail("The block was entered.")


def test_open_atomic_keeps_part_file_of_running_writer(existing_path):
    other_path = existing_path.with_name("other.csv")
    with open_atomic(existing_path) as file:
        file.write(b"first")
        with open_atomic(other_path) as other_file:
            other_file.write(b"second")
    assert (existing_path.read_text(), other_path.read_text()) == ("first", "second")
    assert set(existing_path.parent.iterdir()) == {existing_path, other_path}
