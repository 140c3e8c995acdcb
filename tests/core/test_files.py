import os
import signal
import subprocess
import sys
import time

import pytest

from sigverify.core.files import staged, write_atomically
from sigverify.core.locks import locked
from tests.support import at_once

KILLED_AT = """
import os, signal, sys
from sigverify.core.files import write_atomically
setattr(os, sys.argv[2], lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
write_atomically(sys.argv[1], b"new secret")
"""


def killed_at(call, path):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, path, call]).returncode == -signal.SIGKILL


def contents(folder):
    return sorted(data for path in folder.rglob("*") if path.is_file() and (data := path.read_bytes()))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has files without a name.")
def test_a_kill_while_writing_leaves_no_copy(tmp_path):
    write_atomically(tmp_path / "template", b"old")
    killed_at("fsync", tmp_path / "template")
    assert contents(tmp_path) == [b"old"]


@pytest.mark.parametrize("written_next", ["template", "another"])
def test_what_a_kill_at_the_last_step_leaves_goes_with_the_next_write_in_that_folder(tmp_path, written_next):
    write_atomically(tmp_path / "template", b"old")
    killed_at("replace", tmp_path / "template")
    assert contents(tmp_path) == [b"new secret", b"old"]
    write_atomically(tmp_path / written_next, b"next")
    assert set(os.listdir(tmp_path)) == {"template", written_next}


def test_only_what_is_ours_and_abandoned_is_cleared_away(tmp_path):
    kept = {".sigverify-settings", "video.part", ".notes.lock"}
    for name in (*kept, ".sigverify-k3x_9abq.part"):
        (tmp_path / name).write_text("something")
    with staged(tmp_path / "slow") as unfinished:
        unfinished.write_text("under way")
        at_once(lambda name: write_atomically(tmp_path / name, b"x"), ["quick"])
    assert (set(os.listdir(tmp_path)), (tmp_path / "slow").read_text()) == (kept | {"slow", "quick"}, "under way")


@pytest.mark.parametrize("nameless_files", [True, False])
def test_a_file_is_private_follows_a_link_and_may_have_the_longest_name(tmp_path, monkeypatch, nameless_files):
    if not nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (link := tmp_path / "link").symlink_to(target := tmp_path / ("x" * 255))
    write_atomically(link, b"data")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, b"data", 0o600)


def test_of_many_who_would_not_replace_a_file_only_one_writes_it(tmp_path):
    def wins(data):
        try:
            write_atomically(tmp_path / "file", data, replace=False)
        except FileExistsError:
            return False
        return True

    winners = at_once(wins, [bytes([number]) for number in range(8)])
    assert (sum(winners), (tmp_path / "file").read_bytes()) == (1, bytes([winners.index(True)]))


def test_holders_of_a_lock_take_turns_by_whichever_name(tmp_path):
    (counter := tmp_path / "counter").write_text("0")
    (link := tmp_path / "link").symlink_to(counter)

    def count(path):
        for _ in range(10):
            with locked(path):
                before = int(path.read_text())
                time.sleep(0.001)
                write_atomically(path, str(before + 1).encode())

    at_once(count, [counter, link] * 2)
    assert (counter.read_text(), sorted(os.listdir(tmp_path))) == ("40", ["counter", "link"])
