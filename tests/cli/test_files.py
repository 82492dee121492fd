"""What surrounds the sort: compression, encodings, databases, outputs, reports and job files."""

import csv
import io
import os
import re
import shutil
import sqlite3
import stat
from contextlib import closing

from support import ProgramTest, numbered_table, seeded

CODECS = {"gzip": "gz", "bgzip": "gz", "zstd": "zst", "lz4": "lz4", "xz": "xz", "bzip2": "bz2"}
SMALL, SMALL_SORTED = "k,v\n10,a\n9,b\n", "k,v\n9,b\n10,a\n"


class Compression(ProgramTest):
    def draw_codec(self, rng):
        return rng.choice([name for name in CODECS if shutil.which(name)])

    def through(self, command, data):
        result = self.execute(command, data)
        self.assert_done(result)
        return result.output

    @seeded(60)
    def test_input(self, rng):
        codec, (given, want) = self.draw_codec(rng), numbered_table(rng.choice([0, 3, 500, 12000]))
        cuts = sorted(rng.choices(range(len(given) + 1), k=rng.choice([0, 0, 1, 4])))
        flags = rng.choice([[], ["-BD", "-B4"], ["-BX", "--content-size"]]) if codec == "lz4" else []
        members = [self.through([codec, "-c", *flags], given[start:stop]) for start, stop in zip([0, *cuts], [*cuts, len(given)])]
        name = self.write(rng.choice([f"in.csv.{CODECS[codec]}", f"IN.CSV.{CODECS[codec].upper()}", "in.csv", "in"]), b"".join(members))
        self.assert_output(self.run_anyhow(rng, ["--by", "k"], [name]), want)

    @seeded(30)
    def test_output(self, rng):
        codec, (given, want) = self.draw_codec(rng), numbered_table(rng.choice([0, 3, 500, 12000]))
        name = f"out.csv.{CODECS[codec]}"
        self.assert_output(self.run_anyhow(rng, ["--by", "k", "-o", name], [self.write("in", given)], to_stdout=True), "")
        self.assertNotEqual(self.read(name), want)
        self.assert_same(self.through([codec.replace("bgzip", "gzip"), "-dc"], self.read(name)), want)
        self.assert_output(self.numasort(name, "--by", "k"), want)

    def test_empty_output_is_a_whole_stream(self):
        for codec in ("gzip", "zstd", "lz4", "xz", "bzip2"):
            name = f"out.{CODECS[codec]}"
            self.assert_output(self.numasort("-o", name), "")
            self.assertTrue(self.read(name))
            self.assert_same(self.through([codec, "-dc"], self.read(name)), "")

    @seeded(80)
    def test_cut_or_damaged(self, rng):
        codec, (given, want) = self.draw_codec(rng), numbered_table(rng.choice([30, 8000]))
        data = bytearray(self.through([codec, "-c"], given))
        cut = rng.random() < 0.5
        if cut:
            del data[rng.choice([len(data) - 1, len(data) - 4, rng.randrange(5, len(data) - 30)]):]
        else:
            data[rng.randrange(20, len(data))] ^= 1 << rng.randrange(8)
        name = self.write(f"in.csv.{CODECS[codec]}", bytes(data))
        result = self.numasort(name, "--by", "k", "-o", self.write("out", "old"), "--threads", rng.randint(1, 4))
        if result.status == 0 and not cut:  # The bit was one that carries nothing.
            self.assert_same(self.read("out"), want, result)
        else:
            self.assert_refused(result, name)
            self.assert_same(self.read("out"), "old", result)

    def test_padding(self):
        for codec, between, behind, is_whole in (
            ("gzip", 0, 511, True), ("gzip", 4, 0, False), ("bzip2", 0, 7, True), ("bzip2", 4, 0, False),
            ("xz", 8, 400000, True), ("xz", 3, 0, False), ("xz", 0, 5, False), ("zstd", 0, 4, False),
        ):
            with self.subTest(codec=codec, between=between, behind=behind):
                first, second = (self.through([codec, "-c"], text) for text in ("b\n", "a\n"))
                result = self.numasort(self.write("in", first + bytes(between) + second + bytes(behind)))
                if is_whole:
                    self.assert_output(result, "a\nb\n")
                else:
                    self.assert_refused(result, "damaged")

    def test_misnamed_file_survives_in_place(self):
        for named in ("gzip", "xz", "bzip2"):
            name = f"in.{CODECS[named]}"
            for data in (b"b\na\n", self.through(["zstd", "-c"], "b\na\n")):
                self.assert_done(self.numasort(self.write(name, data), "-o", name))
                self.assert_same(self.through([named, "-dc"], self.read(name)), "a\nb\n")
            packed = self.through([named, "-c"], numbered_table(300)[0])
            for data in (packed[:1], b"?" + packed[1:]):
                self.assert_refused(self.numasort(self.write(name, data), "--format=lines", "-o", name), name)
                self.assert_same(self.read(name), data)

    def test_rejects_are_packed(self):
        for codec in ("xz", "bzip2"):
            name = f"bad.csv.{CODECS[codec]}"
            self.assert_output(self.numasort("--by=k num", "--reject", name, stdin="k,v\nx,1\n2,2\n"), "k,v\n2,2\n")
            self.assertIn(b"x,1\n", self.through([codec, "-dc"], self.read(name)))

    def test_window_past_the_memory_limit(self):
        for command in (["xz", "-9"], ["zstd", "--long=27"]):
            self.write("in", self.through(command, "b\na\n"))
            self.assert_refused(self.numasort("in", "-S", "32M"), command[0], "--memory")
            self.assert_output(self.numasort("in", "-S", "1G"), "a\nb\n")

    def test_format_comes_from_the_inner_extension(self):
        self.write("in.jsonl.zst", self.through(["zstd", "-c"], '{"k":2}\n{"k":1}\n'))
        self.assert_output(self.numasort("in.jsonl.zst", "--by=k"), '{"k":1}\n{"k":2}\n')

    def test_fixed_records_by_extension(self):
        self.write("in.dat.gz", self.through(["gzip", "-c"], "b1a2"))
        self.assert_output(self.numasort("in.dat.gz", "--record-size=2", "--by=@0:1"), "a2b1")


class Encodings(ProgramTest):
    @seeded(50)
    def test_round_trip(self, rng):
        codec, mark, name, letters = rng.choice([
            ("utf-16-le", "\ufeff", None, "aé\u0a0a\u2c0d😀\uffee"), ("utf-16-be", "\ufeff", None, "aé\u0a0a\u2c0d😀\uffee"),
            ("utf-16-le", "", "UTF-16LE", "aé😀"), ("cp1252", "", "windows-1252", "a€éÿŠ"), ("latin-1", "", "ISO-8859-1", "aéÿ"),
            ("shift_jis", "", "Shift_JIS", "a表ソあ"), ("koi8-r", "", "KOI8-R", "aюяб"),
        ])
        end = rng.choice(["\n", "\r\n"])
        rows = [("".join(rng.choices(letters, k=rng.randint(1, 4))), serial) for serial in range(rng.choice([1, 40, 3000]))]

        def encoded(ordered):
            return (f"{mark}{letters[1]},v{end}" + "".join(f"{key},{serial}{end}" for key, serial in ordered)).encode(codec)

        options = ["--by", f'"{letters[1]}" text', *(["--encoding", name] if name else [])]
        self.assert_output(self.run_anyhow(rng, options, [self.write("in", encoded(rows))]), encoded(sorted(rows)))

    def test_cut_character(self):
        self.assert_refused(self.numasort(self.write("in.csv", "\ufeffk\nb\na".encode("utf-16-le")[:-1]), "--by=k"), "in.csv")


class Databases(ProgramTest):
    def create(self, table, rows):
        with closing(sqlite3.connect(self.folder / "a.db")) as db, db:
            db.execute(f"create table {table}(k, v)")
            db.executemany(f"insert into {table} values (?, ?)", rows)

    def rows_of(self, result):
        self.assert_done(result)
        return list(csv.reader(io.StringIO(result.output.decode(), newline="")))

    @seeded(20)
    def test_values_survive(self, rng):
        texts = ["a,b", 'say "x"', "two\nlines", "cr\r", " é ", "plain"]
        keys = [None, 2 ** 63 - 1, 2 ** 63 - 2, -2 ** 63, 0.1 + 0.2, 0.3, 1e-300, 1 / 3, 7]
        rows = [(rng.choice(keys), f"{serial}{rng.choice(texts)}") for serial in range(rng.choice([1, 50, 2000]))]
        self.create("t", rows)
        before = self.read("a.db")
        header, *got = self.rows_of(self.run_anyhow(rng, ["a.db", "--table=t", "--by=k num"], []))
        got = [((int(k) if re.fullmatch(r"-?\d+", k) else float(k)) if k else None, v) for k, v in got]
        self.assertEqual(header, ["k", "v"])
        self.assertEqual(got, sorted(rows, key=lambda row: (row[0] is None, row[0] or 0)))
        self.assertEqual(self.read("a.db"), before)

    def test_order_of_the_database_is_kept(self):
        self.create("t", [(2, "b"), (3, "c"), (1, "a")])
        self.assert_output(self.numasort("a.db", "--table=t"), "k,v\n2,b\n3,c\n1,a\n")
        self.assert_output(self.numasort("a.db", "--query=select v from t order by k desc"), "v\nc\nb\na\n")

    def test_odd_table_name(self):
        self.create('"my ""big"" table; --"', [(2, "b"), (1, "a")])
        self.assert_output(self.numasort("a.db", '--table=my "big" table; --', "--by=k"), "k,v\n1,a\n2,b\n")

    def test_groups(self):
        self.create("t", [("x", 1), ("x", 2), ("y", 3), ("x", 2)])
        self.assert_output(self.numasort("a.db", "--table=t", "--by=k group as g, v desc", "--top=1"), "k,v,g\nx,2,x\ny,3,y\n")

    def test_no_rows(self):
        self.create("t", [])
        self.assert_output(self.numasort("a.db", "--table=t", "--by=k"), "k,v\n")

    def test_refusals(self):
        self.create("t", [(1, "a")])
        self.assert_refused(self.numasort("a.db", "--table=absent"), "absent")
        self.assert_refused(self.numasort("a.db", "--query=selec 1"), "selec")
        self.assert_refused(self.numasort("absent.db", "--table=t"), "absent.db")
        self.assert_refused(self.numasort(self.write("text.db", SMALL * 50), "--table=t"), "text.db")
        self.assertEqual(self.names(), ["a.db", "text.db"])


class WithInput(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("in.csv", SMALL)

    def sort(self, *args, **settings):
        return self.numasort("in.csv", "--by=k", *args, **settings)


class Outputs(WithInput):
    def test_in_place_while_spilling(self):
        given, want = numbered_table(20000)
        result = self.sort("-o", self.write("in.csv", given), "--run-rows=1000", stats=True)
        self.assert_output(result, "")
        self.assertGreater(result.stats["runs_spilled"], 0)
        self.assert_same(self.read("in.csv"), want)
        self.assertEqual(self.names(), ["in.csv", "stats.json"])

    def test_longer_file_is_replaced_and_keeps_its_mode(self):
        for mode in (0o600, 0o664, 0o755):
            out = self.folder / self.write("out.csv", "old" * 100)
            out.chmod(mode)
            self.assert_output(self.sort("-o", out), "")
            self.assertEqual((out.read_text(), stat.S_IMODE(out.stat().st_mode)), (SMALL_SORTED, mode))

    def test_new_file_follows_the_umask(self):
        self.assert_output(self.shell("umask 027; numasort in.csv --by k -o out.csv"), "")
        self.assertEqual(stat.S_IMODE((self.folder / "out.csv").stat().st_mode), 0o640)

    def test_symlinks_stay(self):
        (self.folder / "sub").mkdir()
        self.write("sub/old.csv", "old")
        for target in ("old.csv", "new.csv"):
            link = self.folder / "sub" / f"to-{target}"
            link.symlink_to(target)
            self.assert_output(self.sort("-o", f"sub/{link.name}"), "")
            self.assertTrue(link.is_symlink())
            self.assert_same(self.read(f"sub/{target}"), SMALL_SORTED)

    def test_fifo(self):
        os.mkfifo(self.folder / "fifo")
        reader = os.open(self.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.assert_output(self.sort("-o", "fifo"), "")
        self.assert_same(os.read(reader, 100), SMALL_SORTED)
        self.assertTrue((self.folder / "fifo").is_fifo())

    def test_device(self):
        """A terminal of the test's own, so that a wrong rename could harm nothing."""
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.assert_output(self.sort("-o", os.ttyname(theirs)), "")
        os.write(theirs, b"$")
        got = b""
        while not got.endswith(b"$"):
            got += os.read(ours, 100)
        self.assert_same(got.replace(b"\r", b""), SMALL_SORTED + "$")

    def test_redirected_output_keeps_its_place(self):
        self.assert_output(self.shell("{ echo top; numasort in.csv --by k; echo end; } >out; numasort in.csv --by k >>out; cat out"),
                           f"top\n{SMALL_SORTED}end\n{SMALL_SORTED}")

    def test_redirected_input_keeps_its_place(self):
        self.assert_output(self.shell("{ read -r _; numasort -n; } <in.csv"), "9,b\n10,a\n")

    def test_substituted_inputs(self):
        self.assert_output(self.shell("numasort <(echo b) <(echo a)"), "a\nb\n")

    def test_paths_are_checked_before_reading(self):
        for options, word in ((["-o", "absent/out"], "absent"), (["--stats", "absent/s"], "absent"), (["absent.csv"], "absent"),
                              (["--reject", "absent/r"], "absent"), (["-T", "in.csv/sub"], "in.csv"), (["--top=x"], "--top")):
            with self.subTest(options):
                process = self.start("--by=k", "-", *options)
                self.wait_until(lambda process=process: process.poll() is not None, "a refusal while standard input is open")
                self.assertEqual(process.returncode, 2)
                self.assertIn(word, process.stderr.read().decode())

    def test_scratch_patterns(self):
        self.write("in.csv", numbered_table(5000)[0])
        result = self.sort("--spill=always", "--threads=2", "-T", "new/n{node}-t{thread}", stats=True)
        self.assert_done(result)
        self.assertGreater(result.stats["runs_spilled"], 0)
        self.assertTrue(any(re.search(r"new/n\d+-t\d+", worker["temp_dir"] or "") for worker in result.stats["workers"]), result.stats)
        self.assertEqual(list(self.folder.glob("new/*/*")), [])


class Reports(WithInput):
    def assert_mentions(self, result, *words):
        self.assert_done(result)
        for word in words:
            self.assertIn(word, result.output.decode(), result)

    def test_stats(self):
        self.write("in.csv", numbered_table(3000)[0] + b"bad,x\n")
        result = self.sort("--reject=bad", "--bottom=10%", "-S64M", "--threads=2", "--run-rows=100", stats=True)
        self.assert_done(result)
        stats = result.stats
        self.assertIn(stats["records_in"], (3000, 3001))
        self.assertEqual([stats[name] for name in ("records_out", "records_rejected", "records_resumed", "memory_limit")],
                         [300, 1, 0, 64 << 20])
        for name in ("runs_spilled", "bytes_spilled", "peak_memory", "seconds"):
            self.assertGreater(stats[name], 0, name)
        self.assertIn(stats["threads"], (1, 2))
        self.assertTrue(stats["phases"])
        self.assertEqual(len(stats["workers"]), stats["threads"])
        for worker in stats["workers"]:
            self.assertLessEqual({"cpu", "node", "temp_dir", "bytes", "cpu_seconds"}, set(worker))

    def test_stats_escape_paths(self):
        result = self.sort("--spill=always", "-T", 'a"b\\c', stats=True)
        self.assert_output(result, SMALL_SORTED)
        self.assertTrue(any('a"b\\c' in (worker["temp_dir"] or "") for worker in result.stats["workers"]), result.stats)

    def test_small_input_stays_in_memory(self):
        stats = self.sort("-S1M", stats=True).stats
        self.assertEqual((stats["runs_spilled"], stats["bytes_spilled"], stats["memory_limit"]), (0, 0, 32 << 20))

    def test_slurm_sets_the_defaults(self):
        env = {"SLURM_JOB_ID": "1", "SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_NODE": "200", "SLURM_TMPDIR": str(self.folder / "job")}
        (self.folder / "job").mkdir()
        stats = self.sort("--spill=always", env=env, stats=True).stats
        self.assertEqual(stats["threads"], 1)
        self.assertLess(stats["memory_limit"], 200 << 20)
        self.assertIn(env["SLURM_TMPDIR"], stats["workers"][0]["temp_dir"])

    def test_explain_sorts_nothing(self):
        self.write("in.csv", "amount,day,city\n10,2024-01-02,Oslo\n9,2024-01-01,Rome\n")
        result = self.numasort("in.csv", "--by=amount, day desc, city", "--explain", "-o", "out.csv")
        self.assert_mentions(result, "csv", "amount", "num", "day", "date", "desc", "city", "text", "memory", "thread")
        self.assertEqual(self.names(), ["in.csv"])

    def test_preview(self):
        self.write("in.csv", "k,v\n3,cherry\n4,damson\n1,apple\n2,banana\n")
        result = self.sort("--preview=1")
        self.assert_done(result)
        self.assertEqual(re.findall("apple|banana|cherry|damson", result.output.decode()), ["cherry", "apple"], result)
        self.assert_mentions(self.sort("--preview"), "banana", "damson")

    def test_progress_only_when_asked(self):
        self.assertEqual(self.sort().errors, b"")
        self.assertEqual(self.sort("--progress=never").errors, b"")
        self.assert_output(self.sort("--progress"), SMALL_SORTED)

    def test_help(self):
        names = ("by format record-size encoding header no-header header-line keep-header keep-comments null record table query reject "
                 "top bottom level with-ties unique count threads memory min-free run-rows spill compress-temp merge-buffer "
                 "departition partitions partition-by numa no-sync checkpoint window explain preview progress stats job files0-from")
        self.assert_mentions(self.numasort("--help"), *(f"--{name}" for name in names.split()))

    def test_version(self):
        result = self.numasort("--version")
        self.assert_done(result)
        self.assertRegex(result.output, rb"^numasort \d+\.\d+")

    def test_unknown_vector_path(self):
        self.assert_refused(self.sort(env={"NUMASORT_VECTOR": "abacus"}), "abacus")


class Jobs(WithInput):
    def job(self, text, *args, **settings):
        return self.numasort("--job", self.write("job.ini", text), *args, **settings)

    def test_as_people_save_it(self):
        text = "; a comment\nname = test\ndescription = two rows, sorted\n\ninput = in.csv\nby = k\n"
        for saved in (text, text.replace("\n", "\r\n"), "\ufeff" + text, text.rstrip(), text.replace(" = ", "=")):
            self.assert_output(self.job(saved), SMALL_SORTED)

    def test_long_line(self):
        listed = ", ".join(f"filler{n}" for n in range(3000))
        self.assert_output(self.job(f"input = in.csv\nby = v list({listed}, b, a)\n"), SMALL_SORTED)

    def test_semicolon_in_a_rule(self):
        self.assert_output(self.job("input = in.csv\nby = k group step(0,5,10; 10,10,30) as g\n"), "k,v,g\n9,b,5..10\n10,a,10..20\n")

    def test_variables_and_several_inputs(self):
        self.write("more.csv", "k,v\n1,c\n")
        result = self.job("input = ${STEM}.csv\ninput = more.csv\nby = ${KEY} desc\n", env={"STEM": "in", "KEY": "k"})
        self.assert_output(result, SMALL + "1,c\n")

    def test_command_line_wins(self):
        self.assert_output(self.job("input = in.csv\nby = v\ntop = 2\noutput = a.csv\n", "--by=k", "--top=1", "-o", "b.csv"), "")
        self.assert_same(self.read("b.csv"), "k,v\n9,b\n")
        self.assertNotIn("a.csv", self.names())

    def test_sections_share_one_pass_over_a_pipe(self):
        given, want = numbered_table(4000)
        header, *lines = want.splitlines(keepends=True)
        text = "by = k\nrun-rows = 300\noutput = all.csv\n[low]\noutput = low.csv\ntop = 2\n[high]\noutput = high.csv\nbottom = 10%\n"
        result = self.job(text, stdin=given, stats=True)
        self.assert_output(result, "")
        self.assertGreater(result.stats["runs_spilled"], 0)
        for name, kept in (("all.csv", lines), ("low.csv", lines[:2]), ("high.csv", lines[-400:])):
            self.assert_same(self.read(name), header + b"".join(kept), name)

    def test_refusals(self):
        self.assert_refused(self.job("input = in.csv\nby = k\ncolour = red\n"), "job.ini", 3, "colour")
        self.assert_refused(self.job("input = in.csv\njust words\n"), "job.ini", 2)
        self.assert_refused(self.job("input = in.csv\nby = k\n[best]\ntop = 1\n"), "best", "output")
        self.assert_refused(self.numasort("--job=absent.ini"), "absent.ini")
