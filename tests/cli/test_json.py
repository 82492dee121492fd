"""JSON arrays, and JSON that has no name, against Python's json module."""

import gzip
import json
import math
import unittest

from support import ProgramTest, seeded

AWKWARD = ['"', "\\", "\\\\", '\\"', ",", "]", "[", "{", "}", '"},{"', "\n", " ", "é", "😀", "x" * 70]


def draw_text(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randrange(5)))


def draw_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 4 else 4)
    if kind < 2:
        return draw_text(rng)
    if kind < 4:
        return rng.choice([None, True, False, 0, -1.5e-7, 12345, math.nan, math.inf, -math.inf])
    items = [draw_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 4 else {draw_text(rng): item for item in items}


def draw_records(rng):
    return [{"a": draw_value(rng), "k": rng.randrange(30), "s": "s" + draw_text(rng), "z": {"k": draw_value(rng)}}
            for _ in range(rng.choice([1, 2, 3, 40, 400]))]


def draw_spelling(rng):
    """One way to write a whole document."""
    style = rng.choice([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t"}, {"separators": (" , ", " : ")}])
    style["ensure_ascii"] = rng.random() < 0.5
    before, after = rng.choice(["", "", "\ufeff", " \n"]), rng.choice(["", "\n", " \n\n"])
    line_end = rng.choice(["\n", "\r\n"])
    return lambda value: (before + json.dumps(value, **style) + after).replace("\n", line_end).encode()


def by_k(records):
    return sorted(records, key=lambda record: record["k"])


def parsed(text):
    """NaN is not equal to itself, so it is kept as a word."""
    return json.loads(text, parse_constant=str)


def plain(value):
    return parsed(json.dumps(value))


class Arrays(ProgramTest):
    @seeded(60)
    def test_is_spelt_as_its_writer_would_spell_it(self, rng):
        records, spell, key = draw_records(rng), draw_spelling(rng), rng.choice("ks")
        name = rng.choice(["in.json", "in.json.gz", "in"])
        self.write(name, gzip.compress(spell(records)) if name.endswith(".gz") else spell(records))
        result = self.run_anyhow(rng, ["--by", key], [name])
        self.assert_output(result, spell(sorted(records, key=lambda record: record[key])))

    @seeded(40)
    def test_groups_of_several_inputs(self, rng):
        inputs = [draw_records(rng) if rng.random() < 0.8 else [] for _ in range(rng.randint(1, 3))]
        names = [self.write(f"{i}.json", draw_spelling(rng)(records)) for i, records in enumerate(inputs)]
        records = by_k(record for records in inputs for record in records)
        groups = [[record for record in records if record["k"] == k] for k in sorted({r["k"] for r in records})]
        args, want = rng.choice([
            (["--by", "k"], records),
            (["--by", "k", "--top", 3], records[:3]),
            (["--by", "k", "-u", "--count", "n"], [group[0] | {"n": len(group)} for group in groups]),
            (["--by", "k group as g"], [record | {"g": str(record["k"])} for record in records]),
            (["--by", "k group", "--top", 2], [record for group in groups for record in group[:2]]),
        ])
        result = self.run_anyhow(rng, args, names, must_spill=False)
        self.assert_done(result)
        self.assertEqual(parsed(result.output), plain(want), result)

    @seeded(80)
    def test_damage_is_refused_whenever_python_refuses_it(self, rng):
        text = json.dumps(draw_records(rng)[:6], indent=1)
        at = rng.randrange(2, len(text))
        marks = [i + 1 for i, mark in enumerate(text) if mark == ","]
        text = rng.choice([text[:at], text[:rng.choice(marks)], text[:at] + text[at + 1:],
                           text[:at] + rng.choice('",[]{}\\:x\0') + text[at:], text + rng.choice(["]", ",1", "[]"])])
        result = self.run_anyhow(rng, ["--by", "k text"], [self.write("in.json", text)], must_spill=False)
        try:
            want = parsed(text)
        except json.JSONDecodeError as fault:
            self.assert_refused(result, "malformed JSON", *([fault.lineno] if "Unterminated" not in fault.msg else []))
        else:
            if result.status:
                self.assert_refused(result, "no record has the path")
            else:
                self.assertCountEqual(parsed(result.output), want)

    @seeded(12)
    def test_each_part_is_an_array(self, rng):
        records = draw_records(rng)
        self.write("in.json", draw_spelling(rng)(records))
        self.assert_done(self.numasort("in.json", "--by", "k", "--partitions", 4, "--departition", "none",
                                       "-o", "part{partition}.json"))
        parts = [parsed(self.read(name)) for name in self.names() if name.startswith("part")]
        self.assertEqual([record for part in parts for record in part], plain(by_k(records)))
        joined = self.numasort("in.json", "--by", "k", "--partitions", 4, "--departition", "concat")
        self.assertEqual(parsed(joined.output), plain(by_k(records)), joined)

    @seeded(15)
    def test_windows_make_one_array(self, rng):
        records, spell, rows = draw_records(rng), draw_spelling(rng), rng.choice([1, 2, 20])
        result = self.run_anyhow(rng, ["--by", "k", "--window", rows], [self.write("in.json", spell(records))],
                                 must_spill=False)
        self.assert_output(result, spell([r for at in range(0, len(records), rows) for r in by_k(records[at:at + rows])]))

    def sort(self, text, *args, name="in.json"):
        return self.numasort(self.write(name, text), *args)

    def test_empty_arrays(self):
        for text in ["[]", "[ ]\n", "\ufeff[\r\n]\r\n"]:
            self.assert_output(self.sort(text, "--by", "k"), text)
        self.assert_refused(self.sort("[", "--by", "k"), "ends before its array")
        self.assert_refused(self.sort("[,]", "--by", "k"), "malformed JSON")
        self.assert_refused(self.sort('[{"k":1},]', "--by", "k"), "malformed JSON")

    def test_scalars_and_arrays_as_elements(self):
        self.assert_output(self.sort("[10, null, 9, -1e3]\n", "--by", "."), "[-1e3, 9, 10, null]\n")
        self.assert_output(self.sort('["b","\\u0061","]"]', "--by", ". desc"), '["b","\\u0061","]"]')
        self.assert_output(self.sort('[7,{"k":2},"x",{"k":1}]', "--by", "k"), '[{"k":1},{"k":2},7,"x"]')
        self.assert_output(self.sort('[[2,"a"],[1,"b"]]', "--by", '"0"'), '[[1,"b"],[2,"a"]]')
        self.assert_output(self.sort("[[2]\n,[1]\n]", "--by", '"0"'), "[[1]\n,[2]\n]")

    def test_check_merge_and_window(self):
        self.assert_done(self.sort('[{"k":1},\n{"k":2}]', "--by", "k", "-c"))
        disorder = self.sort('[\n{"k":\n2},\n{"k":1}]', "--by", "k", "-c")
        self.assertEqual(disorder.status, 1, disorder)
        self.assertRegex(disorder.errors, rb"\b4\b")
        self.write("other.json", "[2,4]")
        self.assert_output(self.sort("[1,3]\n", "other.json", "--by", ".", "-m"), "[1,2,3,4]\n")
        self.assert_output(self.sort("[4,3,2,1,0]\n", "--by", ".", "--window", 2), "[3,4,1,2,0]\n")

    def test_rejects_are_one_value_to_a_line(self):
        result = self.sort('[{"k":2}, {"k":[1]}, {"k":"x"}, {"k":1}]', "--by", "k num", "--reject", "bad")
        self.assert_output(result, '[{"k":1}, {"k":2}]')
        self.assert_same(self.read("bad"), '{"k":[1]}\n{"k":"x"}\n')
        self.assert_refused(self.sort('[{"k":2},\n{"k":}]', "--by", "k", "--reject", "more"), "malformed JSON", 2)

    def test_an_open_bracket_is_named_in_bounded_memory(self):
        text = '[{"k":1},\n{"k":[' + "1234567," * 1_000_000 + "1}]"
        self.assert_refused(self.sort(text, "--by", "k", "-S", "32M"), "a bracket", "still open")

    def test_output_names(self):
        self.assert_refused(self.sort("[2,1]", "--by", ".", "-o", "out.jsonl"), "out.jsonl")
        self.assert_done(self.numasort("--by", ".", "-o", "out.json", stdin="[2,1]"))
        self.assert_same(self.read("out.json"), "[1,2]")
        self.assert_refused(self.numasort("--by", "k", "-o", "table.json", stdin="k\n1\n"), "table.json")


class Recognition(ProgramTest):
    def test_lines_under_any_name(self):
        for text, key, want in [('{"k":2}\n{"k":1}\n', "k", '{"k":1}\n{"k":2}\n'),
                                ('[0,2]\n[0,1]\n', "1", '[0,1]\n[0,2]\n')]:
            self.assert_output(self.numasort("--by", key, stdin=text), want)
            for name in ["a.json", "a.log"]:
                self.assert_output(self.numasort("--by", key, self.write(name, text)), want)

    def test_a_table_that_starts_with_a_bracket_stays_a_table(self):
        for head in ["[id],k\n", "{id},k\n", "[2024],k\n", "[2024]\nid,k\n", "[title]\nid,k\n"]:
            self.assert_output(self.numasort("--by", "k", stdin=head + "a,2\nb,1\n"), head + "b,1\na,2\n")
        self.assert_output(self.numasort("--by", "1", "--no-header", stdin="[2]\n[10]\n"), "[10]\n[2]\n")

    def test_arrays_and_lines_do_not_mix(self):
        names = [self.write("a.json", '[{"k":1}]'), self.write("b.json", '{"k":1}\n')]
        self.assert_refused(self.numasort("--by", "k", *names), "b.json", "all arrays or all lines")
        self.assert_refused(self.numasort("--by", "k", *names[::-1]), "a.json", "all arrays or all lines")
        self.assert_refused(self.numasort("--by", "k", "a.json", "--format", "jsonl"), "--format json")

    def test_words_for_numbers(self):
        lines = ['{"k":-Infinity}\n', '{"k":-5,"v":NaN}\n', '{"k":10}\n', '{"k":Infinity}\n', '{"k":NaN}\n']
        self.assert_output(self.numasort("--by", "k", stdin="".join(reversed(lines))), "".join(lines))
        for word in ["-NaN", "Inf", "nan", "Infinity1", "0Infinity"]:
            self.assert_refused(self.numasort("--by", "k", "--format", "jsonl", stdin=f'{{"k":{word}}}'), "malformed")


if __name__ == "__main__":
    unittest.main()
