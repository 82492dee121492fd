"""numasort-gen, numasort-verify and numasort-bench."""

import collections
import csv
import json
import os
import re
import zlib
from xml.etree import ElementTree

from support import PROGRAM, ProgramTest

RECORDS = ["--record-size", "100", "--by", "@0:10"]


class ToolTest(ProgramTest):
    def tool(self, name, *args, env=None):
        return self.execute([f"{PROGRAM}-{name}", *map(str, args)], env=env)

    def generate(self, *args):
        result = self.tool("gen", *args)
        self.assert_done(result)
        return result.output


class GenTest(ToolTest):
    def keys(self, kind, order):
        data = self.generate(kind, "--rows", 5000, "--order", order)
        if kind == "records":
            return [data[at:at + 10] for at in range(0, len(data), 100)]
        if kind == "lines":
            return data.splitlines()
        return [int(row["id"]) for row in csv.DictReader(data.decode().splitlines(), strict=True)]

    def test_bytes_depend_on_the_seed_and_not_on_threads(self):
        for kind in "table", "lines", "records":
            with self.subTest(kind=kind):
                data = self.generate(kind, "--rows", 60000, "--threads", 1)
                self.generate(kind, "--rows", 60000, "--threads", 5, "-o", "data")
                self.assert_same(self.read("data"), data)
                self.assertNotEqual(self.generate(kind, "--rows", 60000, "--seed", 2), data)

    def test_size_gives_as_many_whole_records_as_fit(self):
        for kind in ["table"], ["lines"], ["records", "--ascii"]:
            with self.subTest(kind=kind):
                data = self.generate(*kind, "--size", "3M")
                self.assertTrue(0 <= (3 << 20) - len(data) < 150, len(data))
                self.assertTrue(data.endswith(b"\n"))

    def test_orders(self):
        for kind in "table", "lines", "records":
            with self.subTest(kind=kind):
                uniform, ascending, descending = (self.keys(kind, order) for order in ("uniform", "sorted", "reversed"))
                self.assertEqual(len(uniform), 5000)
                self.assertGreater(len(set(uniform)), 4990)
                self.assertNotEqual(uniform, sorted(uniform))
                self.assertEqual(ascending, sorted(set(ascending)))
                self.assertEqual(descending, sorted(set(descending), reverse=True))
                self.assertEqual(len(set(self.keys(kind, "few"))), 5)
                self.assertTrue(150 < max(collections.Counter(self.keys(kind, "skewed")).values()) < 280)

    def test_bad_requests(self):
        self.assert_refused(self.tool("gen", "tables", "--rows", 1), "table", "lines", "records")
        self.assert_refused(self.tool("gen", "table"), "--rows", "--size")
        self.assert_refused(self.tool("gen", "table", "--rows", 1, "-o", "missing/data"), "missing/data")


class VerifyTest(ToolTest):
    def verify(self, given, claimed):
        return self.tool("verify", self.write("in.csv", given), self.write("out.csv", claimed), "--by", "k")

    def test_the_checksum_is_the_sum_of_crc32(self):
        data = self.generate("records", "--rows", 20000)
        records = [data[at:at + 100] for at in range(0, len(data), 100)]
        ordered = b"".join(sorted(records, key=lambda record: record[:10]))
        result = self.tool("verify", self.write("in", data), self.write("out", ordered), *RECORDS)
        self.assert_done(result)
        self.assertEqual(re.findall(rb"(\d+) records, checksum (\w+)", result.output),
                         [(b"20000", b"%x" % sum(map(zlib.crc32, records)))] * 2)

    def test_what_numasort_writes_passes(self):
        for kind, name, job in ("table", "in.csv", ["--by", "city, amount desc"]), ("lines", "in.txt", ["-k2,2", "-r"]):
            with self.subTest(kind=kind):
                self.generate(kind, "--rows", 20000, "-o", name)
                self.assert_done(self.numasort(name, *job, "-o", f"sorted-{name}.gz"))
                self.assert_done(self.tool("verify", name, f"sorted-{name}.gz", *job))

    def test_wrong_outputs_are_caught(self):
        given = "k,v\n10,c\n9,b\n2,a\n"
        self.assert_done(self.verify(given, "k,v\n2,a\n9,b\n10,c\n"))
        for fault, claimed, words in (
            ("disorder", "k,v\n2,a\n10,c\n9,b\n", b"out.csv, line 4"),
            ("lost", "k,v\n2,a\n10,c\n", b"not the input's"),
            ("changed", "k,v\n2,a\n9,B\n10,c\n", b"not the input's"),
            ("doubled", "k,v\n2,a\n2,a\n10,c\n", b"not the input's"),
            ("empty", "", b"not the input's"),
        ):
            with self.subTest(fault=fault):
                result = self.verify(given, claimed)
                self.assertEqual(result.status, 1, result)
                self.assertIn(words, result.output + result.errors)

    def test_a_last_record_may_gain_its_line_end(self):
        for end in "\n", "\r\n":
            self.assert_done(self.verify(f"k{end}2{end}1", f"k{end}1{end}2{end}"))

    def test_types_come_from_the_input(self):
        """The input starts with words, so k is text, though the output starts with numbers."""
        values = [f"w{i}" for i in range(1100)] + [str(i) for i in range(1100)]
        self.assert_done(self.verify("\n".join(["k", *values, ""]), "\n".join(["k", *sorted(values), ""])))

    def test_bad_requests(self):
        self.assert_refused(self.tool("verify", self.write("in", "a\n")), "output")
        self.assert_refused(self.tool("verify", "in", "missing"), "missing")
        self.assert_refused(self.tool("verify", "in", "in", "--unique"), "--unique")


class BenchTest(ToolTest):
    def bench(self, *args, env=None):
        result = self.tool("bench", "--runs", 1, "--sizes", "200K", *args, env=env)
        self.assert_done(result)
        self.assertEqual(os.listdir(self.scratch), [])
        chart = ElementTree.fromstring(self.read("numasort-bench.svg"))
        self.assertEqual(chart.tag, "{http://www.w3.org/2000/svg}svg")
        self.assertIn("numasort", "".join(chart.itertext()))
        self.assertIn(b"numasort", result.output)
        return json.loads(self.read("numasort-bench.json"))["results"]

    def test_every_combination_is_timed(self):
        for kind in "table", "lines", "records":
            with self.subTest(kind=kind):
                results = self.bench(kind, "--no-peers", "--threads", "1,2", "--memory", "auto,32M")
                self.assertEqual({(row["threads"], row["memory_limit"]) for row in results if row["tool"] == "numasort"},
                                 {(1, None), (2, None), (1, 32 << 20), (2, 32 << 20)})
                self.assertTrue(all(row["status"] == "ok" and row["mb_per_second"] > 0 for row in results), results)

    def test_peers_that_are_installed_give_the_right_output(self):
        results = self.bench("--threads", 1)
        self.assertGreater(len(results), 2)
        self.assertEqual([row for row in results if row["status"] != "ok"], [])

    def test_bad_requests(self):
        self.assert_refused(self.tool("bench", "--threads", "0"), "--threads")
        self.assert_refused(self.tool("bench", "--sizes", "big"), "big")
        self.assertEqual(self.names(), [])
