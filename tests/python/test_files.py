"""Keywords, stats and failures, by way of sort_file."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import pytest

import numasort

PROGRAM = Path(os.environ["NUMASORT_BIN"]) / "numasort"


def sorted_text(given="in.csv", **options):
    numasort.sort_file(given, "out.csv", **options)
    return Path("out.csv").read_text()


def test_stats_are_those_of_the_option():
    stats = numasort.sort_file(Path("in.csv"), Path("out.csv"), by="city, amount desc", memory="64M", stats="stats.json")
    assert Path("out.csv").read_text() == "city,amount\na,10\na,9\nb,2\n"
    assert stats == json.loads(Path("stats.json").read_text())
    assert (stats.records_out, stats.memory_limit) == (3, 64 << 20)
    assert set(numasort.sort_file("in.csv", "out.csv", shuffle=0)) | {"report"} == set(numasort.Stats.__annotations__)
    assert pickle.loads(pickle.dumps(stats)).records_in == 3


@pytest.mark.parametrize(("options", "wanted"), [
    ({"by": ["city desc", "amount"]}, "city,amount\nb,2\na,9\na,10\n"),
    ({"by": "city group, amount", "top": 1, "reverse": False, "level": None}, "city,amount\na,9\nb,2\n"),
    ({"by": "city", "unique": True, "count": "n", "no_sync": True}, "city,amount,n\na,9,2\nb,2,1\n"),
    ({"by": "city", "unique": "last", "sync": False}, "city,amount\na,10\nb,2\n"),
    ({"by": "1", "header": False}, "a,9\na,10\nb,2\ncity,amount\n"),
    ({"by": "1", "header": True}, "city,amount\na,9\na,10\nb,2\n"),
    ({"by": "amount", "null": [2, "9"]}, "city,amount\na,10\nb,2\na,9\n"),
])
def test_keywords(options, wanted):
    assert sorted_text(**options) == wanted


def test_a_number_of_memory_is_bytes():
    assert numasort.sort_file("in.csv", "out.csv", by="city", memory=40_000_000).memory_limit == 40_000_000
    assert numasort.sort_file("in.csv", "out.csv", by="city", memory=65536).memory_limit == 32 << 20


def test_several_inputs_with_any_names(folder):
    Path(os.fsdecode(b"\xff.csv")).write_text("city,amount\nc,5\n")
    assert sorted_text(folder.glob("*.csv"), by="amount") == "city,amount\nb,2\nc,5\na,9\na,10\n"
    with pytest.raises(numasort.OptionError, match="no input"):
        sorted_text(folder.glob("*.none"))


def test_a_job_file_names_the_input():
    Path("job.ini").write_text("input = in.csv\nby = amount\noutput = out.csv\n")
    assert numasort.sort_file(job="job.ini").records_out == 3


def test_explain_gives_a_report():
    assert "amount" in numasort.sort_file("in.csv", "out.csv", by="amount", explain=True).report
    assert not Path("out.csv").exists()


def test_notices_are_warnings():
    with pytest.warns(numasort.Notice, match="3 bad records") as caught:
        assert sorted_text(by="city num", reject="bad.csv") == "city,amount\n"
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("given", "options", "kind"), [
    ("in.csv", {"by": "city dsc"}, numasort.OptionError),
    ("in.csv", {"by": "city num"}, numasort.InputError),
    ("in.csv", {"by": "city", "check": "diagnose-first"}, numasort.DisorderError),
    ("missing.csv", {"by": "city"}, numasort.FileError),
])
def test_failures_have_the_programs_message(given, options, kind):
    with pytest.raises(kind) as caught:
        numasort.sort_file(given, **options)
    done = subprocess.run([PROGRAM, given, *(f"--{name}={value}" for name, value in options.items())], capture_output=True, text=True)
    assert done.stderr == f"numasort: {caught.value}\n"
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), numasort.Error)


@pytest.mark.parametrize("options", [{"tpo": 3}, {"tpo": False}, {"top": True}, {"reverse": "yes"}, {"top": {}}])
def test_wrong_keywords_are_refused(options):
    with pytest.raises(numasort.OptionError, match=next(iter(options))):
        sorted_text(by="city", **options)


def test_a_closed_pipe():
    reading, writing = os.pipe()
    Path("many").write_text("line\n" * 1_000_000)
    with subprocess.Popen(["head", "-c1"], stdin=reading, stdout=subprocess.DEVNULL):
        os.close(reading)
        with pytest.raises(numasort.ClosedPipeError):
            numasort.sort_file("many", f"/dev/fd/{writing}")
    os.close(writing)
