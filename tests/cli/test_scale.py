"""What only inputs of some megabytes show: temp space, limits that follow from -S, and direct writes."""

import os
import random
from pathlib import Path

from support import ProgramTest


class Scale(ProgramTest):
    def test_long_keys_are_not_spilled(self):
        rng = random.Random(1)
        numbers = [rng.randrange(-10**6, 10**6) for _ in range(200_000)]
        lines = [f"{number}\n" for number in numbers]
        ordered = "".join(f"{number}\n" for number in sorted(numbers))
        self.write("in.txt", "".join(lines))
        self.write("in.csv", "n\n" + "".join(lines))
        for args, want in ((["in.txt", "-n"], ordered), (["in.csv", "--by=n"], "n\n" + ordered)):
            result = self.numasort(*args, "--spill=always", "--compress-temp=none", stats=True)
            self.assert_output(result, want)
            self.assertGreater(result.stats["runs_spilled"], 0)
            self.assertLess(result.stats["bytes_spilled"], 1.1 * len(ordered))

    def test_a_long_label_is_refused(self):
        self.write("in.csv", "k\na\n" + "b" * 70_000 + "\n")
        self.assert_refused(self.numasort("in.csv", "--by=k group as label", "-S32M"), "line 3", "64 KiB", "substring")
        self.assert_done(self.numasort("in.csv", "--by=k group as label", "-S64M"))

    def test_huge_keys_between_range_parts_are_refused(self):
        self.write("in.txt", "".join(letter * 4_000_000 + "\n" for letter in "dcba"))
        parts = ["in.txt", "--partitions=4", "-o", "out{partition}.txt"]
        self.assert_refused(self.numasort(*parts, "-S32M"), "range partitions", "-S")
        self.assert_done(self.numasort(*parts, "-S256M"))

    def test_lines_that_end_in_cr_alone_are_refused(self):
        self.write("in.txt", b"b 2\ra 1\r")
        self.assert_refused(self.numasort("in.txt", "--format=lines", "--by=2"), "in.txt", "CR")

    def test_a_large_flushed_output_is_whole(self):
        """It is large enough to be written directly, where the file system allows that."""
        programs = Path(os.environ["NUMASORT_BIN"])
        self.assert_done(self.execute([str(programs / "numasort-gen"), "table", "--size=140M", "--order=skewed", "-o", "in.csv"]))
        self.assert_done(self.numasort("in.csv", "--by=id", "--threads=3", "-o", "out.csv"))
        self.assert_done(self.execute([str(programs / "numasort-verify"), "in.csv", "out.csv", "--by=id"]))
