"""Parquet and Arrow files: nothing changes but the order."""

import datetime
import math
import random
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
from table_files import TableTest
from tables import FLAT, NESTED, TYPES, assert_equal, draw_sample, sort_rows

from support import seeded

IN_PARQUET = FLAT | NESTED


def chunks_of(metadata):
    return [metadata.row_group(group).column(column)
            for group in range(metadata.num_row_groups) for column in range(metadata.num_columns)]


class Files(TableTest):
    def write_inputs(self, rng, sample, extension, **options):
        cuts = sorted(rng.randint(0, len(sample.rows)) for _ in range(rng.choice([0, 0, 2])))
        size = rng.choice([40, 250, 10000])
        return [self.save(f"in{start}-{i}.{extension}", sample.table(sample.rows[start:end]), size, **options)
                for i, (start, end) in enumerate(zip([0, *cuts], [*cuts, None], strict=True))]

    @seeded(24)
    def test_parquet_of_every_type(self, rng):
        sample = draw_sample(rng, IN_PARQUET)
        codec = rng.choice(["none", "snappy", "zstd", "lz4", "gzip", "brotli"])
        inputs = self.write_inputs(rng, sample, "parquet", compression=codec, use_dictionary=rng.choice([True, ["category"]]),
                                   data_page_size=rng.choice([50, 1 << 20]), write_batch_size=20,
                                   data_page_version=rng.choice(["1.0", "2.0"]), store_decimal_as_integer=rng.random() < 0.5)
        size = rng.choice([70, 300, None])
        result = self.sort_anyhow(rng, *inputs, "--by", sample.by, "-o", "out.parquet", *["--row-group", size] * bool(size))
        self.save("want.parquet", sample.sorted_table())
        assert_equal(self, self.load("out.parquet"), self.load("want.parquet"), result)

        given, made = self.footer(inputs[0]), self.footer("out.parquet")
        self.assertTrue(made.schema.equals(given.schema))
        self.assertEqual(made.metadata, given.metadata)
        whole, rest = divmod(len(sample.rows), size or 1 << 17)
        self.assertEqual([made.row_group(i).num_rows for i in range(made.num_row_groups)], [size] * whole + [rest] * bool(rest))
        for chunk in chunks_of(made):
            self.assertEqual(chunk.compression, codec.upper().replace("NONE", "UNCOMPRESSED"))
            self.assertTrue(chunk.has_offset_index)

    @seeded(16)
    def test_arrow_of_every_type(self, rng):
        sample = draw_sample(rng, TYPES)
        codec = rng.choice([None, "lz4", "zstd"])
        inputs = self.write_inputs(rng, sample, rng.choice(["arrow", "feather"]), compression=codec)
        result = self.sort_anyhow(rng, *inputs, "--by", sample.by, "-o", "out.arrow", "--row-group", 200)
        assert_equal(self, self.load("out.arrow"), sample.sorted_table(), result)
        if sample.rows:
            magic = {"lz4": b"\x04\x22\x4d\x18", "zstd": b"\x28\xb5\x2f\xfd"}
            self.assertEqual([name for name in magic if magic[name] in self.read("out.arrow")], [codec] * bool(codec))

    @seeded(4)
    def test_one_becomes_the_other(self, rng):
        sample = draw_sample(rng, {name: IN_PARQUET[name] for name in IN_PARQUET if name != "map"}, 300)  # Arrow renames its entries.
        self.save("want.parquet", sample.sorted_table())
        want = self.load("want.parquet")
        for given, made in ("parquet", "arrow"), ("arrow", "parquet"):
            result = self.sort_anyhow(rng, *self.write_inputs(rng, sample, given), "--by", sample.by, "-o", f"out.{made}")
            assert_equal(self, self.load(f"out.{made}"), want, result)

    def test_other_readers_use_the_output(self):
        known = {name: IN_PARQUET[name] for name in ["int64", "double", "price", "date32", "zoned", "string", "category", *NESTED]}
        sample = next(s for seed in range(99) if len((s := draw_sample(random.Random(seed), known, 600)).names) > 4)
        self.save("in.parquet", sample.table(sample.rows))
        self.sort("in.parquet", "--by", sample.by, "--row-group", 100, "-o", "out.parquet")
        path, places = str(self.folder / "out.parquet"), [row["place"] for row in sort_rows(sample.rows, sample.keys)]
        self.assertEqual(duckdb.sql(f"from '{path}'").to_arrow_table()["place"].to_pylist(), places)
        self.assertEqual(polars.read_parquet(path)["place"].to_list(), places)
        self.assertEqual(polars.scan_parquet(path).filter(polars.col("place") == 77).collect().height, 1)

    def test_files_of_other_writers_keep_their_types(self):
        query = """select i * 7 % 100 as k, (i * 1000.25)::decimal(25, 2) as wide, i::decimal(9, 2) as narrow, uuid() as id,
                   interval (i) day as gap, {'a': [i, null]} as nest, ('{"n":' || i || '}')::json as doc from range(100) t(i)"""
        duckdb.sql(f"copy ({query}) to '{self.folder}/in.parquet' (kv_metadata {{owner: 'me'}}, field_ids 'auto')")
        self.sort("in.parquet", "--by", "k", "-o", "out.parquet")
        want, got = duckdb.sql(f"from '{self.folder}/in.parquet' order by k"), duckdb.sql(f"from '{self.folder}/out.parquet'")
        self.assertEqual((got.types, got.fetchall()), (want.types, want.fetchall()))
        self.assertEqual(self.footer("out.parquet").metadata, {b"owner": b"me"})
        self.assertTrue(self.load("out.parquet").schema.equals(self.load("in.parquet").schema, check_metadata=True))

        frame = polars.DataFrame({"k": ["b", None, "a" * 20], "c": polars.Series(["x", "y", "x"], dtype=polars.Categorical),
                                  "e": polars.Series(["low", "high", None], dtype=polars.Enum(["low", "mid", "high"]))})
        frame.write_parquet(self.folder / "p.parquet")
        frame.write_ipc(self.folder / "p.arrow")
        for name, read in ("p.parquet", polars.read_parquet), ("p.arrow", polars.read_ipc):
            self.sort(name, "--by", "k", "-o", name)
            self.assertTrue(read(self.folder / name).equals(frame.sort("k", nulls_last=True)))

    def test_int96_is_exact_or_refused(self):
        table = pa.table({"t": pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)], pa.timestamp("us"))})
        self.save("in.parquet", table, use_deprecated_int96_timestamps=True)
        self.assert_refused(self.numasort("in.parquet", "-o", "out.parquet"), "'t'", "INT96")
        with pq.ParquetWriter(self.folder / "in.parquet", table.schema, use_deprecated_int96_timestamps=True) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({"org.apache.spark.version": "4.0.0"})
        self.sort("in.parquet", "-o", "out.parquet")
        self.assertEqual(self.footer("out.parquet").schema.column(0).physical_type, "INT96")
        self.assertEqual(pq.read_table(self.folder / "out.parquet", coerce_int96_timestamp_unit="us"), table.take([1, 0]))

    def test_the_order_is_recorded_as_far_as_parquet_can_say_it(self):
        self.save("in.parquet", pa.table({"user": [{"tags": [1], "id": i % 2} for i in range(4)], "name": list("dCbA"),
                                          "x": [1.0, 2.0, 3.0, math.nan], "d": pa.array([Decimal(i) for i in range(4)])}))
        column = pq.SortingColumn
        for by, want in (("user.id desc, name nulls first", [[column(1, True), column(2, nulls_first=True)]] * 2),
                         ("d, name nocase, x", [[column(4)]] * 2),
                         ("d text", [[]] * 2),
                         ("user.id, x", [[column(1), column(3)], [column(1)]])):
            self.sort("in.parquet", "--by", by, "--row-group", 2, "-o", "out.parquet")
            made = self.footer("out.parquet")
            self.assertEqual([list(made.row_group(i).sorting_columns) for i in range(2)], want, by)
        ids = [made.row_group(i).column(1) for i in range(2)]
        self.assertEqual([(c.statistics.min, c.statistics.max, c.has_column_index) for c in ids], [(0, 0, True), (1, 1, True)])

    def test_page_indexes_point_at_the_pages(self):
        self.save("in.parquet", pa.table({"k": range(90000, 0, -1)}), use_dictionary=False)
        self.sort("in.parquet", "--row-group", 45000, "-o", "out.parquet")
        data, chunks = self.read("out.parquet"), chunks_of(self.footer("out.parquet"))
        indexes = data[chunks[-1].data_page_offset + chunks[-1].total_compressed_size:-8 - self.footer("out.parquet").serialized_size]
        for chunk in chunks:
            folded = chunk.data_page_offset * 2
            groups = [folded >> shift & 127 for shift in range(0, folded.bit_length(), 7)]
            self.assertIn(bytes([0x16, *(group | 128 for group in groups[:-1]), groups[-1]]), indexes)

    def test_what_is_refused(self):
        table = pa.table({"k": [2, 1], "tags": [[1], [2]]})
        self.save("a.parquet", table)
        self.save("b.parquet", table.set_column(0, "k", pa.array([1, 2], pa.int32())))
        self.save("c.parquet", table.select(["k"]))
        self.save("u.arrow", pa.table({"k": pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "n": [1]}))
        self.write("t.csv", "k\n1\n")
        self.write("t.parquet", "k\n1\n")
        self.write("data", self.read("a.parquet"))
        for args, *words in (("a.parquet b.parquet --by k", "b.parquet", "'k'", "int32", "int64"),
                             ("a.parquet c.parquet --by k", "c.parquet", "'tags'", "missing"),
                             ("a.parquet t.csv --by k", "named as"),
                             ("t.parquet --by k", "t.parquet", "does not end as Parquet"),
                             ("data --by k", "--format parquet"),
                             ("- --format parquet --by k", "named file"),
                             ("a.parquet --by tags", "'tags' is a list"),
                             ("a.parquet", "--by"),
                             ("a.parquet --by j", "no column is named 'j'"),
                             ("a.parquet -k1,1", "--by"),
                             ("a.parquet --by k -t ,", "-t does not apply"),
                             ("a.parquet --by k --window 1", "--window"),
                             ("a.parquet --by k --reject r", "--reject"),
                             ("a.parquet --by k -o x.xlsx", ".jsonl"),
                             ("a.parquet --by k -o x.parquet.gz", "codec of its own"),
                             ("a.parquet --by k -o x.csv --row-group 5", "--row-group"),
                             ("u.arrow --by n -o x.parquet", "'k'", "write .arrow"),
                             ("t.csv --by k -o x.parquet", "not converted")):
            with self.subTest(args):
                self.assert_refused(self.numasort(*args.split()), *words)
        self.assertEqual([name for name in self.names() if name.startswith("x")], [])

    @seeded(10)
    def test_damage_is_an_error_or_harmless(self, rng):
        sample = draw_sample(rng, IN_PARQUET, 300)
        name = self.save(f"in.{rng.choice(['parquet', 'arrow'])}", sample.table(sample.rows), 100)
        whole = self.read(name)
        self.write("out", "as it was")
        self.write(name, whole[:rng.randrange(len(whole))])
        self.assert_refused(self.numasort(name, "--by", sample.by, "-o", "out"), name, "cut short")
        damaged, at = bytearray(whole), rng.randrange(len(whole) - 50)
        damaged[at:at + 30] = rng.randbytes(30)
        self.write(name, bytes(damaged))
        result = self.numasort(name, "--by", sample.by, "-o", "out")
        self.assertEqual(result.status, 2 if self.read("out") == b"as it was" else 0, result)

    def test_a_page_that_fails_its_checksum_is_refused(self):
        self.save("in.parquet", pa.table({"k": ["some text"]}), compression="none", write_page_checksum=True)
        self.write("in.parquet", self.read("in.parquet").replace(b"some text", b"same text", 1))
        self.assert_refused(self.numasort("in.parquet", "-o", "out.parquet"), "in.parquet", "damaged")
        self.assertEqual(self.names(), ["in.parquet"])
