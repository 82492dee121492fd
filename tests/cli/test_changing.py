"""Inputs that change while the job runs. The last input is a FIFO, which holds the job after it has sampled the rest."""

import gzip
import os

from support import PATIENCE_SECONDS, ProgramTest, Result


class Changing(ProgramTest):
    def sort_around(self, script, first=b"k\n3\n1\n", second=b"k\n4\n2\n"):
        self.new_folder()
        for name, data in (("first", first), ("second", second), ("out", b"old")):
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
                    self.assert_refused(self.sort_around(f"printf 'k\\n{rows}' >{name}"), name, "changed")
                    self.assert_same(self.read("out"), "old")

    def test_rewritten_compressed_input_stops_the_job(self):
        result = self.sort_around(r"printf 'k\n7\n8\n9\n' | gzip >second", second=gzip.compress(b"k\n4\n2\n"))
        self.assert_refused(result, "second", "changed")

    def test_growing_log_is_sorted_as_first_seen(self):
        self.assert_done(self.sort_around("echo 9 >>first; echo 9 >>second"))
        self.assert_same(self.read("out"), "k\n0\n1\n2\n3\n4\n")

    def test_half_written_line_is_left_out(self):
        self.assert_done(self.sort_around(r"echo 5 >>first; printf '\n9\n' >>second", b"k\n3\n1", b"k\n4\n2"))
        self.assert_same(self.read("out"), "k\n0\n2\n3\n4\n")
