"""Parts, job files and rejects against plain oracles, in one process and over ranks."""

import gzip
import itertools
import json
import lzma

import test_mpi
from support import ProgramTest, draw_settings, seeded
from test_tracks import HEAD, draw_records, joined, ordered, places, places_of

COLUMNS = "a,b,n,serial\n"
UNPACKERS = {"": bytes, ".gz": gzip.decompress, ".xz": lzma.decompress}


def draw_rows(rng):
    """One group is far larger than a part's share, and None is null."""
    groups = [None, *range(rng.choice([2, 40])), *[1] * rng.choice([0, 40])]
    return [(rng.choice(groups), rng.choice([None, 0, 1, 2]), rng.randrange(20), serial) for serial in range(rng.choice([7, 1500]))]


def line_of(row):
    return ",".join("" if value is None else str(value) for value in row) + "\n"


def extracted(rows, signs, level, end, count):
    def key(row):
        return [(value is None, sign * (value or 0)) for value, sign in zip(row, signs, strict=False)]

    groups = [list(group) for _, group in itertools.groupby(sorted(rows, key=key), lambda row: row[:level])]
    return [line_of(row) for group in groups for row in (group[:count] if end == "top" else group[-count:])]


class PartsChecks:
    """`self.sort(rng, *args)` runs a job."""

    def draw_job(self, rng):
        rows, signs = draw_rows(rng), [rng.choice([1, -1]) for _ in range(3)]
        self.write("in.csv", COLUMNS + "".join(map(line_of, rows)))
        a, b, n = ("desc" if sign < 0 else "asc" for sign in signs)
        return rows, signs, f"a num {a} group, b num {b} group, n num {n}"

    def assert_parts(self, pattern, count, how, level, want, result):
        unpack = UNPACKERS[pattern.partition("}")[2]]
        parts = [unpack(self.read(pattern.format(partition=part))).decode().splitlines(keepends=True) for part in range(count)]
        self.assertEqual({part.pop(0) for part in parts}, {COLUMNS}, result)
        self.assertEqual(sorted(itertools.chain(*parts)), sorted(want), result)
        groups = [{tuple(line.split(",")[:level]) for line in part} for part in parts]
        self.assertEqual(sum(map(len, groups)), len(set().union(*groups)), f"a group is in two parts{result}")
        rank = {line: place for place, line in enumerate(want)}
        for lines in [list(itertools.chain(*parts))] if how == "range" else parts:
            self.assertEqual(lines, sorted(lines, key=rank.get), result)

    def check_groups(self, rng):
        rows, signs, keys = self.draw_job(rng)
        how, level, end = rng.choice(["range", "hash"]), rng.choice([1, 2]), rng.choice(["top", "bottom"])
        count, parts = rng.choice([1, 3, 200]), rng.choice([2, 5, 16])
        result = self.sort(rng, "in.csv", "--by", keys, f"--{end}={count}", f"--level={level}", f"--partition={how}",
                           f"--partitions={parts}", "-o", "p{partition}")
        self.assert_done(result)
        self.assert_parts("p{partition}", parts, how, level, extracted(rows, signs, level, end, count), result)

    def check_job_file(self, rng):
        rows, signs, keys = self.draw_job(rng)
        how, parts = rng.choice(["range", "hash"]), rng.choice([2, 5])
        outputs = {f"{name}{{partition}}{rng.choice(list(UNPACKERS))}":
                   (rng.choice([1, 2]), rng.choice(["top", "bottom"]), rng.choice([1, 4, 9999])) for name in "xyz"}
        self.write("job.ini", f"input = in.csv\nby = {keys}\npartition = {how}\npartitions = {parts}\n" + "".join(
            f"[{name[0]}]\noutput = {name}\nlevel = {level}\n{end} = {count}\n" for name, (level, end, count) in outputs.items()))
        result = self.sort(rng, "--job=job.ini")
        self.assert_done(result)
        for name, (level, end, count) in outputs.items():
            self.assert_parts(name, parts, how, level, extracted(rows, signs, level, end, count), result)

    def check_lines(self, rng):
        lines = [b"line %d\n" % rng.randrange(1000) for _ in range(2000)]
        self.assert_done(self.sort(rng, self.write("in", b"".join(lines)), "--partition=hash", "--partitions=4", "-o", "p{partition}"))
        parts = [self.read(f"p{part}").splitlines(keepends=True) for part in range(4)]
        self.assertEqual(sorted(itertools.chain(*parts)), sorted(lines))
        self.assertEqual(sum(len(set(part)) for part in parts), len(set(lines)))
        for part in parts:
            self.assertEqual(part, sorted(part))
            self.assertGreater(len(part), 350)

    def check_json_arrays(self, rng):
        """Commas stand only between records, whichever tasks and parts have none."""
        items = [{"k": rng.randrange(rng.choice([2, 500])), "serial": serial} for serial in range(rng.choice([1, 600]))]
        suffix, top, name = rng.choice(list(UNPACKERS)), rng.choice([None, 1, 40]), rng.choice(["p{partition}", "p0"])
        result = self.sort(rng, self.write("in.json", json.dumps(items, indent=rng.choice([None, 1]))), "--by=k group", "--partitions=5",
                           f"--departition={'concat' if name == 'p0' else 'none'}", *([f"--top={top}"] if top else []),
                           "-o", f"{name}.json{suffix}")
        self.assert_done(result)
        got = [item for part in self.names()[1:] for item in json.loads(UNPACKERS[suffix](self.read(part)))]
        groups = itertools.groupby(sorted(items, key=lambda item: item["k"]), lambda item: item["k"])
        self.assertEqual(got, [item for _, group in groups for item in list(group)[:top]], result)

    def check_rejects(self, rng):
        inputs = {name: draw_records(rng, name, 500, 0.03, lambda: rng.choice(["", "\n7,x"])) for name in ("a.csv", "b.csv")}
        records = list(itertools.chain(*inputs.values()))
        bad = [record for record in records if record.is_bad]
        job = [*(self.write(name, HEAD + joined(own)) for name, own in inputs.items()), "--by=k num", "-o", "out",
               "--reject=bad.gz", "--reject-log=log"]
        result = self.sort(rng, *job, f"--max-rejects={len(bad) - 1}")
        self.assert_refused(result, "--max-rejects")
        self.assertEqual(self.names(), list(inputs))
        result = self.sort(rng, *job, f"--max-rejects={len(bad)}")
        self.assert_done(result)
        self.assert_same(self.read("out"), ordered(records), result)
        self.assert_same(gzip.decompress(self.read("bad.gz")), joined(bad), result)
        self.assertEqual(places(self.read("log")), places_of(bad), result)
        noticed = places(result.errors)
        self.assertEqual(noticed, places_of(bad[:max(len(noticed), 1)]), result)


def roomy_settings(rng):
    """Many compressed parts need more than the least memory."""
    settings, env = draw_settings(rng, 20000)
    return [*settings, "-S2G"], env


class Alone(PartsChecks, ProgramTest):
    def sort(self, rng, *args):
        settings, env = roomy_settings(rng)
        return self.numasort(*args, *settings, "--no-sync", env=env)

    test_groups = seeded(30)(PartsChecks.check_groups)
    test_job_file = seeded(10)(PartsChecks.check_job_file)
    test_json_arrays = seeded(20)(PartsChecks.check_json_arrays)
    test_lines = seeded(2)(PartsChecks.check_lines)
    test_rejects = seeded(2)(PartsChecks.check_rejects)

    def test_too_many_parts_for_the_memory_are_refused(self):
        result = self.numasort(self.write("in", "b\na\n"), "--partitions=65536", "-S32M", "-o", "p{partition}")
        self.assert_refused(result, "-S", "part")
        self.assertEqual(self.names(), ["in"])


class OverRanks(PartsChecks, test_mpi.RanksTest):
    def sort(self, rng, *args):
        settings, env = roomy_settings(rng)
        return self.over_ranks(rng.choice([2, 3]), *args, *settings, env=env)

    test_groups = seeded(5)(PartsChecks.check_groups)
    test_job_file = seeded(3)(PartsChecks.check_job_file)
    test_lines = seeded(1)(PartsChecks.check_lines)
    test_rejects = seeded(1)(PartsChecks.check_rejects)
