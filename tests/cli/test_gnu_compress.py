"""--compress-program runs the program that it names."""

import unittest

import test_gnu_mode

SORTED = "".join(f"{n:04}\n" for n in range(1500))
# It swaps two digits, so a file that skipped either direction comes out wrong.
SWAP = 'echo "run$1" >> calls; tr 27 72'


class CompressProgram(test_gnu_mode.AsSort):
    def run_with(self, body, command):
        self.write("in", "".join(f"{n * 7 % 1500:04}\n" for n in range(1500)))
        program = self.link.with_name("pack")
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
        result = self.shell(f"mkdir -p spill; {command} -T spill --compress-program=pack")
        self.assertEqual(list((self.folder / "spill").iterdir()), [])
        return result

    def assert_round_trips(self, least):
        calls = (self.folder / "calls").read_text().split()
        self.assertGreaterEqual(calls.count("run"), least)
        self.assertEqual(calls.count("run"), calls.count("run-d"))

    def test_temp_files_pass_both_ways(self):
        self.assert_output(self.run_with(SWAP, "trap '' CHLD; exec sort -S1k in"), SORTED)
        self.assert_round_trips(7)

    def test_few_descriptors(self):
        self.assert_output(self.run_with(SWAP, "ulimit -n 12; cat in in | sort -uS1k"), SORTED)
        self.assert_round_trips(15)

    def test_passes_of_a_merge(self):
        self.write("one", SORTED)
        self.assert_output(self.run_with(SWAP, "sort -mu --batch-size=2 one one one"), SORTED)
        self.assert_round_trips(1)

    def test_ties_keep_their_order(self):
        result = self.run_with(SWAP, "sort -sk1.1,1.2 -S1k --batch-size=2 in")
        lines = (self.folder / "in").read_text().splitlines(keepends=True)
        self.assert_output(result, "".join(sorted(lines, key=lambda line: line[:2])))

    def test_a_shuffle_keeps_equal_keys_together(self):
        lines = self.run_with(SWAP, "sort -R -S2k in in").output.split()
        self.assertEqual((len(lines), lines[::2]), (3000, lines[1::2]))

    def test_input_that_fits_runs_nothing(self):
        self.assert_output(self.run_with("exit 1", "cat in | sort -S1M"), SORTED)

    def test_a_failure_stops_the_sort(self):
        for body in ["exit 1", "cat; exit 1", 'cat; test -z "$1"']:
            result = self.run_with(body, "sort -S1k in -o out")
            self.assertEqual((result.status, result.errors), (2, b"sort: 'pack' [-d] terminated abnormally\n"))
            self.assertFalse((self.folder / "out").exists())

    def test_a_missing_program_is_a_warning(self):
        result = self.run_with("", "rm ../bin/pack; sort -S1k in")
        self.assertEqual((result.status, result.output.decode()), (0, SORTED))
        self.assertEqual(result.errors, b"sort: could not run compress program 'pack': No such file or directory\n")

    def test_a_full_output_is_reported_as_gnu_sort_does(self):
        result = self.run_with(SWAP, "sort -S1k in >/dev/full")
        self.assertEqual(result.status, 2)
        self.assertEqual(result.errors, b"sort: write failed: 'standard output': No space left on device\nsort: write error\n")


if __name__ == "__main__":
    unittest.main()
