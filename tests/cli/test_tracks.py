"""Input that is read on several tracks at once must give what reading it in order would."""

import bz2
import gzip
import lzma
import re
from dataclasses import dataclass

from support import ProgramTest, seeded

HEAD = "k,v\n"
PACKERS = {".gz": gzip.compress, ".bz2": lambda data: bz2.compress(data, 1), ".xz": lambda data: lzma.compress(data, preset=0),
           "": bytes}
FOUR_NODES = {"HWLOC_SYNTHETIC": "node:4 core:2 pu:1"}
FEW_DESCRIPTORS = ["bash", "-c", 'ulimit -n 32 && exec "$@"', "bash"]


@dataclass
class Record:
    key: int | str  # "" is null, and other text is bad.
    text: str
    name: str
    line: int

    @property
    def is_bad(self):
        return isinstance(self.key, str) and self.key != ""


def draw_records(rng, name, count, bad_share=0.0, note=lambda: ""):
    records, line = [], 2
    for serial in range(count):
        key = f"bad{serial}" if rng.random() < bad_share else rng.choice(["", *range(12)])
        text = f'{key},"{name} {serial}{note()}"\n'
        records.append(Record(key, text, name, line))
        line += text.count("\n")
    return records


def joined(records):
    return "".join(record.text for record in records)


def ordered(records, unique=None):
    """Nulls come last, and --unique keeps them all."""
    numbered = [record for record in records if isinstance(record.key, int)]
    if unique:
        numbered = {record.key: record for record in (numbered[::-1] if unique == "first" else numbered)}.values()
    return HEAD + joined(sorted(numbered, key=lambda record: record.key)) + joined(record for record in records if record.key == "")


def places(text):
    return [(name, int(line)) for name, line in re.findall(r"(\S+), line (\d+): ", text.decode())]


def places_of(records):
    return [(record.name, record.line) for record in records]


class TracksTest(ProgramTest):
    def write_inputs(self, rng, bad_share=0.0, suffixes=(".gz", ".gz", ".gz", ".gz", *PACKERS)):
        """Sizes differ widely, so later inputs end before earlier ones."""
        names, records = [], []
        for number in range(rng.choice([2, 5, 40])):
            suffix = rng.choice(suffixes)
            names.append(f"in{number}.csv{suffix}")
            own = draw_records(rng, names[-1], rng.choice([0, 1, 30, 600]) if number else 900, bad_share,
                               lambda: rng.choice(["", "", "\n7,x"]))
            self.write(names[-1], PACKERS[suffix]((HEAD + joined(own)).encode()))
            records += own
        return names, records

    def run_in_tracks(self, rng, *args, nodes=None):
        spilling = rng.choice([[], [], ["--spill=always"], ["--run-rows=150"]])
        env = {"NUMASORT_BLOCK_BYTES": str(rng.choice([200, 1000, 4096]))} | (nodes or rng.choice([{}, FOUR_NODES]))
        result = self.numasort(*args, *spilling, f"--threads={rng.choice([4, 8])}", "-S2G", "--no-sync", env=env, stats=True,
                               launcher=rng.choice([(), FEW_DESCRIPTORS]))
        if spilling and result.stats.get("records_out", 0) > 600:
            self.assertGreater(result.stats["runs_spilled"], 0, result)
        return result


class ManyInputs(TracksTest):
    @seeded(16)
    def test_ties_and_nulls_keep_input_order(self, rng):
        names, records = self.write_inputs(rng)
        unique = rng.choice([None, "first", "last"])
        result = self.run_in_tracks(rng, *names, "--by=k num", *([f"--unique={unique}"] if unique else []))
        self.assert_output(result, ordered(records, unique))

    @seeded(6)
    def test_round_robin_deals_in_input_order(self, rng):
        names, records = self.write_inputs(rng)
        self.assert_done(self.run_in_tracks(rng, *names, "--by=k num", "--partition=round-robin", "--partitions=3", "-o", "p{partition}"))
        for part in range(3):
            self.assert_same(self.read(f"p{part}"), ordered(records[part::3]))

    @seeded(12)
    def test_rejects_and_their_reasons_keep_input_order(self, rng):
        names, records = self.write_inputs(rng, rng.choice([0.01, 0.3]))
        bad = [record for record in records if record.is_bad]
        logging = rng.choice([[], ["--reject-log=log"], ["--reject-log=log", f"--max-rejects={len(bad)}"]])
        result = self.run_in_tracks(rng, *names, "--by=k num", "--reject=bad", *logging)
        self.assert_output(result, ordered(records))
        self.assert_same(self.read("bad"), joined(bad), result)
        noticed = places(result.errors)
        self.assertEqual(noticed, places_of(bad[:max(len(noticed), 1)]), result)
        if logging:
            self.assertEqual(places(self.read("log")), places_of(bad), result)

    @seeded(8)
    def test_too_many_rejects_stop_the_job_and_give_the_first_reason(self, rng):
        names, records = self.write_inputs(rng, 0.05)
        bad = [record for record in records if record.is_bad]
        most = rng.choice([0, 3, len(bad) - 1])
        result = self.run_in_tracks(rng, *names, "--by=k num", "--reject=bad", f"--max-rejects={most}", "-o", "out")
        self.assert_refused(result, "--max-rejects", most)
        self.assertEqual(places(result.errors)[:1], places_of(bad[:1]), result)
        self.assertEqual(self.names(), sorted(names))

    @seeded(16)
    def test_the_first_fault_is_named(self, rng):
        names, records = self.write_inputs(rng, rng.choice([0.001, 0.01]))
        names.append(self.write("last.csv.gz", gzip.compress(b"k,v\nbad,x\n")))
        first = next((record for record in records if record.is_bad), Record("bad", "", names[-1], 2))
        self.assert_refused(self.run_in_tracks(rng, *names, "--by=k num"), f"{first.name}, line {first.line}:")

    @seeded(4)
    def test_one_input_that_is_cut_short_stops_the_job(self, rng):
        names, _ = self.write_inputs(rng)
        whole = gzip.compress((HEAD + joined(draw_records(rng, "cut", 3000))).encode())
        names.insert(rng.randint(0, len(names)), self.write("cut.csv.gz", whole[:rng.choice([len(whole) // 2, -4])]))
        result = self.run_in_tracks(rng, *names, "--by=k num")
        self.assert_refused(result, "cut.csv.gz", "cut short")
        self.assertEqual(result.output, b"")


class SplitAmongNodes(TracksTest):
    def draw_file(self, rng, bad_share=0.0):
        """A long note holds what looks like records, good or bad, so a split inside it cannot be seen to be wrong."""
        long_note = rng.choice(["", "\n7,x" * 6000, "\nbad,x" * 4000, '\n7,""x""' * 3000])
        at = rng.sample(range(3000), 2)
        notes = iter(long_note if serial in at else "" for serial in range(3000))
        records = draw_records(rng, "in.csv", 3000, bad_share, lambda: next(notes))
        self.write("in.csv", HEAD + joined(records))
        return records

    @seeded(20)
    def test_order_and_counts(self, rng):
        records, unique = self.draw_file(rng), rng.choice([None, None, "first", "last"])
        result = self.run_in_tracks(rng, "in.csv", "--by=k num", *([f"--unique={unique}"] if unique else []), nodes=FOUR_NODES)
        self.assert_output(result, ordered(records, unique))
        self.assertEqual(result.stats["records_in"], len(records), result)
        self.assertEqual(len({worker["node"] for worker in result.stats["workers"]}), 4, result)

    @seeded(12)
    def test_the_first_fault_is_named(self, rng):
        records = self.draw_file(rng, 0.001)
        first = next((record for record in records if record.is_bad), None)
        result = self.run_in_tracks(rng, "in.csv", "--by=k num", nodes=FOUR_NODES)
        if first:
            self.assert_refused(result, f"in.csv, line {first.line}:")
        else:
            self.assert_output(result, ordered(records))

    @seeded(6)
    def test_disorder_between_the_nodes_stretches_is_found(self, rng):
        numbers = list(range(10000, 14000))
        at = 1000 * rng.randint(1, 3) + rng.randint(-1, 1)
        self.write("in", "".join(f"{number}\n" for number in numbers[-at:] + numbers[:-at]))
        env = FOUR_NODES | {"NUMASORT_BLOCK_BYTES": "600"}
        for option, status in (("-c", 1), ("-m", 2)):
            result = self.numasort("in", option, "--threads=8", "-S2G", env=env)
            self.assertEqual((result.status, f"line {at + 1}:".encode() in result.errors), (status, True), result)


class ManyRuns(ProgramTest):
    @seeded(4)
    def test_runs_that_are_combined_in_memory_keep_ties(self, rng):
        """About a thousand runs, where one merge takes 64."""
        records = draw_records(rng, "", 12000)
        result = self.numasort(self.write("in.csv", HEAD + joined(records)), "--by=k num", f"--threads={rng.choice([1, 3, 8])}", "-S2G",
                               env={"NUMASORT_BLOCK_BYTES": "128"} | rng.choice([{}, FOUR_NODES]), stats=True)
        self.assert_output(result, ordered(records))
        self.assertEqual(result.stats["runs_spilled"], 0, result)


class StrayQuote(ProgramTest):
    @seeded(8)
    def test_good_rows_are_never_set_aside_with_it(self, rng):
        lines = [f"{number},x\n" for number in range(400)]
        strays = rng.choice([['"7,x\n'], ['"7,x\n', '8",x\n'], ['"7,x\n', '"8,x\n'], ['7"7,x\n']])
        given = lines[:100] + strays[:1] + lines[100:300] + strays[1:] + lines[300:]
        result = self.numasort(self.write("in.csv", HEAD + "".join(given)), "--by=k num", "--reject=bad",
                               env={"NUMASORT_BLOCK_BYTES": str(rng.choice([0, 64, 1000]))})
        if result.status:
            self.assert_refused(result, "line 102", "quote")
        else:
            self.assert_output(result, HEAD + "".join(lines))
            self.assert_same(self.read("bad"), "".join(strays), result)
