"""Keys whose names only the header can settle, against a reader that tries every place for a name to end."""

import unittest

from support import ProgramTest, seeded

WORDS = ["Item", "Age", "2020", "(USD)", "Desc", "Asc", "Text", "Num", "Group", "2"]
CLAUSES = {"Desc": "direction", "Asc": "direction", "Text": "type", "Num": "type", "Group": "group"}


def readings(words, header):
    """Each (column, clauses) that the words of a key can mean."""
    found = set()
    for end in range(1, len(words) + 1):
        name, rest = " ".join(words[:end]), tuple(words[end:])
        kinds = [CLAUSES.get(word) for word in rest]
        if None in kinds or len(set(kinds)) < len(kinds):
            continue
        if name in header:
            found.add((header.index(name), rest))
        if name.isdigit() and int(name) <= len(header):
            found.add((int(name) - 1, rest))
    return found


class Names(ProgramTest):
    def sorts(self, text, args, want):
        self.write("a.csv", text.replace("¦", "\n") + "\n")
        result = self.numasort("a.csv", *args)
        if isinstance(want, str):
            self.assert_output(result, want.replace("¦", "\n") + "\n")
        else:
            self.assert_refused(result, *want)

    @seeded(150)
    def test_one_reading_sorts_and_others_stop(self, rng):
        words = [rng.choice(WORDS[:3] + WORDS[-1:]), *rng.choices(WORDS, k=rng.randrange(4))]
        names = {" ".join(words[:rng.randint(1, len(words))]) for _ in range(rng.randint(1, 2))}
        header = sorted(names | {"other"})
        rng.shuffle(header)
        rows = [[str(rng.randrange(1, 120)) for _ in header] for _ in range(6)]
        reverse = rng.random() < 0.3
        self.write("a.csv", "".join(",".join(row) + "\n" for row in [header, *rows]))
        result = self.numasort("a.csv", "--header-line", 1, "--by", " ".join(words), *["-r"] * reverse)
        meanings = readings(words, header)
        if len(meanings) != 1:
            self.assert_refused(result, *["two readings"] * (len(meanings) > 1))
            return
        column, clauses = meanings.pop()
        rows.sort(key=lambda row: row[column] if "Text" in clauses else int(row[column]), reverse=("Desc" in clauses) != reverse)
        self.assert_output(result, "".join(",".join(row) + "\n" for row in [header, *rows]))

    def test_a_name_that_ends_in_group_is_no_level(self):
        text = "Age Group,n¦b,1¦a,2¦a,1"
        self.sorts(text, ["--by", "Age Group, n", "--top", 1], "Age Group,n¦a,1")
        self.sorts(text, ["--by", "Age Group group, n", "--top", 1], "Age Group,n¦a,1¦b,1")
        self.sorts(text, ["--by", "Age Group", "--top", 1, "--level", 1], ["--level"])

    def test_brackets_and_quotes(self):
        self.sorts('"Mass (kg, net)",Owner\'s name¦10,a¦9,c¦9,b', ["--by", "Mass (kg, net), Owner's name"],
                   '"Mass (kg, net)",Owner\'s name¦9,b¦9,c¦10,a')
        self.sorts("Item,Item Desc¦1,b¦3,a", ["--by", '"Item" desc'], "Item,Item Desc¦3,a¦1,b")
        self.sorts("Order By¦b¦a", ["--by", "Order By"], "Order By¦a¦b")

    def test_a_mistyped_word_is_still_named(self):
        self.sorts("unit price¦1", ["--by", "unit price dsec"], ["unknown word 'dsec'"])
        self.sorts("unit price¦1", ["--by", "unit prize"], ["no column is named 'unit prize'"])
        self.assert_refused(self.numasort("--by", "k dsec", stdin='{"k":1}\n'), "unknown word 'dsec'")

    def test_numbers(self):
        self.sorts("land,2019,2020¦a,1,9¦b,2,3", ["--by", "2020"], "land,2019,2020¦b,2,3¦a,1,9")
        self.sorts("k,1¦b,1¦a,2", ["--header", "--by", "1"], ["two readings", "01"])
        self.sorts("k,1¦b,1¦a,2", ["--header", "--by", "01"], "k,1¦a,2¦b,1")
        self.sorts("k,0¦a,2¦b,1", ["--header", "--by", "0"], "k,0¦b,1¦a,2")
        self.sorts("a,0¦b,1", ["--by", "0"], ["--no-header"])
        self.sorts("a,b¦1,2", ["--header", "--by", "0"], ["numbered from 1"])

    def test_white_space_between_words(self):
        for name in '"Unit\r\nprice"', "Unit  price", "Unit\u00a0price":
            self.sorts(f"{name},n¦2,a¦1,b", ["--by", "unit price"], f"{name},n¦1,b¦2,a")

    def test_zero_is_the_first_element_of_an_array(self):
        for options in [], ["--format=jsonl"]:
            self.assert_output(self.numasort("--by=0", *options, stdin="[2,1]\n[1,2]\n"), "[1,2]\n[2,1]\n")
        for options in ["--no-header"], ["--format=lines"]:
            for key in 0, 2 ** 70:
                self.assert_refused(self.numasort(f"--by={key}", *options, stdin="2,1\n"), "number")

    def test_hashed_fields(self):
        self.write("a.csv", "Start Date,unit price\n" + "".join(f"day {n % 3},{n}\n" for n in range(30)))
        for prefix, name in [("p", "Start Date"), ("q", '"Start Date"')]:
            self.assert_done(self.numasort("a.csv", "--by", "unit price", "--partition-by", name, "--partitions", 2,
                                           "-o", prefix + "{partition}.csv"))
        self.assertEqual([self.read(name) for name in self.names() if name[0] == "p"],
                         [self.read(name) for name in self.names() if name[0] == "q"])

    def test_a_list_on_a_pipe_is_read_once(self):
        self.write("a.csv", "k\na\nb\n")
        self.assert_output(self.numasort("a.csv", "--by", "k nocase list(@/dev/stdin)", stdin="b\na\n"), "k\nb\na\n")


if __name__ == "__main__":
    unittest.main()
