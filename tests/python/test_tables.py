import gc
import os
import signal
import threading
import time
import warnings

import numpy as np
import pyarrow as pa
import pytest

import numasort


def numbered(count):
    """A table, and the same by "key desc"."""
    keys, places = np.random.default_rng(count).integers(0, 1000, count), np.arange(count)
    order = np.argsort(-keys, kind="stable")
    return pa.table({"key": keys, "place": places}), pa.table({"key": keys[order], "place": order})


def test_columns_keep_their_types():
    schema = pa.schema({"user": pa.string(), "time": pa.timestamp("s", "UTC"), "tags": pa.list_(pa.int8())}, {"made by": "a test"})
    given = pa.table([["bo", None, "al", "bo"], [1, 2, 3, 4], [[1], None, [], [2, 3]]], schema=schema)
    result = numasort.sort_table(given, by="user group, time desc", top=1)
    assert pa.table(result).equals(pa.concat_tables(given.slice(row, 1) for row in (2, 3, 1)), check_metadata=True)
    assert result.stats.records_out == 3


def test_an_empty_table():
    given, _ = numbered(0)
    assert pa.table(numasort.sort_table(given, by="key")).equals(given)


def test_it_spills_and_comes_in_batches():
    given, wanted = numbered(1_500_000)
    source = pa.RecordBatchReader.from_batches(given.schema, (batch for batch in given.to_batches(100_000)))
    reports = []
    with numasort.sort_table(source, by="key desc", memory="32M", progress=reports.append) as result:
        with pytest.raises(RuntimeError, match="end"):
            _ = result.stats
        batches = list(pa.RecordBatchReader.from_stream(result))
    assert len(batches) > 1
    assert pa.Table.from_batches(batches).equals(wanted)
    assert result.stats.bytes_spilled > 0
    assert reports[-1].phase == "done"


def test_one_result_is_the_next_input():
    given, _ = numbered(100_000)
    assert pa.table(numasort.sort_table(numasort.sort_table(given, by="key"), by="place")).equals(given)


def test_it_is_read_only_once():
    given, wanted = numbered(10)
    result = numasort.sort_table(given, by="key desc")
    assert pa.RecordBatchReader.from_stream(result).schema == given.schema
    first, second = pa.RecordBatchReader.from_stream(result), pa.RecordBatchReader.from_stream(result)
    assert first.read_all().equals(wanted)
    with pytest.raises(OSError, match="only once"):
        second.read_all()
    with pytest.raises(RuntimeError, match="only once"):
        pa.table(result)


@pytest.mark.parametrize("closes", [True, False])
def test_an_unfinished_result_leaves_nothing(closes):
    result = numasort.sort_table(numbered(1_500_000)[0], by="key", spill="always", memory="32M", temporary_directory="scratch")
    reader = pa.RecordBatchReader.from_stream(result)
    reader.read_next_batch()
    assert os.listdir("scratch")
    if closes:
        result.close()
        with pytest.raises(OSError, match="closed"):
            reader.read_next_batch()
    else:
        del reader, result
    assert not os.listdir("scratch")


def test_failures_come_from_the_call():
    given, _ = numbered(10)

    def failing():
        yield from given.to_batches()
        raise ValueError("the source ran dry")

    with pytest.raises(numasort.OptionError, match="town"):
        numasort.sort_table(given, by="town")
    with pytest.raises(numasort.Error, match="ran dry"):
        numasort.sort_table(pa.RecordBatchReader.from_batches(given.schema, failing()), by="key")
    with pytest.raises(TypeError, match="list"):
        numasort.sort_table([1], by="key")


def test_ctrl_c_ends_an_endless_input():
    batch = numbered(1000)[0].to_batches()[0]

    def endless():
        yield batch
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while True:
            time.sleep(0.001)
            yield batch

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        numasort.sort_table(pa.RecordBatchReader.from_batches(batch.schema, endless()), by="key")
    signal.signal(signal.SIGINT, before)


def test_a_child_leaves_its_parents_result_alone():
    given, wanted = numbered(500_000)
    result = numasort.sort_table(given, by="key desc", spill="always")
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        try:
            pa.table(result)
        except RuntimeError:
            result.close()
            gc.collect()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert pa.table(result).equals(wanted)
