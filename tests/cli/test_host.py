"""The programs on a host that is short of threads or address space, or that gives huge pages to every mapping."""

import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import PATIENCE_SECONDS, PIPES, PROGRAM, SANITIZED, ProgramTest, numbered_table, restore_signals

# Root is exempt from the limit on processes. This user has no others to count against it.
AS_UNUSED_USER = ["setpriv", "--reuid=61234", "--regid=61234", "--clear-groups"] if os.geteuid() == 0 else []
HUGE_PAGE_KIB = 2048


@unittest.skipIf(SANITIZED, "sanitizers need threads and address space of their own")
class HostTest(ProgramTest):
    def with_tasks(self, tasks, program=PROGRAM):
        """A command for a copy of the program, since the build may be where that user cannot go."""
        for folder in (self.root, self.folder, self.scratch):
            folder.chmod(0o777)
        return [*AS_UNUSED_USER, "prlimit", f"--nproc={tasks}", shutil.copy(program, self.root)]

    def test_a_sort_does_without_threads_that_cannot_start(self):
        given, want = numbered_table(100_000)
        for tasks in (1, 2, 5):
            self.assert_output(self.execute([*self.with_tasks(tasks), "--by", "k", "--threads", "16"], given), want)
        self.assert_output(self.numasort("--by", "k", "--threads", 16, stdin=given, env={"OMP_STACKSIZE": "9000G"}), want)

    def test_the_generator_does_without_them_too(self):
        options = ["table", "--rows", "100000", "--threads"]
        want = self.execute([PROGRAM + "-gen", *options, "1"]).output
        self.assertEqual(want.count(b"\n"), 100_001)
        for tasks in (1, 3):
            self.assert_output(self.execute([*self.with_tasks(tasks, PROGRAM + "-gen"), *options, "8"]), want)

    def test_a_signal_ends_a_job_that_has_no_watcher(self):
        command = [*self.with_tasks(1), "--progress", "-o", "out"]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment(), preexec_fn=restore_signals, **PIPES) as process:
            self.addCleanup(process.kill)
            self.assertIn(b"no progress", process.stderr.readline())
            process.terminate()
            self.assertEqual(process.wait(PATIENCE_SECONDS), -signal.SIGTERM)
        self.assertEqual(self.names(), [])

    def test_ulimit_bounds_even_explicit_options(self):
        self.assert_done(self.shell("seq 5000000 >n"))
        for limit in ("--as=200000000", "--data=120000000"):
            result = self.numasort("n", "-nr", "--threads", 64, "-S", "4G", "-o", "out", "--no-sync", launcher=["prlimit", limit], stats=True)
            self.assert_done(result)
            self.assertGreater(result.stats["runs_spilled"], 0)
            self.assert_done(self.shell("tac n | cmp - out"))

    def test_openmp_variables_size_the_job(self):
        self.write("in.csv", numbered_table(100_000)[0])
        for variable, options, threads in (("OMP_NUM_THREADS", [], 3), ("OMP_NUM_THREADS", ["--threads", 5], 5),
                                           ("OMP_THREAD_LIMIT", ["--threads", 5], 3)):
            result = self.numasort("in.csv", "--explain", *options, env={variable: "3", "HWLOC_SYNTHETIC": "core:8 pu:1"})
            self.assertRegex(result.output.decode(), rf"(?m)^threads: +{threads}\b")

    @unittest.skipUnless(Path("/sys/kernel/mm/transparent_hugepage").exists(), "needs transparent huge pages")
    def test_no_mapping_can_get_a_huge_page_unasked(self):
        """Where they are `always` on, any large enough mapping that does not refuse them gets them."""
        if "[never]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
            self.skipTest("they are off, so jemalloc does not refuse them")
        process = self.start("--by", "k", "--threads", 4, "-S", "200M")
        process.stdin.write(numbered_table(400_000)[0])
        process.stdin.close()
        process.stdout.read(1)
        mappings = re.findall(r"^\S+ rw-p \S+ 00:00 0 +\nSize: +(\d+).*?VmFlags:(.*?)$", Path(f"/proc/{process.pid}/smaps").read_text(), re.M | re.S)
        large = [set(flags.split()) for kib, flags in mappings if int(kib) >= HUGE_PAGE_KIB]
        self.assertTrue(large)
        self.assertEqual([flags for flags in large if not flags & {"nh", "hg"}], [])
