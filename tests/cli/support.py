"""Runs numasort as a user would, in a folder of its own, and words failures so that they can be replayed.

NUMASORT_BIN          the folder of the programs
NUMASORT_TEST_ROUNDS  multiplies the seeded rounds
NUMASORT_TEST_SEED    runs that one round and keeps its folder
NUMASORT_SANITIZED    1 skips what depends on the size of the process
"""

import fcntl
import functools
import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from dataclasses import dataclass, field
from pathlib import Path

PROGRAM = str(Path(os.environ.get("NUMASORT_BIN", "../../build/bin"), "numasort").resolve())
ROUNDS = float(os.environ.get("NUMASORT_TEST_ROUNDS", "1"))
REPLAY = os.environ.get("NUMASORT_TEST_SEED")
SANITIZED = os.environ.get("NUMASORT_SANITIZED") == "1"
PATIENCE_SECONDS = 120 if SANITIZED else 40
MOST_FAILED_ROUNDS = 3
LARGEST_PIPE_BYTES = 1 << 20
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


def as_bytes(data):
    """A lone surrogate in a str stands for a byte that is not UTF-8."""
    return data.encode(errors="surrogateescape") if isinstance(data, str) else data


def first_difference(want, got):
    at = len(os.path.commonprefix([want, got]))
    start = max(want.rfind(b"\n", 0, at) + 1, at - 100)
    line = want.count(b"\n", 0, at) + 1
    return (f"first difference at byte {at}, line {line} (want {len(want)} bytes, got {len(got)})\n"
            f"  want {want[start:at + 120]!r}\n  got  {got[start:at + 120]!r}")


@dataclass
class Result:
    command: str
    status: int
    output: bytes
    errors: bytes
    stats: dict = field(default_factory=dict)

    def __str__(self):
        return f"\n  command: {self.command}\n  exit {self.status}: {self.errors[-1500:].decode(errors='replace')}"


@functools.cache
def vector_paths():
    def supported(name):
        probe = subprocess.run([PROGRAM], input=b"a\n", capture_output=True, env=os.environ | {"NUMASORT_VECTOR": name})
        return probe.returncode != 2

    return ["portable", *filter(supported, ["avx2", "avx512"])]


def draw_settings(rng, input_bytes):
    """Options and variables that must never change the output, scaled so that a run stays quick."""
    args, env = [], {"NUMASORT_VECTOR": vector_paths()[rng.randrange(6) % len(vector_paths())]}
    if rng.random() < 0.75:
        env["NUMASORT_BLOCK_BYTES"] = str(max(rng.choice([1, 2, 7, 31, 64, 65, 200, 1000, 4096]), input_bytes // 400))
    for option, chance, values in (
        ("--threads", 0.8, [1, 2, 3, 4, 7]),
        ("-S", 0.3, ["1M", "32M", "64M", "1G"]),
        ("--run-rows", 0.25, [rows + input_bytes // 4000 for rows in (1, 2, 5, 50)]),
        ("--spill", 0.35, ["always"]),
        ("--merge-buffer", 0.25, [1, 3, 100, "4K", "1M"]),
        ("--compress-temp", 0.5, ["auto", "none", "lz4", "zstd"]),
        ("--numa", 0.1, ["auto", "off"]),
    ):
        if rng.random() < chance:
            args += [option, str(rng.choice(values))]
    return args, env


def restore_signals():
    """A background job or nohup hands these down ignored."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def numbered_table(rows, width=20):
    """A CSV whose column k holds each number below `rows` once, and the same sorted by k."""

    def table(numbers):
        return b"k,v\n" + b"".join(b"%d,%0*x\n" % (number, width, number * 2654435761 % 2 ** 32) for number in numbers)

    return table(random.Random(rows).sample(range(rows), rows)), table(range(rows))


def seeded(rounds):
    """Runs test(self, rng) once for each seed, each time in a new folder."""

    def decorate(test):
        def run_rounds(self):
            failed = 0
            for seed in [int(REPLAY)] if REPLAY else range(max(1, round(rounds * ROUNDS))):
                self.new_folder()
                with self.subTest(NUMASORT_TEST_SEED=seed):
                    failed += 1
                    test(self, random.Random(f"{test.__name__} {seed}"))
                    failed -= 1
                if failed == MOST_FAILED_ROUNDS:
                    break

        return run_rounds

    return decorate


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="cli-test-"))
        if REPLAY:
            print(f"files kept in {self.root}")
        else:
            self.addCleanup(shutil.rmtree, self.root)
        self.folder, self.scratch = self.root / "work", self.root / "scratch"
        self.new_folder()

    def new_folder(self):
        for path in (self.folder, self.scratch):
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()

    def write(self, name, data):
        (self.folder / name).write_bytes(as_bytes(data))
        return name

    def read(self, name):
        return (self.folder / name).read_bytes()

    def names(self):
        return sorted(os.listdir(self.folder))

    def environment(self, extra=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        return inherited | {"LC_ALL": "C", "TMPDIR": str(self.scratch)} | (extra or {})

    def execute(self, command, stdin=b"", env=None):
        shown = shlex.join([*(f"{name}={value}" for name, value in (env or {}).items()), *command])
        with subprocess.Popen(command, cwd=self.folder, env=self.environment(env), start_new_session=True, **PIPES) as process:
            try:
                output, errors = process.communicate(as_bytes(stdin), timeout=PATIENCE_SECONDS)
            except BaseException as cause:
                os.killpg(process.pid, signal.SIGKILL)  # A script's children too.
                if isinstance(cause, subprocess.TimeoutExpired):
                    raise self.failureException(f"no answer in {PATIENCE_SECONDS} s: {shown}") from None
                raise
        return Result(shown, process.returncode, output, errors)

    def numasort(self, *args, stdin=b"", env=None, stats=False, launcher=()):
        extra = ["--stats", "stats.json"] if stats else []
        result = self.execute([*launcher, PROGRAM, *map(str, args), *extra], stdin, env)
        if stats and result.status == 0:
            result.stats = json.loads(self.read("stats.json"))
        return result

    def shell(self, script, options="", env=None):
        function = f'numasort() {{ {shlex.quote(PROGRAM)} {options} "$@"; }}'
        result = self.execute(["bash", "-o", "pipefail", "-c", f"{function}; {script}"], env=env)
        result.command = f"{script}    [{options} {env or ''}]"
        return result

    def start(self, *args, env=None, launcher=()):
        """Starts the program on three pipes, with a umask that hides nothing."""
        process = subprocess.Popen([*launcher, PROGRAM, *map(str, args)], cwd=self.folder, env=self.environment(env), bufsize=0,
                                   preexec_fn=restore_signals, umask=0, **PIPES)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def holding_before_commit(self):
        """An option under which a job never puts its outputs in place: it must first write to a pipe that is full."""
        path = self.root / "full"
        os.mkfifo(path)
        pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self.addCleanup(os.close, pipe)
        os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, LARGEST_PIPE_BYTES)))
        return f"--stats={path}"

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"still waiting for {what}")
            time.sleep(0.002)

    def run_anyhow(self, rng, args, inputs, *, must_spill=True, to_stdout=False):
        """Runs under random settings, through files or pipes. The result's output is what was written."""
        sizes = [(self.folder / name).stat().st_size for name in inputs]
        settings, env = draw_settings(rng, sum(sizes))
        inputs, stdin = list(inputs), b""
        if inputs and rng.random() < 0.3:
            piped = rng.randrange(len(inputs))
            stdin, inputs[piped] = self.read(inputs[piped]), "-"
        to_file = not to_stdout and rng.random() < 0.5
        output = ["-o", "output", "--no-sync"] if to_file else []
        result = self.numasort(*args, *inputs, *settings, *output, stdin=stdin, env=env, stats=True)
        if to_file and result.status == 0:
            self.assertEqual(result.output, b"", result)
            result.output = self.read("output")
        if must_spill and "--spill" in settings and result.stats.get("records_out"):
            self.assertGreater(result.stats["runs_spilled"], 0, result)
        self.assertEqual(os.listdir(self.scratch), [], result)
        return result

    def assert_same(self, got, want, context=""):
        if got != as_bytes(want):
            self.fail(f"{first_difference(as_bytes(want), got)}{context}")

    def assert_done(self, result):
        self.assertEqual(result.status, 0, result)

    def assert_output(self, result, want):
        self.assert_done(result)
        self.assert_same(result.output, want, result)

    def assert_refused(self, result, *words):
        """A word that is an int must stand in the message as a whole number."""
        self.assertEqual(result.status, 2, result)
        message = result.errors.decode(errors="replace").lower()
        self.assertTrue(message.strip(), f"no message{result}")
        for word in words:
            pattern = rf"(?<!\d){word}(?!\d)" if isinstance(word, int) else re.escape(word.lower())
            if not re.search(pattern, message):
                self.fail(f"the message lacks {word!r}{result}")
