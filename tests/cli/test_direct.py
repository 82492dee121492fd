"""Large outputs, which go around the page cache where the file system allows: by name, and through the shell."""

import ctypes
import mmap
import os
import subprocess

from support import ProgramTest

LINES = [b"%0996d\n" % number for number in range(1000)]  # Of an odd length, so that writes end inside pages.
WORKERS = "--threads=8 -S2G --format=lines"


def cached_share(path):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapped:
        pages = ctypes.create_string_buffer(-(-len(mapped) // mmap.PAGESIZE))
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapped)))
        if ctypes.CDLL(None, use_errno=True).mincore(address, ctypes.c_size_t(len(mapped)), pages):
            raise OSError(ctypes.get_errno(), "mincore")
        return sum(page & 1 for page in pages.raw) / len(pages)


class LargeOutput(ProgramTest):
    def write_input(self, copies=24):
        self.write("in", b"".join(reversed(LINES)) * copies)
        return b"".join(line * copies for line in LINES)

    def check(self, script, want, *, is_direct):
        self.assert_done(self.shell(script, WORKERS))
        share = cached_share(self.folder / "out")
        self.assertTrue(self.read("out") == want, f"wrong bytes from: {script}")
        kind = subprocess.run(["stat", "-f", "-c", "%t", self.folder], capture_output=True, text=True, check=True).stdout.strip()
        if is_direct and kind in ("ef53", "58465342"):  # ext4 and XFS
            self.assertLess(share, 0.7, f"written through the page cache: {script}")
        os.unlink(self.folder / "out")

    def test_named(self):
        want = self.write_input()
        self.check("numasort in -o out", want, is_direct=True)
        self.check("numasort in -o out --no-sync", want, is_direct=True)
        self.check("numasort in -o out --threads=20", want, is_direct=True)  # So many flush on the way.

    def test_redirected(self):
        want = self.write_input()
        self.check("numasort in >out", want, is_direct=True)
        self.check("{ echo head; numasort in; echo foot; } >out", b"head\n" + want + b"foot\n", is_direct=True)
        self.check("echo head >out; numasort in >>out; echo foot >>out", b"head\n" + want + b"foot\n", is_direct=False)
        self.check("{ numasort in; echo foot >&2; } >out 2>&1", want + b"foot\n", is_direct=False)
        self.check("cat in in >out; numasort in 1<>out", want + self.read("in"), is_direct=False)

    def test_of_unknown_size(self):
        """A redirected file is written in order until it proves large."""
        lines = [b"%0996d\n" % number for number in range(48_000)]
        self.write("in", b"".join(lines[::-1] + lines[:1000]))
        want = b"".join(lines)
        self.check("numasort -u in -o out", want, is_direct=True)
        self.check("numasort -u in -o out --no-sync", want, is_direct=True)
        self.check("{ echo head; numasort -u in; echo foot; } >out", b"head\n" + want + b"foot\n", is_direct=True)
