"""Signals, limits and checkpoints. A pipe that the test holds keeps the program at the wanted stage."""

import itertools
import os
import select
import shutil
import signal
import stat
import unittest
from pathlib import Path

from support import PATIENCE_SECONDS, SANITIZED, ProgramTest, numbered_table, seeded

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
SMALL_BLOCKS = {"NUMASORT_BLOCK_BYTES": "16384"}
SPILLING = ["--spill=always", "--run-rows=2000", "--threads=3"]
GIVEN, WANT = numbered_table(20000, width=100)  # More than the largest pipe holds.


class Interrupted(ProgramTest):
    def await_bytes(self, stream):
        self.assertTrue(select.select([stream], [], [], PATIENCE_SECONDS)[0], "nothing was written")
        self.assertTrue(stream.read(1), "the program ended early")

    def end_with(self, process, number):
        process.send_signal(number)
        self.assertEqual(process.wait(PATIENCE_SECONDS), -number, process.stderr.read())


class Signals(Interrupted):
    def blocked_on_input(self, *args):
        """A process that has spilled and waits for more, and the output due if no more comes."""
        process, chunks = self.start(*SPILLING, *args, env=SMALL_BLOCKS), itertools.count(1)

        def has_spilled():
            process.stdin.write(b"b123456\na123456\n" * 10000)
            next(chunks)
            return os.listdir(self.scratch)

        self.wait_until(has_spilled, "a spill")
        pairs = (next(chunks) - 1) * 10000
        return process, b"a123456\n" * pairs + b"b123456\n" * pairs

    def blocked_on_output(self):
        process = self.start(self.write("in.csv", GIVEN), "--by=k", *SPILLING, env=SMALL_BLOCKS)
        self.await_bytes(process.stdout)
        self.assertTrue(os.listdir(self.scratch), "nothing was spilled")
        return process

    def assert_finishes(self, process, want):
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(process.returncode, 0, errors)
        self.assert_same(output, want)

    def test_while_blocked_on_input(self):
        for number in ENDING_SIGNALS:
            with self.subTest(number.name):
                self.new_folder()
                self.end_with(self.blocked_on_input("-o", self.write("out", "old"))[0], number)
                self.assertEqual((self.names(), self.read("out"), os.listdir(self.scratch)), (["out"], b"old", []))

    def test_while_blocked_on_output(self):
        for number in ENDING_SIGNALS:
            with self.subTest(number.name):
                self.new_folder()
                self.end_with(self.blocked_on_output(), number)
                self.assertEqual(os.listdir(self.scratch), [])

    def test_closed_output_pipe_is_quiet(self):
        process = self.blocked_on_output()
        process.stdout.close()
        self.assertNotEqual(process.wait(PATIENCE_SECONDS), 0)
        self.assertEqual((process.stderr.read(), os.listdir(self.scratch)), (b"", []))

    def test_kill_leaves_no_data(self):
        self.end_with(self.blocked_on_input("-o", "out")[0], signal.SIGKILL)
        self.assertEqual(self.names(), [])
        self.assertEqual([path for path in self.scratch.rglob("*") if not path.is_dir()], [])
        (self.scratch / "unrelated").mkdir()
        self.assert_output(self.numasort(*SPILLING, stdin="b\na\n"), "a\nb\n")
        self.assertEqual(os.listdir(self.scratch), ["unrelated"])

    def test_jobs_share_scratch(self):
        process, want = self.blocked_on_input()
        theirs = set(os.listdir(self.scratch))
        self.assert_output(self.numasort(*SPILLING, stdin="b\na\n"), "a\nb\n")
        self.assertLessEqual(theirs, set(os.listdir(self.scratch)))
        self.assert_finishes(process, want)
        self.assertEqual(os.listdir(self.scratch), [])

    def test_usr1_prints_progress(self):
        process, want = self.blocked_on_input()
        process.send_signal(signal.SIGUSR1)
        self.await_bytes(process.stderr)
        self.assert_finishes(process, want)

    def test_temp_data_is_private(self):
        process = self.blocked_on_output()
        held = {Path(os.path.realpath(path)): path for path in Path(f"/proc/{process.pid}/fd").iterdir()}
        files = [path for target, path in held.items() if self.scratch.resolve() in target.parents]
        self.assertTrue(any(path.is_file() for path in files))
        for path in [*files, *self.scratch.rglob("*")]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)


def under_ulimit(limit):
    return ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash"]


class Limits(ProgramTest):
    def test_many_threads_with_few_descriptors(self):
        result = self.numasort(self.write("in.csv", GIVEN), "--by=k", "--threads=128", "--run-rows=50", "-S2G", "-o", "out",
                               env={"NUMASORT_BLOCK_BYTES": "4096"}, stats=True, launcher=under_ulimit("-n 32"))
        self.assert_done(result)
        self.assertGreater(result.stats["runs_spilled"], 0)
        self.assert_same(self.read("out"), WANT)

    def test_many_inputs_with_few_descriptors(self):
        self.write("list", "".join(self.write(f"{n}.csv", f"k,v\n{n % 7},{n}\n{n + 7},x\n") + "\0" for n in range(3000)))
        want = "".join(["k,v\n", *(f"{k},{n}\n" for k in range(7) for n in range(k, 3000, 7)), *(f"{n + 7},x\n" for n in range(3000))])
        for mode in ([], ["-m"], ["--threads=128"]):
            self.assert_output(self.numasort("--files0-from=list", "--by=k", *mode, launcher=under_ulimit("-n 32")), want)

    def test_many_parts_with_few_descriptors(self):
        result = self.numasort("-n", "--partitions=100", "--departition=none", "-o", "part{partition}", "--no-sync",
                               stdin="".join(f"{n}\n" for n in range(99, -1, -1)), launcher=under_ulimit("-n 32"))
        self.assert_done(result)
        self.assertEqual([self.read(f"part{n}") for n in range(100)], [b"%d\n" % n for n in range(100)])

    @unittest.skipIf(SANITIZED, "a sanitizer's own files do not fit the limit")
    def test_file_size_limit_leaves_the_output_untouched(self):
        result = self.numasort(self.write("in.csv", GIVEN), "--by=k", "-o", self.write("out", "old"), launcher=under_ulimit("-f 100"))
        self.assert_refused(result, "out")
        self.assertEqual((self.names(), self.read("out")), (["in.csv", "out"], b"old"))

    def test_record_past_an_eighth_of_memory(self):
        self.write("in.csv", b"k,v\n1,a\n2," + b"x" * (5 << 20) + b"\n")
        self.assert_refused(self.numasort("in.csv", "--by=k", "-S32M"), "in.csv", 3)
        self.assert_refused(self.numasort("in.csv", "--by=k", "-S32M", "--reject=bad"), "in.csv", 3)
        self.assert_output(self.numasort("in.csv", "--by=k", "-S64M"), self.read("in.csv"))

    def test_endless_record(self):
        for start, filler, options in (("", "tr '\\0' x </dev/zero", ""), ('k,v\n1,"', "yes", "--by k"),
                                       ('{"k":"', "tr '\\0' x </dev/zero", "--format jsonl --by k"),
                                       ("<r><i k='1'>", "yes", "--format xml --by k")):
            with self.subTest(options):
                self.write("start", start)
                self.assert_refused(self.shell(f"numasort -S32M {options} < <(cat start; {filler})"), "record")

    def test_spill_never(self):
        self.write("in", b"0123456789abcde\n" * (3 << 20))
        self.assert_refused(self.numasort("in", "-S32M", "--spill=never"), "--spill")


@unittest.skipIf(SANITIZED or not os.access("/usr/bin/time", os.X_OK), "needs /usr/bin/time and a build without sanitizers")
class ResidentSize(ProgramTest):
    """A child inherits the peak of its parent, so a small program must stand between."""

    def check(self, given, want, mebibytes, *args, spills=True):
        result = self.numasort(self.write("in", given), f"-S{mebibytes}M", *args, stats=True,
                               launcher=["/usr/bin/time", "-f", "%M", "-o", "peak"])
        self.assert_output(result, want)
        self.assertLessEqual(int(self.read("peak")), mebibytes << 10, result)
        if spills:
            self.assertGreater(result.stats["runs_spilled"], 0, result)

    def check_repeated(self, records, copies, mebibytes, *args, head=b"", tail=b""):
        """The records are in order and all different."""
        want = b"".join(record * copies for record in records)
        self.check(head + b"".join(reversed(records)) * copies + tail, head + want + tail, mebibytes, *args)

    def test_huge_records(self):
        for threads in (1, 8):
            self.check_repeated([b"x" * 4_000_000 + b"%d\n" % n for n in range(6)], 2, 32, f"--threads={threads}")

    def test_huge_keys(self):
        self.check_repeated([b"X" * 3_000_000 + b"%d,v\n" % n for n in range(6)], 2, 32, "--by=k nocase", head=b"k,v\n")

    def test_tiny_records(self):
        self.check_repeated([b"\n", *(b"%d\n" % n for n in range(10))], 1_000_000, 32)

    def test_many_threads(self):
        for mebibytes in (32, 64):
            self.check_repeated([b"%099d\n" % n for n in range(1000)], 700, mebibytes, "--threads=256")

    def test_compressed_scratch(self):
        self.check_repeated([b"%099d\n" % n for n in range(1000)], 400, 32, "--threads=8", "--compress-temp=zstd")

    def test_locale(self):
        self.check_repeated([b"name%045d\n" % n for n in range(1000)], 700, 32, "--by=k locale(de)", head=b"k\n")

    def test_jsonl(self):
        self.check_repeated([b'{"k":%d,"v":"%080d"}\n' % (n, n) for n in range(1000)], 400, 32, "--format=jsonl", "--by=k")

    def test_xml(self):
        self.check_repeated([b'\n<i k="%d">%080d</i>' % (n, n) for n in range(1000)], 400, 32, "--format=xml", "--by=k",
                            head=b"<r>", tail=b"</r>")

    def test_group_larger_than_memory(self):
        records = [b"g,%d,%090d\n" % (n, n) for n in range(1000)]
        self.check(b"g,k,v\n" + b"".join(records) * 500, b"g,k,v\n" + b"".join(record * 500 for record in records[100:]), 32,
                   "--by=g group, k", "--bottom=90%")

    def test_merge_of_a_large_input(self):
        given = b"".join(b"%099d\n" % n * 500 for n in range(1000))
        self.check(given, given, 32, "-m", spills=False)


class Checkpoints(Interrupted):
    COMMAND = ["in.csv", "--checkpoint=saved", "--run-rows=1000"]

    def has_batch(self):
        manifest = self.folder / "saved/manifest"
        return manifest.exists() and any(line.startswith(b"batch ") for line in manifest.read_bytes().split(b"\n")[:-1])

    def interrupt(self, number, *args, when="commit"):
        """The output is never read whole, so the run cannot finish first."""
        process = self.start(*self.COMMAND, "--stats=stats.json", *args, env=SMALL_BLOCKS)
        if when == "output":
            self.await_bytes(process.stdout)
        if when != "start":
            self.wait_until(lambda: self.has_batch() or process.poll() is not None, "a commit")
        self.end_with(process, number)

    def resume(self, *args):
        return self.numasort(*self.COMMAND, *args, env=SMALL_BLOCKS, stats=True)

    def assert_removed(self):
        self.assertEqual(list(self.folder.glob("saved/*")), [])

    def assert_right_or_refused(self, result, want):
        if result.status == 0:
            self.assert_same(result.output, want, result)
        else:
            self.assert_refused(result)

    @seeded(16)
    def test_resume(self, rng):
        def settings():
            return ["--by=k", f"--threads={rng.randint(1, 5)}", f"-S{rng.choice([32, 64, 500])}M"]

        self.write("in.csv", GIVEN)
        for when in ["commit", *rng.choices(["start", "commit", "output"], k=rng.randint(0, 2))]:
            self.interrupt(rng.choice([signal.SIGTERM, signal.SIGKILL]), *settings(), when=when)
        result = self.resume(*settings())
        self.assert_output(result, WANT)
        self.assertGreater(result.stats["records_resumed"], 0, result)
        self.assertEqual(result.stats["records_out"], 20000, result)
        self.assert_removed()

    @seeded(6)
    def test_resume_keeps_ties_rejects_and_line_breaks(self, rng):
        records = [(rng.randrange(9), f'"{serial}\n7,{"x" * 90}"') for serial in range(20000)]
        lines = [f"{k},{note}\n" + f"bad,{serial}\n" * (serial % 999 == 0) for serial, (k, note) in enumerate(records)]
        self.write("in.csv", "k,v\n" + "".join(lines))
        options = ["--by=k num", "--reject=bad"]
        self.interrupt(signal.SIGKILL, *options, when=rng.choice(["commit", "output"]))
        result = self.resume(*options)
        self.assert_output(result, "k,v\n" + "".join(f"{k},{note}\n" for k, note in sorted(records, key=lambda record: record[0])))
        self.assert_same(self.read("bad"), "".join(f"bad,{serial}\n" for serial in range(0, 20000, 999)), result)
        self.assertGreater(result.stats["records_resumed"], 0, result)

    def test_changed_input(self):
        path = self.folder / self.write("in.csv", GIVEN)
        before = path.stat()
        self.interrupt(signal.SIGKILL, "--by=k", when="output")
        self.write("in.csv", GIVEN.replace(b"a", b"z"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1_000_000_000))
        self.assert_right_or_refused(self.resume("--by=k"), WANT.replace(b"a", b"z"))

    def test_changed_keys(self):
        self.write("in.csv", GIVEN)
        header, *lines = WANT.splitlines(keepends=True)
        for options, want in ((["--by=k desc"], lines[::-1]), (["--by=k", "-r"], lines[::-1]), (["--by=k text"], sorted(lines)),
                              (["--by=k", "--null=0"], lines[1:] + lines[:1])):
            with self.subTest(options):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                self.interrupt(signal.SIGKILL, "--by=k", when="output")
                self.assert_right_or_refused(self.resume(*options), header + b"".join(want))

    @seeded(24)
    def test_damage_is_never_output(self, rng):
        self.write("in.csv", GIVEN)
        self.interrupt(signal.SIGKILL, "--by=k", when="output")
        files = sorted(path for path in self.folder.glob("saved/**/*") if path.is_file() and path.stat().st_size)
        path = rng.choice([self.folder / "saved/manifest", rng.choice(files), rng.choice(files)])
        data, damage = bytearray(path.read_bytes()), rng.choice(["flip", "flip", "cut", "remove"])
        at = rng.randrange(len(data))
        data[at] ^= 1 << rng.randrange(8)
        path.write_bytes(data[:at] if damage == "cut" else data)
        if damage == "remove":
            path.unlink()
        self.assert_right_or_refused(self.resume("--by=k"), WANT)

    def test_success_in_place_removes_it(self):
        self.assert_output(self.resume("--by=k", "-o", self.write("in.csv", GIVEN)), "")
        self.assert_same(self.read("in.csv"), WANT)
        self.assert_removed()

    def test_other_files_in_the_folder_stay(self):
        (self.folder / "saved").mkdir()
        self.write("saved/notes.txt", "mine")
        self.write("in.csv", GIVEN)
        self.assert_right_or_refused(self.resume("--by=k"), WANT)
        self.assert_same(self.read("saved/notes.txt"), "mine")
