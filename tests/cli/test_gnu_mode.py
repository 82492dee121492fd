"""Under the name sort the program must do what GNU sort does, in any locale, so the installed one is the oracle.

NUMASORT_GNU_SORT names another oracle.
"""

import functools
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import PROGRAM, ProgramTest, as_bytes, draw_settings, seeded
from test_gnu import ORACLE, WORDS, Job, has_gnu_sort, is_oracle_recent

# Plain, with a decimal comma and a point between thousands, with a contraction, and of single bytes.
LOCALES = ["C", "C.UTF-8", "en_US.UTF-8", "en_US.UTF-8", "de_DE.UTF-8", "cs_CZ.UTF-8", "fr_CA.ISO-8859-1"]
LOCAL_WORDS = ["1,5", "-1,5", "1.000", "1.000,5", "1,000.5", "1,,2", ",5", "1,K", "1,0K", "1.0K", "1,5e3", "Mär", "okt", "déc", "d\udce9c",
               "led", "ch", "Ch", "cz", "h", "É", "e", "ä", "ß", "ss", "11a", "1-1a", "11-a", "co-op", "coop", "\udce9", "\udcc9"]
PIECES = [*"aAbBcChHlLeEzs0119  -_./'\t\r", *"éÉèäÄßæøåñıİ·ŀ²½ﬁяЯйи中文あアｱ한ก€😀", "\u0301", "\u0306", "\u0323", "\u200b", "\u00ad", "\u0e40",
          "\u0378", "\U0010fffd", "\0", "\x01", "\x7f", "\udcff", "\udcc3", "\udce2\udc82", "\udc80", "a" * 126, "A" * 3, "1" * 127]
STORE = tempfile.TemporaryDirectory(prefix="cli-locales-")


def tearDownModule():
    STORE.cleanup()


@functools.cache
def locale_variables(name):
    if name.startswith("C"):
        return {"LC_ALL": name}
    source, charset = name.split(".")
    subprocess.run(["localedef", "-i", source, "-f", charset, f"{STORE.name}/{name}"], check=True)
    # glibc's newlocale never frees its copy of LOCPATH.
    return {"LC_ALL": name, "LOCPATH": STORE.name, "LANGUAGE": "en", "LSAN_OPTIONS": "detect_leaks=0"}


class AsSort(ProgramTest):
    def setUp(self):
        super().setUp()
        self.link = self.root / "bin" / "sort"
        self.link.parent.mkdir()
        self.link.symlink_to(PROGRAM)

    def sort(self, *args, stdin=b"", env=None):
        return self.execute([str(self.link), *args], stdin, env)

    def shell(self, script):
        return self.execute(["bash", "-c", script], b"", {"PATH": f"{self.link.parent}:{os.environ['PATH']}"})


@unittest.skipUnless(has_gnu_sort() and Path("/usr/share/i18n/locales").exists(), "needs GNU sort and locale sources")
class AgainstGnu(AsSort):
    def gnu(self, *args, stdin=b"", env=None):
        return self.execute([ORACLE, *args], stdin, env)

    def assert_agrees(self, *args, stdin=b"", env=None, own=()):
        oracle = self.gnu(*args, stdin=stdin, env=env)
        result = self.execute([PROGRAM, "--gnu", *own, *args], stdin, env) if own else self.sort(*args, stdin=stdin, env=env)
        self.assertEqual(result.status, oracle.status, f"{env}{result}{oracle}")
        outputs = [result.output, oracle.output]
        # Releases differ on where to mark a key that ends before it starts, and so do we if blanks separate fields.
        if "--debug" in args and (not is_oracle_recent() or " " in args or "\t" in args):
            outputs = [re.sub(rb"(?m)^ +\^", b"^", output) for output in outputs]
        self.assert_same(*outputs, f"{env}{result}")
        if not own:
            self.assertEqual(*(re.sub(rb"[^\s']*/sort\b|(?<=: )note ", lambda found: b"sort" * (found[0] != b"note "), each.errors)
                               for each in (result, oracle)), f"{env}{result}")

    def draw_job(self, rng):
        job, env = Job(rng, WORDS + LOCAL_WORDS), locale_variables(rng.choice(LOCALES))
        if rng.random() < 0.1:
            job.options += ["-R", "--random-source", self.write("seed", rng.randbytes(16))]
        return job, env

    @seeded(250)
    def test_sort(self, rng):
        job, env = self.draw_job(rng)
        inputs = [self.write(f"in{n}.csv", job.draw_input(rng)) for n in range(rng.choice([1, 1, 3]))]
        own, variables = draw_settings(rng, 20000) if rng.random() < 0.3 else ([], {})
        self.assert_agrees(*job.options, *inputs, env=env | variables, own=own)

    @seeded(120)
    def test_awkward_text(self, rng):
        pieces = rng.sample(PIECES, rng.choice([4, 8, 20, len(PIECES)])) if rng.random() < 0.8 else list("aAbl1190-. ")
        lines = ["".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(1000)]
        options = rng.choice([[], [], ["-u"], ["-r"], ["-s", "-f"], ["-k2", "-k1,1r"]])
        self.assert_agrees(*options, stdin=as_bytes("\n".join(lines)), env=locale_variables(rng.choice(LOCALES[2:])))

    @seeded(100)
    def test_merge_takes_any_input(self, rng):
        job, env = self.draw_job(rng)
        texts = [job.draw_input(rng) for _ in range(rng.randint(1, 6))]
        options = ["-m", *job.options]
        if rng.random() < 0.6:
            texts = [self.gnu(*job.options, stdin=text, env=env).output for text in texts]
            options += rng.choice([[], ["--batch-size=2"], ["--batch-size=3", "--compress-program=gzip"]])
        self.assert_agrees(*options, *(self.write(f"in{n}", text) for n, text in enumerate(texts)), env=env)

    @seeded(100)
    def test_check(self, rng):
        job, env = self.draw_job(rng)
        end = as_bytes(job.end)
        lines = self.gnu(*job.without_unique, stdin=job.draw_input(rng), env=env).output.split(end)[:-1]
        if lines and rng.random() < 0.5:
            lines.insert(rng.randrange(len(lines)), rng.choice(lines))
        self.assert_agrees(rng.choice(["-c", "-C", "--ch", "--check=s"]), *job.options, stdin=end.join(lines), env=env)

    @seeded(120)
    def test_debug(self, rng):
        job, env = self.draw_job(rng)
        self.assert_agrees("--debug", *rng.choice([[], [], ["-m"]]), *job.options, stdin=job.draw_input(rng), env=env)

    @seeded(100)
    def test_old_keys(self, rng):
        def position():
            return f"{rng.randint(0, 3)}{rng.choice(['', '', '.0', '.1', '.2'])}{rng.choice(['', '', 'b', 'n', 'r', 'x'])}"

        arguments = [f"+{position()}", *rng.choice([[], [f"-{position()}"]]), *rng.choice([[], ["--debug"]])]
        arguments.insert(rng.choice([0, len(arguments)]), self.write("in", "b 10 x\na  9 z\nab 9 y\n ba 1\n"))
        env = rng.choice([{}, {"_POSIX2_VERSION": "199209"}, {"_POSIX2_VERSION": "200112"}])
        self.assert_agrees(*arguments, env=env | rng.choice([{}, {}, {"POSIXLY_CORRECT": "1"}]))

    @seeded(200)
    def test_mangled_values(self, rng):
        option, letters = rng.choice([("-k", "0112.,,bnrx+ "), ("+", "012.bnx"), ("-S", "019kKMbBGx% +-"), ("--batch-size=", "0129x +-"),
                                      ("--sort=", "mnruv"), ("-t", ":\\0'"), ("./", "a '\"$:~"), ("./", "a \n\x01")])
        self.assert_agrees(option + "".join(rng.choices(letters, k=rng.randint(1, 3))), stdin=b"b 1\na 2\n")

    def test_arguments_and_their_faults(self):
        self.write("in", "2K\n1M\n")
        self.write("list", "in\0\0")
        self.write("names", "in\0in")
        lines = ("-k0|-k1.0|-k1,0|-kx|-k1q|-k2.,3|-k2,|-k+1|-k 99999999999999999999999|+1 -2x|+1 -2.|-tab|-t: -t,|-t\\0|-dfgiMnR|-nR|"
                 "--sort=random -n|--so=h --rev|--s|-x|-k|-c in|-cC|-Co x|--debug -c|--debug -ox|-oa -ob|-o no/such|-S x|-S 1x|-S 1KB|"
                 "-S 1.5M|-S 1Y|-S K|-S 1b|-S 200%|-S %|--buffer-size=-1|--parallel=0|--p=x|--p=99|--batch-size=1|"
                 "--batch-size=3x|--compress-program=a --compress-program=b|--random-source=a --random-source=b|-y|-y 10|-y0|"
                 "-R --random-source=no|missing|it's|a:b|a\x01b|.|-m .|--files0-from=list|-- -r|-T missing|- -")
        for line in lines.split("|"):
            with self.subTest(line):
                self.assert_agrees(*line.split(" "), "in")
        for line in ("--files0-from=list", "--files0-from=names", "--files0-from=no", "--files0-from=/dev/null", "-c no"):
            with self.subTest(line):
                self.assert_agrees(*line.split())


class Alone(AsSort):
    def test_orders_of_the_latest_release(self):
        for option, lines in (("-h", "-1Q -1R 1Y 1R 1Q"), ("-V", ". .. .~ .0 .1 .A .a .a.b .- a"), ("-g", "x -nan nan -inf")):
            self.assert_output(self.sort(option, stdin="\n".join(reversed(lines.split())).encode()), "\n".join(lines.split()) + "\n")

    def test_names_and_contents_mean_nothing(self):
        for name, lines in (("a.gz", [b"\x1f\x8b\x08", b"\x01"]), ("a.bed", [b"#z", b"!"]), ("a.json", [b"[2,", b"1]"]),
                            ("a.xlsx", [b"PK\x03\x04\0", b"A\rB\r"]), ("a.csv", [b"\xff\xfez\0", b"a"])):
            for output in ("out.zst", "out.parquet", "out{partition}", "-", name):
                with self.subTest(name=name, output=output):
                    self.assert_output(self.sort(self.write(name, b"\n".join(lines)), "-o", output), "")
                    self.assertEqual(self.read(output), b"\n".join(reversed(lines)) + b"\n")

    def test_output_onto_an_input(self):
        for script, want in (("sort -u -o f f", "a b"), ("ln f g; sort -u -o g f", "a b"), ("ln f g; cat f | sort -u -o f", "a b"),
                             ("ln f g; sort -m -o g f f", "b a a b a a"), ("sort -mu -o f f", "b a"), ("sort f >> f", "b a a a a b"),
                             ("sort -m f >> f", "b a a b a a"), ("ln -s f g; sort -o g /dev/null", "")):
            with self.subTest(script):
                self.new_folder()
                self.write("f", "b\na\na\n")
                self.assert_output(self.shell(script), "")
                self.assertEqual(self.read("f").decode().split(), want.split())

    def test_merge_with_few_descriptors(self):
        names = [self.write(f"in{n}", f"{n}\n") for n in range(31)]
        self.assert_output(self.shell(f"ulimit -n 6; sort -nm {' '.join(names)}"), "".join(f"{n}\n" for n in range(31)))

    def test_merge_writes_as_it_reads(self):
        self.assert_output(self.shell("sort -m <(yes a) <(yes b) | head -n 2"), "a\na\n")

    def test_a_bad_directory_is_a_fault_once_it_is_needed(self):
        inputs = [self.write(name, "a\n") for name in "abc"]
        self.assert_output(self.sort("-m", "--batch-size=3", "-Tno", *inputs), "a\na\na\n")
        result = self.sort("-m", "--batch-size=2", "-Tno", *inputs)
        self.assertEqual((result.status, result.errors), (2, b"sort: cannot create temporary file in 'no': No such file or directory\n"))

    def test_tuning_options_reach_the_job(self):
        self.write("in", "".join(f"{n * 7919 % 20000:040}\n" for n in range(20000)))
        plain, packed = (self.numasort("--gnu", "--spill=always", "--stats=stats", *options, "in") and self.read("stats")
                         for options in (["--compress-temp=none"], ["--compress-program=gzip"]))
        spilled = [int(re.search(rb'"bytes_spilled": *(\d+)', stats)[1]) for stats in (plain, packed)]
        self.assertLess(0, spilled[1])
        self.assertLess(spilled[1], spilled[0] / 2)

    def test_shuffles_differ(self):
        text = "".join(f"{n % 50}\n" for n in range(100)).encode()
        one, other = (self.sort("-R", stdin=text).output.split() for _ in range(2))
        self.assertNotEqual(one, other)
        self.assertEqual(sorted(one), sorted(text.split()))
        self.assertEqual(one[::2], one[1::2])

    def test_says_what_it_is(self):
        self.assertRegex(self.sort("--version").output, rb"^sort \(numasort\) \d")
        self.assertIn(b"numasort", self.sort("--help").output)
        self.assertEqual(self.sort("--threads=2").status, 2)
