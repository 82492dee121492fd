"""numasort_sort_stream, with pyarrow at both ends."""

import contextlib
import ctypes
import os
from pathlib import Path
from unittest import mock

import pyarrow as pa
from tables import TYPES, assert_equal, draw_sample

from support import PROGRAM, ProgramTest, draw_settings, seeded

OK, DISORDER, BAD_OPTION, BAD_INPUT, CANCELLED = 0, 1, 2, 3, 7
library = ctypes.CDLL(str(Path(PROGRAM).parents[1] / "lib/libnumasort.so"))
library.numasort_create.restype = ctypes.c_void_p
library.numasort_message.restype = ctypes.c_char_p


class Progress(ctypes.Structure):
    _fields_ = [("phase", ctypes.c_int), ("fraction", ctypes.c_double), ("counts", ctypes.c_uint64 * 3),
                ("bytes_spilled", ctypes.c_uint64)]


library.numasort_get_progress.restype = Progress


class Job:
    def __init__(self, batches, options):
        self.handle = ctypes.c_void_p(library.numasort_create())
        for name, value in options.items():
            library.numasort_set(self.handle, name.encode(), None if value is None else str(value).encode())
        given, self.sorted = (ctypes.c_void_p * 5)(), (ctypes.c_void_p * 5)()
        batches._export_to_c(ctypes.addressof(given))
        self.started = library.numasort_sort_stream(self.handle, given, self.sorted)
        assert not given[3], "the input is taken over"
        self.reader = self.started == OK and pa.RecordBatchReader._import_from_c(ctypes.addressof(self.sorted))

    def outcome(self):
        return library.numasort_get_status(self.handle), library.numasort_message(self.handle).decode()

    def close(self):
        if self.reader:
            self.reader.close()
        library.numasort_destroy(self.handle)


def start(batches, **options):
    return contextlib.closing(Job(batches, options))


def numbers(count):
    return pa.table({"k": range(count, 0, -1)})


class Stream(ProgramTest):
    @seeded(60)
    def test_tables_of_every_type(self, rng):
        sample = draw_sample(rng, TYPES)
        table = sample.table(sample.rows)
        args, env = draw_settings(rng, table.nbytes)
        options = {name.lstrip("-").replace("S", "memory"): value for name, value in zip(args[::2], args[1::2], strict=True)}
        batches = [table.slice(0, 0).combine_chunks(), table] if rng.random() < 0.3 else [table]
        reader = pa.concat_tables(batches).to_reader(rng.choice([3, 100, 1000]))
        with mock.patch.dict(os.environ, env), start(reader, by=sample.by, **options) as job:
            self.assertEqual(job.started, OK, job.outcome())
            got = job.reader.read_all()
            self.assertEqual(job.outcome(), (OK, ""))
            if "spill" in options and sample.rows:
                self.assertGreater(library.numasort_get_progress(job.handle).bytes_spilled, 0)
        assert_equal(self, got, sample.sorted_table(), f"\nby {sample.by} {options} {env}")

    def test_dictionaries_that_differ_start_like_the_first(self):
        chunks = [pa.array(words).dictionary_encode() for words in (["m", "z", "m"], ["b", None, "m"])]
        with start(pa.table({"k": pa.chunked_array(chunks)}).to_reader(), by="k") as job:
            got = job.reader.read_all()["k"]
        self.assertEqual(got.to_pylist(), ["b", "m", "m", "m", "z", None])
        self.assertEqual(got.chunk(0).dictionary.to_pylist(), ["m", "z", "b"])

    def test_batches_keep_to_the_row_group(self):
        with start(numbers(25).to_reader(), by="k", **{"row-group": 10}) as job:
            self.assertEqual([len(batch) for batch in job.reader], [10, 10, 5])

    def test_added_columns_have_types(self):
        table = pa.table({"k": ["b", "", None, "b"], "v": pa.array([1, 2, 3, 4], pa.int8())})
        with start(table.to_reader(), by="k", aggregate="count, sum(v), max(v)") as job:
            got = job.reader.read_all()
        self.assertEqual(got, pa.table({"k": ["", "b", None], "count": [1, 2, 1], "sum_v": [2, 5, 3],
                                        "max_v": pa.array([2, 4, 3], pa.int8())}))

    def test_a_wrong_key_or_disorder_fails_the_call(self):
        for options, status, words in (({"by": "j"}, BAD_OPTION, "no column is named 'j'"),
                                       ({"by": "k", "check": None}, DISORDER, "row 2"),
                                       ({"by": "k", "output": "x"}, BAD_OPTION, "cannot go with")):
            with start(numbers(3).to_reader(), **options) as job:
                self.assertEqual((job.started, job.outcome()[0]), (status, status))
                self.assertIn(words, job.outcome()[1])

    def test_a_failure_of_the_input_comes_through(self):
        def batches():
            yield from numbers(5).to_batches()
            raise OSError("the tape broke")

        with start(pa.RecordBatchReader.from_batches(numbers(1).schema, batches()), by="k") as job:
            self.assertRaisesRegex(pa.ArrowInvalid, "the tape broke", job.reader.read_all)
            self.assertEqual(job.outcome()[0], BAD_INPUT)

    def test_an_index_past_its_dictionary_is_refused(self):
        column = pa.DictionaryArray.from_arrays([0, 9], ["a"], safe=False)
        with start(pa.table({"k": column}).to_reader(), by="k") as job:
            self.assertRaisesRegex(pa.ArrowInvalid, "dictionary lacks a value", job.reader.read_all)

    def test_it_can_be_left_or_cancelled_half_read(self):
        for cancels in (False, True):
            with start(numbers(1000).to_reader(), by="k", **{"row-group": 10}) as job:
                first = job.reader.read_next_batch()
                if cancels:
                    library.numasort_cancel(job.handle)
                    self.assertRaisesRegex(OSError, "cancelled", job.reader.read_all)
                    self.assertEqual(job.outcome()[0], CANCELLED)
            self.assertEqual(first["k"].to_pylist(), list(range(1, 11)))
