"""What a scheduler does to a job: it kills it at any moment, and upgrades the program before the next try."""

import ctypes
import ctypes.util
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import ProgramTest, numbered_table, seeded

STORED = Path(__file__).resolve().parents[1] / "data/checkpoint-1"
BLOCKS = {"NUMASORT_BLOCK_BYTES": "2048"}
JOBS = [
    ["--by=k num"],
    ["--by=k num desc", "--unique=last", "--count=n"],
    ["--by=g group, k num", "--top=30%"],
    ["--by=g group, k num", "--bottom=5"],
    ["--by=k num", "--partitions=3", "--partition=round-robin", "--departition=concat"],
]


def stamped(line):
    """A manifest's line with its checksum."""
    function = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    function.restype = ctypes.c_uint64
    return b"%s %016x\n" % (line, function(line, ctypes.c_size_t(len(line))))


class CheckpointTest(ProgramTest):
    def replace_line(self, name, value):
        lines = self.read("saved/manifest").splitlines(keepends=True)
        self.write("saved/manifest", b"".join(stamped(name + b" " + value) if line.split()[0] == name else line for line in lines))


class Kills(CheckpointTest):
    survived = 0

    @classmethod
    def tearDownClass(cls):
        print(f"{cls.survived} kills survived")

    def write_inputs(self, rng):
        def table(rows):
            keys = ("bad" if rng.random() < 0.002 else rng.randrange(3000) for _ in range(rows))
            return "k,g,v\n" + "".join(f'{key},g{rng.randrange(7)},"{serial}\n{"x" * rng.randrange(60)}"\n' for serial, key in enumerate(keys))

        inputs = [self.write(f"{n}.csv", table(rng.choice([5000, 9000] if n == 0 else [0, 20, 4000]))) for n in range(rng.randint(1, 3))]
        if len(inputs) > 1 and shutil.which("gzip") and rng.random() < 0.5:
            self.assert_done(self.execute(["gzip", inputs[1]]))
            inputs[1] += ".gz"
        return inputs

    @seeded(12)
    def test_at_random_moments(self, rng):
        inputs = self.write_inputs(rng)
        job = [*inputs, *rng.choice(JOBS)]
        started = time.monotonic()
        self.assert_done(self.numasort(*job, "--reject=want-bad", "-o", "want", "--spill=always", env=BLOCKS))
        seconds = time.monotonic() - started
        output = rng.choice([inputs[0], self.write("out", "old")])
        old, want = self.read(output), self.read("want")

        # A try that has no batch to take up removes the manifest, and may be killed before it writes another.
        while self.read(output) != want or any(self.folder.glob("saved/*")):
            process = self.start(*job, "--reject=bad", "-o", output, "--checkpoint=saved", f"--threads={rng.randint(1, 4)}",
                                 f"-S{rng.choice([32, 64, 500])}M", f"--compress-temp={rng.choice(['none', 'lz4', 'zstd'])}", env=BLOCKS)
            number = rng.choice([signal.SIGTERM, signal.SIGKILL])
            try:
                process.wait(rng.random() * seconds * 0.7)
            except subprocess.TimeoutExpired:
                process.send_signal(number)
            seconds *= 1.15
            errors = process.communicate()[1]
            self.assertIn(process.returncode, (0, -number), errors)
            self.assertNotIn(b"afresh", errors)
            self.assertTrue(self.read(output) in ([want, old] if process.returncode else [want]), errors)
            self.assertEqual([path for path in self.scratch.rglob("*") if not path.is_dir()], [])
            if process.returncode:
                Kills.survived += 1
            else:
                self.assertEqual(list(self.folder.glob("saved/*")), [])
        self.assert_same(self.read("bad"), self.read("want-bad"))

    def test_just_after_replacing_the_input(self):
        """A link to the manifest keeps it as it was just before its removal."""
        command = [self.write("in.csv", numbered_table(3000)[0] + b"oops,x\n"), "--by=k num",
                   "-u", "--count=n", "--top=50%", "--reject=bad", "--checkpoint=saved"]
        self.assert_refused(self.numasort(*command, "-o", "/dev/full", env=BLOCKS))
        os.link(self.folder / "saved/manifest", self.folder / "kept")
        self.assert_done(self.numasort(*command, "-o", "in.csv", env=BLOCKS))
        want = self.read("in.csv")
        os.renames(self.folder / "kept", self.folder / "saved/manifest")
        self.assert_refused(self.numasort(*command, "-o", "other.csv", env=BLOCKS), "already put its result in in.csv")
        self.assert_done(self.numasort(*command, "-o", "in.csv", env=BLOCKS))
        self.assertEqual((self.read("in.csv"), self.read("bad"), self.names()), (want, b"oops,x\n", ["bad", "in.csv"]))

    def test_just_after_replacing_an_input_that_is_not_the_last_output(self):
        self.write("a", "".join(f"{number:05}\n" for number in range(0, 6000, 2)))
        self.write("b", "".join(f"{number:05}\n" for number in range(1, 6000, 2)))
        command = ["a", "b", "--job", self.write("job.ini", "[best]\noutput = best\ntop = 3\n"), "--checkpoint=saved"]
        self.assert_refused(self.numasort(*command, "-o", "/dev/full", env=BLOCKS))
        os.link(self.folder / "saved/manifest", self.folder / "kept")
        self.assert_done(self.numasort(*command, "-o", "a", env=BLOCKS))
        os.renames(self.folder / "kept", self.folder / "saved/manifest")
        self.assert_done(self.numasort(*command, "-o", "a", env=BLOCKS))
        self.assertEqual(self.read("a"), "".join(f"{number:05}\n" for number in range(6000)).encode())


class StoredCheckpoint(CheckpointTest):
    """Every release must go on opening this one, of format 1. Never make it anew."""

    def resume(self, name=None, value=None):
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)
        file = (self.folder / "in.csv").stat()
        self.replace_line(b"file", b"%d %d.%09d %d.%09d" % (file.st_size, *divmod(file.st_mtime_ns, 10 ** 9), *divmod(file.st_ctime_ns, 10 ** 9)))
        if name:
            self.replace_line(name, value)
        return self.numasort("in.csv", "--by=name, day desc, amount num", "--reject=bad", "--checkpoint=saved", stats=True)

    def assert_sorted(self, result):
        header, *lines = self.read("in.csv").splitlines(keepends=True)
        rows = [line.split(b",") for line in lines if b"oops" not in line]
        rows.sort(key=lambda row: (row[0], -int(row[2][5:7]), float(row[1])))
        self.assert_output(result, header + b"".join(map(b",".join, rows)))
        self.assert_same(self.read("bad"), b"".join(line for line in lines if b"oops" in line))

    def test_resumes(self):
        result = self.resume()
        self.assert_sorted(result)
        self.assertGreater(result.stats["records_resumed"], 60, result)

    def test_another_key_encoding_is_replaced(self):
        result = self.resume(b"keys", b"keys%200")
        self.assert_sorted(result)
        self.assertGreater(result.stats["records_resumed"], 60, result)

    def test_a_later_format_is_refused(self):
        self.assert_refused(self.resume(b"numasort-checkpoint", b"3"), "later release")


class ClosedStreams(ProgramTest):
    def test_progress_never_lands_in_the_output(self):
        self.assert_done(self.shell(f"numasort {self.write('in', 'b' + chr(10) + 'a')} --progress -o out <&- >&- 2>&-"))
        self.assert_same(self.read("out"), "a\nb\n")

    def test_closed_input_or_output_is_an_error(self):
        self.assert_refused(self.shell("numasort -o out <&-"), "standard input")
        self.assert_refused(self.shell("echo a | numasort >&-"), "standard output")
