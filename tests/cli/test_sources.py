"""Sources that could change a record's bytes, or pass the memory limit, before any record is seen."""

import contextlib
import sqlite3
import unittest

from support import ProgramTest, seeded


class Encodings(ProgramTest):
    @seeded(12)
    def test_text_that_converts_back_is_kept(self, rng):
        name, codec = rng.choice([("cp932", "cp932"), ("euc-jp", "euc_jp"), ("gb18030", "gb18030"),
                                  ("iso-2022-jp", "iso2022_jp")])
        lines = ["".join(rng.choices("ab表ソあ", k=rng.randint(1, 30))) + "\n" for _ in range(rng.choice([3, 5000]))]
        self.write("in", "".join(lines).encode(codec))
        result = self.run_anyhow(rng, ["--encoding", name], ["in"])
        self.assert_output(result, "".join(sorted(lines)).encode(codec))

    def test_a_second_code_for_a_character_is_refused_with_its_place(self):
        for name, usual, other in [("cp932", b"\x81\xe0", b"\x87\x90"), ("iso-2022-jp", b"ab", b"\x1b(Bab")]:
            for count in [0, 1, 30000]:
                self.write("in", (usual + b"\n") * count + other + b"\n" + usual + b"\n")
                self.assert_refused(self.numasort("in", "--encoding", name), "would change", 3 * count, "UTF-8")


class Databases(ProgramTest):
    def setUp(self):
        super().setUp()
        with contextlib.closing(sqlite3.connect(self.folder / "a.db")) as database:
            database.execute("create table t(a)")

    def test_sqlite_sorts_more_than_its_limit_in_the_default_temp_directory(self):
        query = ("with recursive n(i) as (select 0 union all select i + 1 from n limit 2000) "
                 "select printf('%010000d', i * 7 % 2000) a from n order by a")
        self.assert_output(self.numasort("a.db", "--query", query, "-S", "32M"),
                           "a\n" + "".join(f"{i:010000}\n" for i in range(2000)))

    def test_a_row_of_many_long_values_is_refused_before_it_is_loaded(self):
        query = "select " + ", ".join(f"randomblob(3000000) c{i}" for i in range(100))
        self.assert_refused(self.numasort("a.db", "--query", query, "-S", "32M"), "SQLite needs more", "--memory")


if __name__ == "__main__":
    unittest.main()
