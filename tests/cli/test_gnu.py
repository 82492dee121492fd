"""GNU sort's options must give the bytes of LC_ALL=C sort, so the installed one is the oracle."""

import functools
import os
import shutil
import subprocess
import unittest

from support import ProgramTest, as_bytes, seeded

WORDS = [
    "", "a", "A", "b", "B", "ab", "aB", "a-b", "a_b", "_", "~", "z", "é", "\udcff", "\x01a", "a\x7f", "a\0b", "\r",
    "0", "-0", "00", "1", "01", "+1", "-1", "9", "10", "-10", "1.", ".5", "-.5", "0.50", "1.10", "1.9", "1,000", "-", ".", "1x",
    "12345678901234567890123", "12345678901234567890124", "1e2", "1E-2", "-1e3", "1e", "0x1F", "inf", "-inf", "Infinity", "1e5000",
    "2K", "2k", "1M", "-1M", "1.5G", "1023", "2048K", "0K", "3T", "1Y", "jan", "JAN", "Feb", "March", "dec", "ma",
    "v1.9", "v1.10", "v1.09", "v1.9~rc1", "1.2.3a", "a.tar.gz", "a1.tar.gz", "a.b1", ".hidden", "..", ".1", "a~", "x" * 40,
]
LONG_NAMES = {
    "b": "ignore-leading-blanks", "d": "dictionary-order", "f": "ignore-case", "g": "general-numeric-sort",
    "h": "human-numeric-sort", "i": "ignore-nonprinting", "M": "month-sort", "n": "numeric-sort", "r": "reverse",
    "V": "version-sort", "s": "stable", "u": "unique", "z": "zero-terminated",
}


ORACLE = os.environ.get("NUMASORT_GNU_SORT") or shutil.which("sort")


def has_gnu_sort():
    return b"GNU coreutils" in subprocess.run([ORACLE, "--version"], capture_output=True).stdout


@functools.cache
def is_oracle_recent():
    return subprocess.run([ORACLE, "-V"], input=b".a\n.0\n", capture_output=True).stdout == b".0\n.a\n"


def usable_words(words, options):
    """An older oracle lacks two units, and has another -V for keys that start with a dot."""
    if is_oracle_recent():
        return [*words, "2R", "1Q"]
    text = " ".join(options)
    if "V" not in text and "version" not in text:
        return words
    return [word for word in words if "." not in (word if "." in text else word[:1])]


def draw_letters(rng):
    """Mostly sets that sort accepts."""
    if rng.random() < 0.05:
        return "".join(rng.sample("bdfghiMnrV", 3))
    order = rng.choice(["", "", "", "n", "n", "g", "h", "M", "V", "d", "i", "di", "dV"])
    return order + "".join(letter for letter in "bfr" if rng.random() < 0.2)


def draw_key(rng):
    start = rng.randint(1, 4)
    key = f"{start}.{rng.randint(1, 4)}" if rng.random() < 0.25 else f"{start}"
    letters = draw_letters(rng) if rng.random() < 0.7 else ""
    if rng.random() < 0.3:
        return key + letters
    end = max(1, start + rng.choice([0, 0, 0, 1, 2, -1]))
    offset = f".{rng.randint(0, 4)}" if rng.random() < 0.25 else ""
    cut = rng.randint(0, len(letters))
    return f"{key}{letters[:cut]},{end}{offset}{letters[cut:]}"


class Job:
    def __init__(self, rng, words=WORDS):
        letters = draw_letters(rng) + "".join(letter for letter in "suz" if rng.random() < 0.2)
        self.options = [f"--{LONG_NAMES[letter]}" if rng.random() < 0.2 else f"-{letter}" for letter in letters]
        self.separator = rng.choice([None, None, ":", " ", "\t", ","])
        if self.separator:
            self.options += [rng.choice(["-t", "--field-separator"]), self.separator]
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            self.options.append(rng.choice(["-k", "--key="]) + draw_key(rng))
        self.end = "\0" if "z" in letters else "\n"
        words = usable_words(words, self.options)
        self.words = [word.replace(self.end, "\n") for word in rng.sample(words, rng.choice([3, 10, len(words)]))]
        self.without_unique = [option for option in self.options if option not in ("-u", "--unique")]

    def draw_input(self, rng):
        def line():
            gaps = [self.separator] * 4 + [self.separator + " "] if self.separator else [" ", " ", "\t", "  ", " \t"]
            fields = [rng.choice(self.words) + rng.choice(gaps) for _ in range(rng.randint(0, 4))]
            return rng.choice(["", "", "", " "]) + "".join(fields) + rng.choice(self.words)

        lines = [line() for _ in range(rng.choice([0, 1, 5, 40, 200]))]
        lines += rng.sample(lines, len(lines) // 4)
        return as_bytes(self.end.join(lines) + (self.end if lines and rng.random() < 0.8 else ""))


@unittest.skipUnless(has_gnu_sort(), "needs GNU sort")
class Gnu(ProgramTest):
    def gnu(self, *args, stdin=b""):
        return self.execute([ORACLE, *args], stdin)

    def assert_agrees(self, result, oracle):
        self.assertEqual(result.status, oracle.status, f"{result}{oracle}")
        self.assert_same(result.output, oracle.output, result)

    @seeded(700)
    def test_sort(self, rng):
        job = Job(rng)
        inputs = [self.write(f"in{n}", job.draw_input(rng)) for n in range(rng.choice([1, 1, 1, 3]))]
        self.assert_agrees(self.run_anyhow(rng, job.options, inputs), self.gnu(*job.options, *inputs))

    @seeded(150)
    def test_merge(self, rng):
        job = Job(rng)
        inputs = [self.write(f"in{n}", self.gnu(*job.without_unique, *["-s"] * (job.options != job.without_unique),
                                                stdin=job.draw_input(rng)).output) for n in range(rng.randint(1, 4))]
        options = [rng.choice(["-m", "--merge"]), *job.options]
        self.assert_agrees(self.run_anyhow(rng, options, inputs, must_spill=False), self.gnu(*options, *inputs))

    @seeded(200)
    def test_check(self, rng):
        job = Job(rng)
        data = self.gnu(*rng.choice([job.options, job.without_unique]), stdin=job.draw_input(rng)).output
        lines = data.split(as_bytes(job.end))[:-1]
        if lines and rng.random() < 0.5:
            lines.insert(rng.randrange(len(lines)), rng.choice(lines))
        self.write("in", b"".join(line + as_bytes(job.end) for line in lines))
        check = rng.choice(["-c", "-C", "--check", "--check=quiet"])
        result = self.numasort(check, *job.options, "in", "--threads", rng.randint(1, 4),
                               env={"NUMASORT_BLOCK_BYTES": str(rng.choice([1, 50, 100000]))})
        oracle = self.gnu(check, *job.options, "in")
        self.assert_agrees(result, oracle)
        self.assertEqual(bool(result.errors), bool(oracle.errors), result)
        if oracle.status == 1 and oracle.errors:
            self.assertRegex(result.errors, rb"(?<!\d)%s(?!\d)" % oracle.errors.split(b":")[2], result)

    def test_resource_options(self):
        self.write("in", "b\nc\na\n")
        for options in (["-S", "1M"], ["-S1000"], ["--buffer-size=10%"], ["--parallel=2"], ["-T."], ["--temporary-directory=."]):
            self.assert_output(self.numasort(*options, "in"), "a\nb\nc\n")

    def test_both_refuse(self):
        self.write("in", "a\n")
        for options in ("-k0", "-k1.0", "-k1,0", "-kx", "-k1q", "-tab", "-t: -t,", "-n -g", "-k1Mn", "-c in", "-c -C", "-c -o out"):
            with self.subTest(options):
                self.assertEqual(self.gnu(*options.split(), "in").status, 2)
                self.assert_refused(self.numasort(*options.split(), "in"))
