"""Inputs that change while the job runs. The last input is a FIFO, which holds the job after it has sampled the rest."""

import gzip
import os

from support import PATIENCE_SECONDS, ProgramTest, Result

# A tiny file is read whole when it is sampled, and many rows would end the sampling before the FIFO.
FILLER = "9" * 9000 + "\n"
TOP = "k\n" + FILLER


class Changing(ProgramTest):
    def sort_around(self, script, first=TOP + "3\n1\n", second=TOP + "4\n2\n"):
        self.new_folder()
        for name, data in (("first", first), ("second", second), ("top", TOP), ("out", "old")):
            os.utime(self.folder / self.write(name, data), (1, 1))
        os.mkfifo(self.folder / "fifo")
        process = self.start("first", "second", "fifo", "--by=k", "-o", "out")
        self.assert_done(self.shell(f"exec 3>fifo; {script}; printf 'k\\n0\\n' >&3"))
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        return Result(script, process.returncode, output, errors)

    def test_rewritten_input_stops_the_job(self):
        for name in ("first", "second"):
            for rows in (r"7\n8\n", r"7\n8\n9\n", ""):
                with self.subTest(name, rows=rows):
                    self.assert_refused(self.sort_around(f"(cat top; printf '{rows}') >{name}"), name, "changed")
                    self.assert_same(self.read("out"), "old")

    def test_rewritten_compressed_input_stops_the_job(self):
        result = self.sort_around(r"printf 'k\n7\n8\n9\n' | gzip >second", second=gzip.compress(b"k\n4\n2\n"))
        self.assert_refused(result, "second", "changed")

    def test_tiny_input_is_never_mixed_from_two_versions(self):
        result = self.sort_around(r"printf 'k\n7\n8\n' >first", first="k\n3\n1\n")
        # A file that has only just been written is watched like a large one.
        if result.status:
            self.assert_refused(result, "first", "changed")
        self.assert_same(self.read("out"), "old" if result.status else "k\n0\n1\n2\n3\n4\n" + FILLER)

    def test_growing_log_is_sorted_as_first_seen(self):
        self.assert_done(self.sort_around("echo 8 >>first; echo 8 >>second"))
        self.assert_same(self.read("out"), "k\n0\n1\n2\n3\n4\n" + 2 * FILLER)

    def test_half_written_line_is_left_out(self):
        self.assert_done(self.sort_around(r"echo 5 >>first; printf '\n8\n' >>second", TOP + "3\n1", TOP + "4\n2"))
        self.assert_same(self.read("out"), "k\n0\n2\n3\n4\n" + 2 * FILLER)

    def test_tiny_input_that_changes_before_it_is_opened_is_read_whole(self):
        """All paths are looked at before the FIFO is opened."""
        for script, want in (("echo 33 >>tiny", "1\n22\n33\n"), ("echo 3 >tiny", "1\n3\n"), ("echo 44 >new; mv new tiny", "1\n44\n")):
            self.new_folder()
            self.write("tiny", "22\n")
            os.mkfifo(self.folder / "fifo")
            process = self.start("fifo", "tiny")
            self.assert_done(self.shell(f"exec 3>fifo; echo 1 >&3; sleep 0.03; {script}; sleep 0.03"))
            self.assert_same(process.communicate(timeout=PATIENCE_SECONDS)[0], want)
