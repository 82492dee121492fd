"""numasort-mpi under mpirun, on loopback: its files must be those that numasort writes."""

import gzip
import json
import os
import random
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import PATIENCE_SECONDS, PIPES, PROGRAM, SANITIZED, ProgramTest, draw_settings, numbered_table, seeded

MPI_PROGRAM = PROGRAM + "-mpi"
LOOPBACK = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_if": "posix_ipv4", "OMPI_MCA_ess_singleton_isolated": "1",
            "ASAN_OPTIONS": "detect_leaks=0"}  # Open MPI frees little at its end.
PARTS = ["--departition", "none", "--partitions"]
GROUPED = "day group year as year, city group, amount desc"
TABLE_JOBS = [
    ["--by", "id"],
    ["--by", "city nocase, day desc"],
    ["--by", "note"],
    ["--by", "city"],
    ["--by", GROUPED, "--top", "2"],
    ["--by", GROUPED, "--bottom", "30%", "--level", "1", "--with-ties"],
    ["--by", "city group, amount", "--top", "3%all", "--bottom", "1"],
    ["--by", "amount group count(7) as batch", "--top", "50%"],
    ["--by", "day, city none group as stretch", "--top", "1"],
    ["--by", "id", "--top", "10%"],
    ["--by", "city, amount", "--unique", "--count", "n"],
    ["--by", "amount", "--unique=last"],
    ["--by", "city", "--unique=record"],
    ["--by", "city, id", *PARTS, "5"],
    ["--by", "amount", "--unique", *PARTS, "3"],
    ["--by", "city group, id", "--top", "20%", "--partition", "hash", "--partition-by", "city", *PARTS, "4"],
    ["--by", "id", "--partition", "hash", "--departition", "concat", "--partitions", "3"],
]


def draw_table(rng, count, bad_share=0):
    """Its quoted notes hold lines that look like records, which a share must not start at."""
    notes = ["plain", '12" pipe', '"a, b"', '"two\nlines"', '"""\n"""', '"' + "7,Oslo,2020-01-01,1,x\n" * 30 + '"', ""]
    rows = [f"{'oops' if rng.random() < bad_share else rng.randrange(10 ** 6)},"
            f"{rng.choice(['Oslo', 'oslo', 'Lima', 'Pune', 'Köln', ''])},"
            f"{rng.randint(2019, 2022)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},"
            f"{rng.choice([rng.randint(-9, 40), rng.randint(0, 4), ''])},{rng.choice(notes)}\n" for _ in range(count)]
    return "id,city,day,amount,note\n" + "".join(rows)


@unittest.skipUnless(os.path.exists(MPI_PROGRAM) and shutil.which("mpirun"), "needs numasort-mpi and mpirun")
class RanksTest(ProgramTest):
    def launch_command(self, ranks, args):
        return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--quiet", "-n", str(ranks),
                MPI_PROGRAM, "--no-sync", "-T", str(self.scratch), *map(str, args)]

    def launch_variables(self, extra=None):
        """Open MPI's own files stay out of the scratch directory."""
        return LOOPBACK | {"TMPDIR": str(self.root), "OMPI_MCA_btl_vader_backing_directory": str(self.root)} | (extra or {})

    def over_ranks(self, ranks, *args, env=None):
        result = self.execute(self.launch_command(ranks, args), env=self.launch_variables(env))
        self.assertEqual(os.listdir(self.scratch), [], result)
        return result

    def take_new_files(self, old_names):
        files = {name: self.read(name) for name in self.names() if name not in old_names}
        for name in files:
            (self.folder / name).unlink()
        return {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in files.items()}

    def compare(self, ranks, *args, settings=(), env=None):
        """Returns the job's --stats."""
        inputs = self.names()
        alone = self.numasort(*args, "--no-sync")
        self.assert_done(alone)
        want = self.take_new_files(inputs)
        result = self.over_ranks(ranks, *args, *settings, "--stats", "stats.json", env=env)
        self.assert_done(result)
        got = self.take_new_files(inputs)
        stats = json.loads(got.pop("stats.json"))
        self.assertEqual(sorted(got), sorted(want), result)
        for name in want:
            self.assert_same(got[name], want[name], f"\n  in {name}{result}")
        self.assertEqual(result.errors.replace(b"numasort-mpi:", b"numasort:"), alone.errors, result)
        return stats

    def compare_anyhow(self, rng, ranks, *args):
        settings, env = draw_settings(rng, 20 * sum(path.stat().st_size for path in self.folder.iterdir()))
        return self.compare(ranks, *args, settings=settings, env=env)

    def assert_one_message(self, result, *words):
        self.assert_refused(result, *words)
        self.assertEqual(result.errors.count(b"numasort-mpi:"), 1, result)

    def compare_table_job(self, rng, ranks, job, counts):
        inputs = []
        for index in range(rng.choice([1, 1, 3])):
            data = draw_table(rng, rng.choice(counts)).encode()
            packs = index and rng.random() < 0.5
            inputs.append(self.write(f"{index}.csv" + ".gz" * packs, gzip.compress(data) if packs else data))
        output = "out" + "-{partition}" * ("none" in job) + rng.choice([".csv", ".csv", ".csv.gz"])
        self.compare_anyhow(rng, ranks, *inputs, *job, "-o", output)


class Jobs(RanksTest):
    def test_each_kind_of_job(self):
        for index, job in enumerate(TABLE_JOBS):
            with self.subTest(job=job):
                self.new_folder()
                self.compare_table_job(random.Random(index), [3, 2, 8][index % 3], job, [300, 3000])

    @seeded(8)
    def test_random_jobs(self, rng):
        self.compare_table_job(rng, rng.choice([1, 2, 3, 8]), rng.choice(TABLE_JOBS), [0, 1, 5, 200, 5000])

    def test_ranks_that_get_nothing(self):
        for ranks, text in (8, "k\n2\n1"), (3, "k\n"), (2, ""), (1, "k\n2\n1\n"):
            with self.subTest(text=text):
                self.compare(ranks, self.write("in.csv", text), "--by", "k", "-o", "out.csv")

    def test_other_formats(self):
        rng = random.Random(1)
        keys = [rng.randrange(300) for _ in range(4000)]
        for name, data, job in (
            ("in.txt", "".join(f"{i % 7} {key}\n" for i, key in enumerate(keys)), ["-k2,2n", "-u"]),
            ("in.tsv", "\ufeffk\tv\r\n" + "".join(f"{key}\t{i}\r\n" for i, key in enumerate(keys)), ["--by", "k"]),
            ("in.jsonl", "".join(f'{{"u":{{"k":{key}}},"v":{i}}}\n' for i, key in enumerate(keys)), ["--by", "u.k group as g"]),
            ("in.dat", rng.randbytes(4000 * 13), ["--record-size", "13", "--by", "@2:u8"]),
            ("in.csv", draw_table(rng, 500).encode("utf-16"), ["--by", "id"]),
        ):
            with self.subTest(name=name):
                self.compare_anyhow(rng, 3, self.write(name, data), *job, "-o", "out")

    def test_a_quoted_field_longer_than_several_shares(self):
        self.write("in.csv", 'k,v\n5,a\n3,"' + "1,x\n" * 200000 + '"\n4,b\n2,c\n')
        self.compare(8, "in.csv", "--by", "k", "-o", "out.csv")

    def test_long_keys_and_records(self):
        rng = random.Random(4)
        rows = [f"{'p' * rng.choice([1023, 1024, 3000])}{rng.randrange(50)},{'v' * rng.choice([1] * 60 + [900000])}{i}\n"
                for i in range(600)]
        self.write("in.csv", "k,v\n" + "".join(rows))
        for job in [], ["--unique", "--count", "n"]:
            self.compare(3, "in.csv", "--by", "k", *job, "-o", "out.csv", settings=["-S", "32M", "--spill", "always"])

    def test_lines_above_each_header_and_several_outputs(self):
        rows = "".join(f"{i * 7 % 500};{i}\r\n" for i in range(2000))
        inputs = [self.write("a.csv", ""), self.write("b.csv", "# first\r\nk;v\r\n" + rows + "3;unended"),
                  self.write("c.csv", "# second\r\n" * 3000 + "k;v\r\n" + rows), self.write("d.csv", "# third\r\nk;v\r\n")]
        self.write("job.ini", "by = k group, v text\n[all]\noutput = all.csv\n[best]\noutput = best.csv.gz\ntop = 1\n")
        self.compare(8, *inputs, "--job", "job.ini")

    def test_types_come_from_the_start_of_the_input(self):
        self.write("in.csv", "k\n" + "".join(f"w{i}\n" for i in range(6000)) + "".join(f"{i}\n" for i in range(4500)))
        self.compare(3, "in.csv", "--by", "k", "-o", "out.csv")

    def test_rejects_keep_input_order(self):
        rng = random.Random(2)
        self.write("in.csv", draw_table(rng, 3000, bad_share=0.05))
        stats = self.compare_anyhow(rng, 3, "in.csv", "--by", "id num", "--reject", "bad.csv", "-o", "out.csv")
        self.assertGreater(stats["records_rejected"], 100)

    def test_merge(self):
        inputs = [self.write(f"{i}.csv", "k,v\n" + "".join(f"{k // 3 * i},{i}\n" for k in range(900))) for i in range(1, 6)]
        self.compare(3, "-m", *inputs, "--by", "k", "-o", "out.csv")
        self.write("4.csv", "k,v\n1,a\n3,b\n2,c\n")
        self.assert_one_message(self.over_ranks(3, "-m", *inputs, "--by", "k", "-o", "out.csv"), "4.csv, line 4:")

    def test_spilling_ranks_hold_their_limit_and_report_it(self):
        table, _ = numbered_table(600000, width=100)
        stats = self.compare(2, self.write("in.csv", table), "--by", "k", "-o", "out.csv", settings=["-S", "40M"])
        self.assertEqual([rank["rank"] for rank in stats["ranks"]], [0, 1])
        self.assertEqual({worker["rank"] for worker in stats["workers"]}, {0, 1})
        for name in "records_in", "records_out", "records_merged":
            self.assertEqual((stats[name], sum(rank[name] for rank in stats["ranks"])), (600000, 600000), name)
        for rank in stats["ranks"]:
            self.assertGreater(rank["runs_spilled"], 0)
            if not SANITIZED:
                self.assertLessEqual(rank["peak_memory"], 40 << 20)

    def test_eight_ranks_merge_equal_parts(self):
        rng = random.Random(3)
        for shape, key in (("uniform", lambda i: rng.randrange(10 ** 9)), ("skewed", lambda i: int(rng.paretovariate(0.7))),
                           ("sorted", lambda i: i), ("reversed", lambda i: -i), ("all equal", lambda i: 7)):
            with self.subTest(shape=shape):
                self.write("in.csv", "k,v\n" + "".join(f"{key(i)},{i:012}\n" for i in range(100000)))
                merged = [rank["records_merged"] for rank in self.compare(8, "in.csv", "--by", "k", "-o", "out.csv")["ranks"]]
                self.assertLessEqual(max(merged), 1.15 * sum(merged) / 8, merged)

    def test_the_first_bad_record_is_named_by_its_line_in_the_file(self):
        good = '1,"two\nlines"\n' * 2000
        self.write("a.csv", "k,v\n" + good)
        self.write("b.csv", "k,v\n" + good * 2 + "first,x\n" + good + "second,x\n")
        self.write("out.csv", "old")
        for ranks in 2, 8:
            result = self.over_ranks(ranks, "a.csv", "b.csv", "--by", "k", "-o", "out.csv")
            self.assert_one_message(result, "b.csv, line 8002:", "first")
            self.assertEqual((self.names(), self.read("out.csv")), (["a.csv", "b.csv", "out.csv"], b"old"))

    def test_the_output_may_replace_its_input(self):
        table, ordered = numbered_table(5000)
        self.assert_done(self.over_ranks(3, self.write("in.csv", table), "--by", "k", "-o", "in.csv"))
        self.assert_same(self.read("in.csv"), ordered)

    def test_what_cannot_work_is_refused_by_name(self):
        inputs = [self.write("in.csv", "k\n1\n"), self.write("in.xml", "<a><b k='1'/></a>")]
        for word, args in (
            ("standard input", ["-o", "out"]),
            ("-o FILE", ["in.csv"]),
            ("XML", ["in.xml", "-o", "out"]),
            ("SQLite", ["in.csv", "--table", "t", "-o", "out"]),
            ("--check", ["in.csv", "-c"]),
            ("--window", ["in.csv", "--window", "5"]),
            ("--preview", ["in.csv", "--preview"]),
            ("--checkpoint", ["in.csv", "--checkpoint", "saved", "-o", "out"]),
            ("round-robin", ["in.csv", *PARTS, "2", "--partition", "round-robin", "-o", "out-{partition}"]),
        ):
            with self.subTest(word=word):
                self.assert_one_message(self.execute([MPI_PROGRAM, "--by", "k", *args], env=self.launch_variables()), word)
                self.assertEqual(self.names(), inputs)
        self.assert_one_message(self.over_ranks(2, "in.csv", "--by", "k"), "-o FILE")

    def test_separate_one_rank_jobs_are_noticed(self):
        self.write("in.csv", "k\n1\n")
        result = self.execute([MPI_PROGRAM, "in.csv", "--by", "k", "-o", "out.csv"],
                              env=self.launch_variables({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}))
        self.assert_one_message(result, "separate", "--mpi=pmix")
        self.assertEqual(self.names(), ["in.csv"])

    def test_a_rank_killed_while_writing_leaves_no_file(self):
        self.write("in.csv", numbered_table(300000)[0])
        command = self.launch_command(3, ["in.csv", "--by", "k", "-o", "out.csv.gz", self.holding_before_commit()])
        variables = self.environment(self.launch_variables({"NUMASORT_BLOCK_BYTES": "4096"}))
        for victim in 0, 2:
            launcher = self.enterContext(subprocess.Popen(command, cwd=self.folder, env=variables, **PIPES))
            self.addCleanup(launcher.terminate)
            self.wait_until(lambda: any(path.stat().st_size > 100_000 for path in self.folder.glob(".numasort-*")), "the ranks to write")
            ranks = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
            os.kill(int(ranks[victim]), signal.SIGKILL)
            launcher.communicate(timeout=PATIENCE_SECONDS)
            self.assertNotEqual(launcher.returncode, 0, victim)
            self.assertEqual(self.names(), ["in.csv"], victim)
