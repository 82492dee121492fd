"""All else works on tables. The oracle is mostly the same job on the table as CSV, which other tests check."""

import csv
import datetime
import io
import json
import math
import os
import random
import shutil
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from table_files import TableTest
from tables import FLAT, Key, assert_equal, draw_sample, sort_rows

from support import PROGRAM, SANITIZED, seeded
from test_mpi import LOOPBACK, MPI_PROGRAM

SCHEMA = pa.schema({"id": pa.int64(), "city": pa.string(), "day": pa.date32(), "amount": pa.decimal128(9, 2)})
PARTS = ["--departition", "concat", "--partitions", "3"]
JOBS = [
    [],
    ["--by", "city nocase, day desc", "-r"],
    ["--by", "id text"],
    ["--by", "city list(Pune, Oslo), 1"],
    ["--by", "day group year as year, city group as town, amount desc", "--top", "2", "--rank", "place"],
    ["--by", "amount group step(0, 10, 40) as band, id", "--bottom", "30%", "--with-ties"],
    ["--by", "amount group count(7) as batch", "--top", "50%"],
    ["--by", "city, amount", "--unique", "--count", "n"],
    ["--by", "day", "--unique=last"],
    ["--by", "city", "--aggregate", "count, count(day), sum(amount), sum(id), min(day), max(amount), last(id)"],
    ["--by", "day group month", "--aggregate", "distinct(amount), median(amount)"],
    ["--by", "city, id", *PARTS],
    ["--by", "id num", "--partition", "hash", *PARTS],
    ["--by", "day", "--partition", "round-robin", *PARTS],
]


def draw_orders(rng, count):
    def maybe(value):
        return None if rng.random() < 0.1 else value

    return pa.Table.from_pylist([
        {"id": rng.randrange(-999, 10 ** 6), "city": maybe(rng.choice(["Oslo", "oslo", "Pune", 'K"öln, am\nRhein'])),
         "day": maybe(datetime.date(2020, 1, 1) + datetime.timedelta(rng.randrange(900))),
         "amount": maybe(Decimal(rng.randrange(-500, 4000, 25)).scaleb(-2))} for _ in range(count)], SCHEMA)


def as_csv(table):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([table.schema.names, *(row.values() for row in table.to_pylist())])
    return text.getvalue()


class Features(TableTest):
    def test_jobs_do_what_they_do_on_csv(self):
        rng = random.Random(1)
        table = draw_orders(rng, 400)
        self.write("table.csv", as_csv(table))
        self.save("in.parquet", table, 90)
        for job in JOBS:
            with self.subTest(job):
                want = self.sort("table.csv", *job).output
                result = self.sort_anyhow(rng, "in.parquet", *job, "-o", "out.csv")
                self.assert_same(self.read("out.csv"), want, result)
                name = rng.choice(["out.parquet", "out.arrow"])
                result = self.sort_anyhow(rng, "in.parquet", *job, "-o", name)
                self.assert_same(as_csv(self.load(name)).encode(), want, result)

    @seeded(5)
    def test_summaries_keep_the_types_of_their_values(self, rng):
        sample = draw_sample(rng, FLAT, 40)
        self.save("in.arrow", sample.table(sample.rows))
        names = [name for name in sample.names if name not in ("category", "uuid")]
        self.sort("in.arrow", "--aggregate", ", ".join(f'min("{name}") as "{name}"' for name in [*names, "place"]), "-o", "out.arrow")
        least = {name: sort_rows(sample.rows, [Key(name)])[0][name] for name in sample.names} | {"place": 0}
        least = {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in least.items()}
        got, want = self.load("out.arrow"), sample.table([least])
        for name in names:
            self.assertEqual(got[name], want[name], name)

    def test_empty_text_is_not_null(self):
        self.save("in.parquet", pa.table({"k": [None, "a", "", None, ""]}))
        for job, want in (([], 'k\n""\n""\na\n\n\n'), (["--by", "k group as g", "--top", "1"], 'k,g\n"",""\na,a\n,\n'),
                          (["--by", "k", "--aggregate", "count(k), min(k)"], 'k,count_k,min_k\n"",2,""\na,1,a\n,0,\n')):
            self.sort("in.parquet", *job, "-o", "out.csv")
            self.assert_same(self.read("out.csv"), want)

    def test_a_sum_too_large_for_its_type_is_refused(self):
        self.save("in.parquet", pa.table({"n": [2 ** 62] * 2}))
        self.assert_refused(self.numasort("in.parquet", "--aggregate", "sum(n)", "-o", "out.parquet"), 2 ** 63, ".csv")

    def test_values_as_text(self):
        values = {
            "f": (pa.array([0.1], pa.float32()), 0.1, "0.1"), "nan": (pa.array([math.nan]), "NaN", "NaN"),
            "b": (pa.array([b"\0\xff"]), "\\x00ff", "\\x00ff"), "yes": (pa.array([True]), True, "true"),
            "d": (pa.array([Decimal("-0.05")]), -0.05, "-0.05"), "none": (pa.array([None], pa.int8()), None, ""),
            "t": (pa.array([-1], pa.timestamp("ms", "Asia/Tokyo")), *["1969-12-31T23:59:59.999Z"] * 2),
            "far": (pa.array([3_000_000], pa.date32()), *["10183-09-21"] * 2),
            "span": (pa.array([1500], pa.duration("ms")), 1.5, "1.500"), "text": (pa.array(["007"]), "007", "007"),
            "nest": (pa.array([{"a": ['"', None]}]), {"a": ['"', None]}, '{"a":["\\"",null]}'),
        }
        self.save("in.arrow", pa.table({name: array for name, (array, _, _) in values.items()}))
        self.sort("in.arrow", "--by", "f", "-o", "out.jsonl")
        self.sort("in.arrow", "--by", "f", "-o", "out.csv")
        self.assertEqual(json.loads(self.read("out.jsonl")), {name: value for name, (_, value, _) in values.items()})
        self.assertEqual(list(csv.DictReader(io.StringIO(self.read("out.csv").decode()))),
                         [{name: text for name, (_, _, text) in values.items()}])

    def test_check_merge_preview_and_verify(self):
        self.save("a.parquet", pa.table({"k": [1, 4, 5], "v": ["a", None, "c"]}), 2)
        self.save("b.parquet", pa.table({"k": [2, 9, 3], "v": ["d", "e", "f"]}), 2)
        self.assert_done(self.numasort("-c", "a.parquet", "--by", "k"))
        result = self.numasort("-c", "b.parquet", "--by", "k")
        self.assertEqual(result.status, 1, result)
        self.assertRegex(result.errors.decode(), r"b.parquet, row 3: .*'3,f'")
        self.assert_refused(self.numasort("-m", "a.parquet", "b.parquet", "--by", "k"), "b.parquet", "row 3")
        self.write("c.parquet", self.sort("b.parquet", "--by", "k").output)
        self.sort("-m", "a.parquet", "c.parquet", "--by", "k", "-o", "out.parquet")
        self.assertEqual(self.load("out.parquet")["k"].to_pylist(), [1, 2, 3, 4, 5, 9])
        for inputs, status in (["a.parquet", "b.parquet"], 0), (["a.parquet"], 1):
            self.assertEqual(self.execute([PROGRAM + "-verify", *inputs, "out.parquet", "--by", "k"]).status, status)
        shown = self.numasort("b.parquet", "--by", "k desc", "--rank", "r", "--preview").output.decode()
        self.assertRegex(shown, r"(?s)input:.*2  d.*output:.*k  v  r.*9  e  1")

    def test_a_shuffle_depends_on_its_seed_alone(self):
        rng = random.Random(2)
        self.save("in.parquet", pa.table({"k": range(3000)}), 700)
        orders = []
        for seed in (5, 5, 5, 6):
            self.sort_anyhow(rng, "in.parquet", f"--shuffle={seed}", "-o", "out.parquet")
            orders.append(tuple(self.load("out.parquet")["k"].to_pylist()))
        self.assertEqual((len(set(orders[:3])), len(set(orders)), sorted(orders[0])), (1, 2, list(range(3000))))

    def test_every_part_is_a_whole_file(self):
        self.save("in.parquet", pa.table({"k": [3, 1, 1, 1, 2] * 50}))
        self.sort("in.parquet", "--by", "k group", "--rank", "r", "--partitions", 5, "--row-group", 40, "-o", "p{partition}.parquet")
        parts = [self.load(name)["k"].to_pylist() for name in self.names()[1:]]
        self.assertEqual((len(parts), sum(parts, [])), (5, [1] * 150 + [2] * 50 + [3] * 50))
        self.assertIn([], parts)

    def test_a_checkpoint_resumes_within_a_row_group(self):
        table = draw_orders(random.Random(3), 3000)
        self.save("in.parquet", table, 1100)
        job, small = ["in.parquet", "--by", "city", "--shuffle=1"], {"NUMASORT_BLOCK_BYTES": "2048"}
        self.sort(*job, "-o", "want.parquet")
        self.assert_refused(self.numasort(*job, "--checkpoint", "saved", "--threads=1", "-o", "/dev/full", env=small), "/dev/full")
        lines = self.read("saved/manifest").splitlines(keepends=True)
        batches = [i for i, line in enumerate(lines) if line.startswith(b"batch")]
        self.write("saved/manifest", b"".join(lines[:batches[len(batches) // 2]]))
        result = self.sort(*job, "--checkpoint", "saved", "-o", "out.parquet", env=small, stats=True)
        self.assertTrue(0 < result.stats["records_resumed"] < 3000, result.stats)
        self.assertEqual(self.load("out.parquet"), self.load("want.parquet"))

    @unittest.skipUnless(os.path.exists(MPI_PROGRAM), "needs MPI")
    def test_ranks_write_one_file(self):
        table = draw_orders(random.Random(4), 3000)
        inputs = [self.save("a.parquet", table[:2000], 900), self.save("b.parquet", table[2000:])]
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", MPI_PROGRAM]
        for job, names in ((["--by", "city group, day", "--shuffle=1", "--rank", "r", "--row-group", "400"], ["x.parquet"]),
                           (["--by", "id", "--partitions", "2"], ["x0.arrow", "x1.arrow"])):
            job += ["-o", names[0].replace("0", "{partition}")]
            self.sort(*inputs, *job)
            want = pa.concat_tables(map(self.load, names))
            for name in names:
                os.remove(self.folder / name)
            self.assert_done(self.execute([*launcher, *inputs, *job], env=LOOPBACK | {"ASAN_OPTIONS": "detect_leaks=0"}))
            self.assertEqual(pa.concat_tables(map(self.load, names)), want)

    def test_without_the_module_the_cure_is_named(self):
        shutil.copy(PROGRAM, self.folder)
        self.save("in.parquet", pa.table({"k": [1]}))
        self.assert_refused(self.execute([str(Path(self.folder, "numasort")), "in.parquet"]), "in.parquet", "Arrow C++ 23")


@unittest.skipIf(SANITIZED, "a sanitizer takes memory of its own")
class Memory(TableTest):
    LIMIT_MIB = 96

    def check(self, name, table, **options):
        self.save(name, table, len(table), **options)
        result = self.sort(name, "--by", "k", "-S", f"{self.LIMIT_MIB}M", "-o", name, stats=True, launcher=["timeout", "60"])
        self.assertGreater(result.stats["runs_spilled"], 0)
        self.assertLess(result.stats["peak_memory"], self.LIMIT_MIB << 20)
        assert_equal(self, self.load(name), table.sort_by("k"))

    @staticmethod
    def numbers(count):
        return pa.Array.from_buffers(pa.int64(), count, [None, pa.py_buffer(random.Random(count).randbytes(8 * count))])

    def test_one_huge_row_group(self):
        numbers = self.numbers(1_500_000)
        self.check("in.parquet", pa.table({"k": numbers, "a": numbers.cast(pa.string()), "b": numbers, "c": numbers}))

    def test_one_huge_batch(self):
        numbers = self.numbers(600_000)
        self.check("in.arrow", pa.table({"k": numbers} | {f"c{i}": numbers for i in range(15)}))

    def test_a_thousand_columns(self):
        numbers = self.numbers(11_000)
        self.check("in.parquet", pa.table({"k": numbers[:10_000]} | {f"c{i}": numbers[i:i + 10_000] for i in range(999)}))

    def test_long_values_that_take_nothing_in_the_file(self):
        kind = pa.large_list(pa.field("element", pa.int64()))
        zeros = pa.LargeListArray.from_arrays(range(0, 10_000_001, 100_000), pa.repeat(0, 10_000_000), kind)
        self.check("in.parquet", pa.table({"k": self.numbers(100), "zeros": zeros}))

    def test_long_rows_behind_short_ones(self):
        keys = self.numbers(100_100)
        kind = pa.large_list(pa.field("element", pa.int64()))
        ends = [0] * 100_000 + list(range(0, 10_000_001, 100_000))
        for values in (pa.LargeListArray.from_arrays(ends, pa.repeat(0, 10_000_000), kind), ["a"] * 100_000 + ["b" * 900_000] * 100):
            self.check("in.parquet", pa.table({"k": keys, "v": values}))

    def test_long_rows_among_many_columns(self):
        numbers = self.numbers(8_000)
        uneven = ["a"] * 7_000 + ["b" * 100_000] * 1_000
        self.check("in.parquet", pa.table({"k": numbers, "v": uneven} | {f"c{i}": numbers for i in range(200)}))

    def test_a_later_page_that_cannot_fit_is_refused(self):
        values = ["a"] * 2_000_000 + ["b" * 900_000] * 50
        pq.write_table(pa.table({"v": values}), self.folder / "in.parquet", use_dictionary=False, row_group_size=len(values))
        self.assert_refused(self.numasort("in.parquet", "-S", "96M"), "a page", "raise -S")

    def test_a_row_group_that_cannot_fit_is_refused(self):
        pq.write_table(pa.table({"k": pa.repeat("x" * 1000, 100_000)}), self.folder / "in.parquet")
        self.assert_refused(self.numasort("in.parquet", "-S", "96M", "--row-group", 100_000), "--row-group", "raise -S")
