"""The end of a job: kills while parts are put in place, and sorts that replace their inputs."""

import gzip
import os
import shutil
import signal
import unittest

from support import PROGRAM, SANITIZED, ProgramTest, numbered_table

CALLS = ["rename", "renameat", "link", "linkat", "unlink", "unlinkat"]


@unittest.skipUnless(shutil.which("strace") and not SANITIZED, "kills through strace")
class Kills(ProgramTest):
    def sweep(self, prepare, args, check, first=":"):
        """Kills the job at each call that changes a name, in turn."""
        if self.shell("strace -o /dev/null true").status:
            self.skipTest("strace cannot trace here")
        kills = 0
        for call in CALLS:
            for number in range(1, 100):
                self.new_folder()
                prepare()
                inject = f"inject=?{call}:signal=KILL:when={number}"
                killed = self.shell(f"{first}; strace -f -o /dev/null -e '{inject}' {PROGRAM} {args}")
                if killed.status == 0:
                    break
                self.assertIn(killed.status, [-signal.SIGKILL, 128 + signal.SIGKILL], killed)
                kills += 1
                with self.subTest(call=call, number=number):
                    check()
        self.assertGreater(kills, 2)

    def parts(self):
        return [self.read(name).split() for name in self.names() if name.startswith("p")]

    def test_parts_that_replace_their_inputs(self):
        rows = [b"%d" % number for number in range(12)]
        old = [rows[part::3] for part in range(3)]
        new = [rows[3 * part:3 * part + 3] for part in range(4)]
        args = "-n p* extra --partitions 4 --stats stats -o 'p{partition}'"

        def prepare():
            self.write("extra", "")
            for part, held in enumerate(old):
                self.write(f"p{part}", b"\n".join(held) + b"\n")

        def check():
            left = self.parts()
            self.assertIn(left, [old[:len(left)], new[:len(left)]])
            rerun = self.shell(f"shopt -s nullglob; numasort {args}")
            if rerun.status:
                self.assert_refused(rerun, "killed", "again")
                self.assertEqual(self.parts(), old)
                self.assert_done(self.shell(f"numasort {args}"))
            self.assertEqual(self.parts(), new)
            self.assertEqual(self.names(), ["extra", "p0", "p1", "p2", "p3", "stats"])

        self.sweep(prepare, args, check)

    def test_another_job_that_reads_the_parts_sees_all_or_stops(self):
        def prepare():
            for name, text in (("in", "1\n2\n3\n"), ("p0", "7\n"), ("p1", "8\n"), ("p2", "9\n")):
                self.write(name, text)

        def check():
            reader = self.shell("numasort p*")
            self.assertIn(reader.output, [b"1\n2\n3\n", b"7\n8\n9\n"] if reader.status == 0 else [b""])
            self.assert_output(self.shell("numasort in --partitions 3 -o 'p{partition}' && cat p*"), "1\n2\n3\n")

        self.sweep(prepare, "in --partitions 3 -o 'p{partition}'", check)

    def test_a_journal_is_found_among_many_inputs(self):
        """Their directory is then listed."""
        def prepare():
            for name, text in (("in", "1\n2\n"), ("p0", "7\n"), ("p1", "8\n"), *((f"a{n}", "0\n") for n in range(70))):
                self.write(name, text)

        def check():
            reader = self.shell("numasort a* p*")
            self.assertIn(reader.output, [b"0\n" * 70 + rest for rest in (b"1\n2\n", b"7\n8\n")] if reader.status == 0 else [b""])

        self.sweep(prepare, "in --partitions 2 -o 'p{partition}'", check)

    def test_rejects_are_kept_once(self):
        args = "a.csv --by 'v num' --reject bad -o a.csv"

        def prepare():
            self.write("a.csv", "v\n2\ny\n1\n")
            self.write("bad", "x\n")

        def check():
            self.assert_output(self.shell(f"numasort {args} && cat a.csv bad"), "v\n1\n2\nx\ny\n")
            self.assertEqual(self.names(), ["a.csv", "bad"])

        self.sweep(prepare, args, check)

    def test_a_checkpoint_job_removes_what_its_killed_run_left(self):
        table, _ = numbered_table(100)
        args = "in.csv --by k --checkpoint saved --partitions 12 -o 'p{partition:2}'"

        def check():
            self.assert_done(self.shell(f"numasort {args}"))
            self.assertEqual(self.names(), ["in.csv", *(f"p{part:02}" for part in range(12))])

        # With so few descriptors, finished parts wait under hidden names.
        self.sweep(lambda: self.write("in.csv", table), args, check, first="ulimit -n 32")


class InPlace(ProgramTest):
    def test_reruns_add_to_the_rejects(self):
        for name, read in (("bad", bytes), ("bad.gz", gzip.decompress)):
            self.write("a.csv", "v\n2\nx\n1\n")
            job = f"numasort a.csv --by 'v num' --reject {name} -o a.csv"
            self.assert_done(self.shell(f"{job} && {job} && echo y >>a.csv && {job}"))
            self.assert_same(read(self.read(name)), "x\ny\n")
        self.assert_output(self.shell("numasort a.csv --by 'v num' --reject bad -o b.csv && cat bad"), "")

    def test_an_input_that_changes_is_not_replaced(self):
        os.mkfifo(self.folder / "late")
        for change, want in (("echo 3 >>a", "2\n1\n3\n"), ("echo 9 >b; mv b a", "9\n")):
            self.write("a", "2\n1\n")
            # The pipe opens only once the job has started, and holds it until the change is made.
            result = self.shell(f"numasort a late -o a & {{ {change}; }} 3>late; wait $!")
            self.assert_refused(result, "a changed")
            self.assert_same(self.read("a"), want)
            self.assertEqual(self.names(), ["a", "late"])


class PartNames(ProgramTest):
    def test_numbers_are_padded(self):
        self.assert_done(self.shell("seq 4 | numasort --partitions 2 -o 'p{partition:3}-{partition}'"))
        self.assertEqual(self.names(), ["p000-0", "p001-1"])

    def test_only_a_job_that_succeeds_makes_directories(self):
        self.write("a.csv", "v\n2\nx\n")
        job = "numasort a.csv --partitions 40 -o 'out/deep/{partition:2}/part.csv'"
        self.assert_done(self.shell(f"{job} --by v --explain"))
        self.assert_refused(self.shell(f"{job} --by w"), "'w'")
        self.assert_refused(self.shell(f"{job} --by 'v num'"), "'x'")
        self.assertEqual(self.names(), ["a.csv"])
        self.assert_output(self.shell(f"ulimit -n 32; {job} --by 'v text' && grep -hv v out/deep/*/*"), "2\nx\n")
