import errno
import os
import time

import pytest

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_file, check_writable, whole_file


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(OSError(errno.ENOSPC, "No space left"), ConbrioError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    def write():
        with whole_file(tmp_path / "model") as file:
            file.write(b"half")
            raise failure

    (tmp_path / "model").write_text("old")
    with pytest.raises(seen):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_a_link_and_private_permissions_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with whole_file(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [".", "absent/model", "x" * 300])
def test_paths_that_cannot_be_written_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        check_writable(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "not a regular file"), ("absent", "There is no file"), ("x" * 300, "name too long")]
)
def test_paths_that_cannot_be_read_are_refused_with_the_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_file(tmp_path / name)


def test_a_write_clears_away_old_drafts_and_nothing_else(tmp_path):
    old, live, users = (tmp_path / name for name in (".conbrio-0123abcd.part", ".conbrio-89abcdef.part", "movie.part"))
    for path, hours in (old, 25), (live, 23), (users, 25):
        path.touch()
        os.utime(path, (time.time() - 3600 * hours,) * 2)
    with whole_file(tmp_path / "model") as file:
        file.write(b"new")
    assert set(tmp_path.iterdir()) == {live, users, tmp_path / "model"}
