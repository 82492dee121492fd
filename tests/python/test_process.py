"""The GIL, progress, Ctrl-C and child processes. A job that reads a named pipe runs for as long as the test likes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import numasort

LINES = "some line\n" * 3_000_000


def test_other_threads_run_and_progress_is_told():
    os.mkfifo("pipe")
    reports, has_read = [], threading.Event()

    def watch(now):
        reports.append((now, threading.get_ident()))
        if now.records_in:
            has_read.set()

    def write():
        with open("pipe", "w") as pipe:
            pipe.write(LINES)
            has_read.wait(100)

    threading.Thread(target=write).start()
    numasort.sort_file("pipe", "out", progress=watch)
    assert any(now.records_in and now.fraction is None for now, _ in reports)
    assert reports[-1][0] == numasort.Progress("done", 1, len(LINES), 3_000_000, 3_000_000, 0)
    assert {thread for _, thread in reports} == {threading.get_ident()}


def test_an_exception_in_the_callback_stops_the_job():
    os.mkfifo("pipe")
    with pytest.raises(ZeroDivisionError):
        numasort.sort_file("pipe", "out", progress=lambda _: 1 / 0)
    assert sorted(os.listdir()) == ["in.csv", "pipe"]


INTERRUPTED = """
import os, signal, numasort
signal.signal(signal.SIGINT, signal.default_int_handler)
descriptors = os.listdir("/proc/self/fd")
try:
    numasort.sort_file("-", "out", spill="always", run_rows=1000, temporary_directory="scratch",
                       progress=lambda now: now.bytes_spilled and print("spilled", flush=True))
except KeyboardInterrupt:
    print("interrupted", os.listdir("/proc/self/fd") == descriptors, os.listdir("scratch"))
"""


def test_ctrl_c_leaves_nothing():
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        child.stdin.write(LINES)
        child.stdin.flush()
        assert child.stdout.readline() == "spilled\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read().endswith("interrupted True []\n")
    assert sorted(os.listdir()) == ["in.csv", "scratch"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_sort_after_their_parent(method):
    Path("many").write_text(LINES[:4_000_000])
    assert numasort.sort_file("many", "out", threads=2).threads == 2
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(numasort.sort_file, ("many", "out"), {"threads": 2}).get(100).records_out == 400_000
        with pytest.raises(numasort.FileError, match="missing"):
            pool.apply_async(numasort.sort_file, ("missing", "out")).get(100)


def test_it_needs_no_other_package():
    script = "import numasort; print(numasort.sort_file('in.csv', 'out.csv', by='city').records_out, numasort.__version__)"
    version = subprocess.check_output([Path(os.environ["NUMASORT_BIN"]) / "numasort", "--version"], text=True).split()[1]
    assert subprocess.check_output([sys.executable, "-S", "-c", script], text=True) == f"3 {version}\n"
