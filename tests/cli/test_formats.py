"""What each format must not lose or get wrong, and the memory that its parser may take."""

import contextlib
import os
import random
import sqlite3
import unittest
from pathlib import Path

from support import SANITIZED, ProgramTest

LIMIT_KIB = 32 * 1024


class Tables(ProgramTest):
    def test_a_stray_quote_takes_no_good_rows(self):
        for rows in ['9;"open\n1;good\n2;good\n', '9;"open\n1;good\n2;"good"\n', '9;"open\n1\n', '9;"open\n1;good\n2;12";x\n']:
            self.write("a.csv", "id;m\n3;ok\n" + rows)
            self.assert_refused(self.numasort("a.csv", "--by", "id", "--reject", "bad"), "stray quote", 3)

    def test_a_bad_record_that_takes_no_others_is_set_aside(self):
        for bad in ['9;"open\n', '9;"a"b\n', '9;"two\nlines";extra\n']:
            self.write("a.csv", "id;m\n3;ok\n1;good\n" + bad)
            (self.folder / "bad").unlink(missing_ok=True)
            self.assert_output(self.numasort("a.csv", "--by", "id", "--reject", "bad"), "id;m\n1;good\n3;ok\n")
            self.assert_same(self.read("bad"), bad)

    def test_blank_rows_stay(self):
        for name, text in {"blank": "\n\n", "crlf": "\r\n", "empty": "", "one": "b\na\n", "two": "b;1\na;2\n"}.items():
            self.write(name, text)
        bare = ["--format", "csv", "--no-header", "--by", "1"]
        for options in [bare, ["--format", "csv"], ["--format", "tsv"], ["--by", "k"], ["--no-header", "--by", "2"]]:
            self.assert_output(self.numasort("blank", *options), "\n\n")
        self.assert_output(self.numasort(*bare, stdin="\n\n"), "\n\n")
        self.assert_output(self.numasort("empty", "blank", "crlf", "empty", *bare), "\n\n\r\n")
        self.assert_output(self.numasort("one", "blank", *bare), "a\nb\n\n\n")
        self.assert_output(self.numasort("blank", "two", *bare), "a;2\nb;1\n")
        self.assert_refused(self.numasort("blank", "one", *bare), "blank rows", "after")

    def test_a_label_that_tsv_cannot_hold_stops_the_run(self):
        self.write("a.tsv", "k-v\n1-1\n")
        self.assert_refused(self.numasort("a.tsv", "-t", "-", "--by", "k group range(<5:a-b) as g"))

    def test_columns_are_bounded_by_memory(self):
        self.write("a.csv", "k" + "," * 3_000_000 + "\n")
        self.assert_refused(self.numasort("a.csv", "--by", "k", "-S", "32M"), "columns", "--memory")

    def test_outputs_named_as_another_format(self):
        self.write("a.csv", "k,v\n1,2\n")
        self.write("tabs.txt", "k\tv\n1\t2\n")
        for name in ["b.xlsx", "b.PARQUET", "b.db", "b.xml", "b.jsonl.gz", "b.tsv"]:
            self.assert_refused(self.numasort("a.csv", "--by", "k", "-o", name), name, "CSV")
            self.assertNotIn(name, self.names())
        for name in ["b.csv.gz", "b.txt", "b.out", "b"]:
            self.assert_done(self.numasort("a.csv", "--by", "k", "-o", name))
        self.assert_done(self.numasort("tabs.txt", "--by", "k", "-o", "b.tsv"))
        self.assert_done(self.numasort("a.csv", "--format", "lines", "-o", "b.xlsx"))


class Parsers(ProgramTest):
    def within_limit(self, *args):
        result = self.numasort(*args, "-S", "32M", launcher=["/usr/bin/time", "-qo", "peak", "-f", "%M"])
        if not SANITIZED:
            self.assertLessEqual(int(self.read("peak")), LIMIT_KIB, result)
        return result

    def database(self, name, script):
        with contextlib.closing(sqlite3.connect(self.folder / name)) as connection:
            connection.executescript(script)

    def test_long_xml_keys(self):
        rng = random.Random(1)
        records = [f"<e><k>{rng.randbytes(size).hex()}</k></e>" for size in [1_500_000, 3, 40_000, 50_000, 4] * 6]
        self.write("a.xml", f"<r>{''.join(records)}</r>")
        self.assert_output(self.within_limit("a.xml", "--by", "k text"), f"<r>{''.join(sorted(records))}</r>")

    def test_endless_xml_names(self):
        self.write("a.xml", "<r>" + "".join(f'<e k="1"><n{i} a{i}="1"/></e>' for i in range(300_000)) + "</r>")
        self.assert_refused(self.within_limit("a.xml", "--by", "k"), "names", "--memory")

    def test_what_sqlite_sorts_goes_to_the_temp_directory(self):
        self.database("a.db", "create table t(k)")
        query = ("with recursive n(i) as (select 1 union all select i + 1 from n limit 50000) "
                 "select distinct printf('%01000d', i * 7919 % 50000) k from n order by k || ''")
        process = self.start("a.db", "--query", query.replace("limit 50000", ""), "-T", "temp")

        def has_temp_file():
            with contextlib.suppress(FileNotFoundError):
                return any("/temp/numasort-sqlite-" in os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir())

        self.wait_until(has_temp_file, "a temp file of SQLite's under -T")
        process.terminate()
        process.wait()
        want = "k\n" + "".join(f"{i:01000d}\n" for i in range(50000))
        self.assert_output(self.within_limit("a.db", "--query", query, "-T", "temp"), want)
        self.assertEqual(os.listdir(self.folder / "temp"), [])

    def test_double_quotes_in_a_query_make_a_name(self):
        self.database("a.db", """create table t(amount); insert into t values (1); create view v as select "text" k from t""")
        self.assert_refused(self.numasort("a.db", "--query", 'select "amont" from t'), "amont", "single quotes")
        self.assert_output(self.numasort("a.db", "--table", "v"), "k\ntext\n")

    def test_wal_in_a_read_only_directory(self):
        locked = self.folder / "locked"
        locked.mkdir()
        self.database("locked/a.db", "pragma journal_mode = wal; create table t(k); insert into t values (1)")
        locked.chmod(0o555)
        self.addCleanup(locked.chmod, 0o755)
        launcher = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        if self.execute([*launcher, "test", "!", "-w", "locked"]).status:
            raise unittest.SkipTest("no directory is read-only to this user")
        self.assert_refused(self.numasort("locked/a.db", "--table", "t", launcher=launcher), "WAL", "copy it")
        locked.chmod(0o755)
        self.assert_output(self.numasort("locked/a.db", "--table", "t", launcher=launcher), "k\n1\n")
