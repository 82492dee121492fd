"""Exact cases for the key language, the types and the group rules."""

import struct

from casebook import ascending, case, column, equal, labels, refusal, table

# The key language
PAIRS = "a,b¦2,x¦1,y¦2,w¦,z"
table("by-repeated", "--by a --by b", PAIRS, "a,b¦1,y¦2,w¦2,x¦,z")
table("words-any-order", "--by 'a NULLS First Desc NUM, b'", PAIRS, "a,b¦,z¦2,w¦2,x¦1,y")
table("reverse-flips-each", "-r --by 'a, b desc'", PAIRS, "a,b¦2,w¦2,x¦1,y¦,z")
table("name-and-number", "--by 'a, 2'", PAIRS, "a,b¦1,y¦2,w¦2,x¦,z")
table("numbered-with-header", "--header --by 2", PAIRS, "a,b¦2,w¦2,x¦1,y¦,z")
table("exact-name-wins", "--by K", "k,K¦1,2¦2,1", "k,K¦2,1¦1,2")
table("shared-name", "--by amt", "amt,amt¦1,2", refusal("amt"))
table("shared-loose-name", "--by amt", "Amt,AMT¦1,2", refusal("amt"))
table("hash-before-name", "--by chrom", "#CHROM,p¦b,1¦a,2", "#CHROM,p¦a,2¦b,1")
table("comma-in-name", "--by '\"a,b\" desc'", '"a,b",c¦1,x¦2,y', '"a,b",c¦2,y¦1,x')
table("keyword-as-name", "--by 'date desc, text'", "date,text¦1,b¦2,c¦1,a", "date,text¦2,c¦1,a¦1,b")
table("unknown-word", "--by 'a sideways'", PAIRS, refusal("sideways"))
table("column-zero", "--header --by 0", PAIRS, refusal())
table("empty-key", "--by 'a,,b'", PAIRS, refusal())
table("most-keys", f"--by {','.join(['b'] * 1024)}", PAIRS, "a,b¦2,w¦2,x¦1,y¦,z")
table("too-many-keys", f"--by {','.join(['b'] * 1025)}", PAIRS, refusal("keys", "024"))

# Text
ascending("text-by-code-point", "text", " b", "B", "a", "a ", "z", "é", "\uffee", "😀")
ascending("nocase-implies-text", "nocase", "10", "9")
equal("nocase-folds", "nocase", "ΟΔΟΣ", "οδος", "οδοσ")
equal("nocase-sharp-s", "nocase", "Straße", "STRASSE", "straße")
equal("locale-strength", "locale(en-u-ks-level1)", "résumé", "Resume", "resume")
ascending("locale-shifted", "locale(en-u-ka-shifted)", "death", "de luge", "demark")
case("locale-of-environment", "LC_ALL=sv_SE.UTF-8 numasort a.csv --by 'k locale'", {"a.csv": "k\nÖl\nZoe\nadam\n"},
     "k\nadam\nZoe\nÖl\n")
case("text-ignores-environment", "LC_ALL=sv_SE.UTF-8 numasort a.csv --by k", {"a.csv": "k\nÖl\nadam\nZoe\n"},
     "k\nZoe\nadam\nÖl\n")
ascending("natural-long-digits", "natural", "v1.9", "v1.10", "v" + "9" * 300, "v1" + "0" * 300)
ascending("natural-nocase", "natural nocase", "a2", "A10", "b1")
ascending("list-others-follow", "list(low, mid, high)", "low", "mid", "high", "10", "9", "Low")
case("list-file", "numasort a.csv --by 'k list(@order.fai)'", {"a.csv": "k\nx\nchr1\nchrM\n", "order.fai": "chrM\t16\nchr1\t24\n"},
     "k\nchrM\nchr1\nx\n")
table("list-file-missing", "--by 'a list(@absent)'", PAIRS, refusal("absent"))

# Numbers
equal("num-spellings", "num", "+5", "5.", " 5 ", "005", "5.000", "0.5e1", "50E-1", "$5")
equal("num-zeros", "num", "0", "-0", "0.0", "0e99", "-.0")
equal("num-grouping", "num(point)", "1,234.5", "1'234.5", "1 234.5", "1234.50", "£1,234.50")
equal("num-spaces", "num(comma)", "1 234,5", "1\u00a0234,5", "1\u202f234,5", "1\u2009234,5", "1.234,5", "1234,5 €")
ascending("num-huge-exponents", "num", "-inf", "-1e99999", "-1e400", "-1e-99999", "0", "1e-99999", ".5", "1e400", "1e99999", "inf")
ascending("num-percent", "", "-2%", "9.5%", "10%")
ascending("num-point-is-decimal", "", "1.234", "2")
ascending("num-point-settled-as-grouping", "", "2,5", "1.234")
ascending("num-comma-settled-as-grouping", "", "2.5", "1,234")
ascending("num-comma-named", "num(comma)", "1,234", "999")
ascending("num-point-named", "num(point)", "999", "1,234")
table("num-semicolon-unsure", "--by n", "n;r¦1.234;a¦2;b", refusal("num(comma)", "num(point)"))
column("num-unsure-late", "", ["5"] * 1500 + ["1,234"], refusal("num(comma)", "num(point)", 1502))
NULLS = ["NA", "n/a", "#N/A", "nan", "Null", "\\N", ".", "-"]
column("num-nulls", "desc", [*NULLS, "9", "10"], ["10", "9", *NULLS])
column("date-nulls", "nulls first", ["2024-01-01", *NULLS], [*NULLS, "2024-01-01"])
table("two-own-nulls", "--by k --null none --null '?'", "k,r¦none,1¦z,2¦?,3¦a,4", "k,r¦a,4¦z,2¦none,1¦?,3")
column("inferred-type-named", "", ["1", "2", "3", "four"], refusal("four", "num", "infer", 5))
ascending("mostly-text", "", "10", "9", "a", "b", "c")
column("type-from-first-thousand", "", ["5"] * 1000 + ["word"] * 1500, refusal("word", 1002))

# Dates
equal("date-spellings", "date(mdy)", "2024-03-01", "2024/03/01", "3/1/24", "1 Mar 2024", "01-Mar-24", "March 1, 2024",
      "2024-03-01T00:00:00Z", "2024-03-01 05:30+05:30", "2024-02-29T16:00:00-0800")
for unknown in "15.01.2024 10:00 Uhr", "01-JAN-24 10.00.00.000000 AM", "Mon Jan 8 10:00:00 2024 +0100", "1/15/2024 - 9h30":
    column(f"date-unknown-spelling {unknown}", "", [unknown], refusal(unknown, "pattern", "text"))
ascending("date-first-then-text", "", "2024-01-15 10:00 started", "2024-02-03 09:00 ended")
ascending("date-unpadded-pattern", "date('%-d.%-m.%Y %H:%M Uhr')", "15.1.2024 10:00 Uhr", "3.2.2024 09:00 Uhr")
ascending("date-dots-day-first", "", "2.1.2024", "1.3.2024")
ascending("date-century", "date(dmy)", "1/1/69", "31/12/99", "1/1/00", "1/1/49")
ascending("date-syslog", "", "Feb 28 23:00:00", "Mar  1 12:00:01", "Mar 10 01:00:00", "Apr  2 00:00:00")
ascending("date-time-alone", "", "12:05 AM", "9:30 AM", "12:00 PM", "1:00 PM")
ascending("date-far-years", "date", "0001-01-01", "1600-02-29", "1969-12-31T23:59:59.999999999", "1970-01-01", "9999-12-31")
for impossible in ("1900-02-29", "2024-04-31", "2024-13-01", "2024-01-01T25:00:00", "2024-01-01T10:61:00"):
    column(f"date-impossible {impossible}", "date", ["2024-01-01", impossible], refusal(impossible, 3))
column("date-unsure-late", "", ["2024-01-01"] * 1200 + ["03/04/2021"], refusal("date(dmy)", "date(mdy)"))
case("date-ignores-zone", "TZ=JST-9 numasort a.csv --by t", {"a.csv": "t\n2024-01-01T05:00:00\n2024-01-01T01:00:00Z\n"},
     "t\n2024-01-01T01:00:00Z\n2024-01-01T05:00:00\n")

# Sizes, addresses and durations
ascending("size-inferred", "", "512", "4.0K", "900 MB", "1 GiB", "5 GB", "1TB")
equal("size-spellings", "size", "1536", "1.5K", "1.5 KiB", "1.536 kB")
ascending("ip-inferred", "", "10.0.0.9", "10.0.0.10", "192.168.100.200", "2001:db8::1")
ascending("clocks-of-one-width", "", "09:45:00", "37:05:24", "99:00:00")
ascending("duration", "duration", "9:45", "1:02:03", "2h30m", "37:05:24")
table("size-unique-keeps-spellings", "--by k -u", "k¦1K¦1 KiB¦1K¦2", "k¦2¦1 KiB¦1K")
table("size-declared-merges", "--by 'k size' -u", "k¦1K¦1 KiB¦2", "k¦2¦1K")
labels("ip-subnets", "ip group step(10.0.0.0, 256, 10.1.0.0)", ("10.0.0.9", "10.0.0.0..10.0.1.0"), ("::1", ">=10.1.0.0"))
table("span-is-a-name-in-a-table", "--by 4-5", "k,4-5¦a,2¦b,1", "k,4-5¦b,1¦a,2")

# Guesses that later values belie
for name, values, cure in (
    ("mark", ["5000"] * 1000 + ["1.100", "2,5"], "num(comma)"),
    ("day-order", ["23/12/2023"] * 1000 + ["01/02/2024", "12/23/2023"], "date(mdy)"),
    ("century", ["23/12/99"] * 1000 + ["23/12/65"], "1930"),
    ("text", ["word"] * 1000 + ["7"] * 1200, "x num"),
    ("number", ["7"] * 1000 + ["word"] * 1200, "x text"),
):
    table(f"belied-{name}", "-t '|' --by x --reject bad -o out", "¦".join(["x", *values]), refusal(cure))
column("text-with-late-numbers", "", ["a"] * 1000 + ["9", "10"], ["10", "9"] + ["a"] * 1000)
case("list-matches-nothing", "numasort a.csv --by 'k list(@order)'", {"a.csv": "k\nchr10\nchr2\n", "order": "2\n10\n"},
     refusal("chr10", "order"))
case("list-past-its-limit", "seq 1000000 >order; numasort a.csv --by 'k list(@order)' -S 32M", {"a.csv": "k\n1\n"},
     refusal("order", "-S"))
case("locale-sets-latin-1-aside", "numasort a.csv --by 'k locale(de)' -u --reject bad 2>notice && cat bad",
     {"a.csv": b"k\nM\xfcller\nMaier\nM\xf6ller\n"}, b"k\nMaier\nM\xfcller\nM\xf6ller\n")

# Fixed records
case("fixed-typed-text", "numasort a.dat --record-size 4 --by '@1:3 num'", {"a.dat": "a 10b  9c-11"}, "c-11b  9a 10")
case("fixed-past-the-end", "numasort a.dat --record-size 4 --by @2:3", {"a.dat": "abcd"}, refusal())
case("fixed-magic-is-data", "numasort a.dat --record-size 4 --by @0:u32be", {"a.dat": b"\x1f\x8b\x08\0\0\0\0\1"},
     b"\0\0\0\1\x1f\x8b\x08\0")
case("fixed-float-zeros", "numasort a.dat --record-size 4 --by @0:f32be", {"a.dat": struct.pack(">3f", 0.0, -0.0, -1e-45)},
     struct.pack(">3f", -1e-45, 0.0, -0.0))

# Group rules
labels("step-stretches", "group step(0,10,100; 100,100,1000)", ("-0.5", "<0"), ("0", "0..10"), ("99.9", "90..100"),
       ("100", "100..200"), ("999", "900..1000"), ("1000", ">=1000"))
labels("step-exact", "group step(0.1,0.1,0.5)", ("0.29999999999999999999", "0.2..0.3"), ("0.3", "0.3..0.4"))
labels("range-as-written", "group range(>=100:big, =5:five, <50:small)", ("100", "big"), ("5.0", "five"), ("1", "small"), ("70", ""))
labels("range-of-dates", "group range(<2024-01-01:old, else:new)", ("2023-12-31", "old"), ("2024-01-01", "new"))
labels("range-of-text", "group range(<m:first, else:second)", ("lz", "first"), ("m", "second"))
labels("substring-of-date", "date group substring(0,7)", ("2023-12-31", "2023-12"), ("2024-01-02", "2024-01"))
labels("substring-implies-text", "group substring(0,1)", ("10", "1"), ("100", "1"), ("19", "1"), ("2", "2"))
labels("decades", "group year(10)", ("1999-12-31", "1990-1999"), ("2020-01-01", "2020-2029"))
labels("month-triples", "group month-name(3)", ("2024-03-31", "January-March"), ("2023-10-01", "October-December"))
labels("day-short", "group day-short", ("2024-01-08", "Mon"), ("2024-01-07", "Sun"))
labels("week-of-month", "group week-of-month", ("2024-09-01", "1"), ("2024-09-02", "2"), ("2024-09-30", "6"))
labels("iso-year", "group iso-year", ("2021-01-03", "2020"), ("2024-12-30", "2025"))
labels("day-of-year", "group day-of-year", ("2023-12-31", "365"), ("2024-12-31", "366"))
labels("inferred-spellings-stay-apart", "group", ("007", "007"), ("7", "7"), ("10", "10"))
table("declared-spellings-merge", "--by 'k num group as g'", "k¦7.0¦007¦NA", "k,g¦7.0,7.0¦007,7.0¦NA,")
table("label-with-quote", "--by 'k group as g'", 'k,v¦"a""b¦c",1', 'k,v,g¦"a""b¦c",1,"a""b¦c"')
table("label-after-short-row", "--by 'k group as g'", "k,v,w¦a¦b,1,2", "k,v,w,g¦a,,,a¦b,1,2,b")
table("label-in-tsv", "--by 'k group as g'", "k\tv¦a,b\t1", "k\tv\tg¦a,b\t1\ta,b", "in.tsv")
table("unique-with-none", "--by 'a none group, b' -u", PAIRS, refusal("none"))
table("count-needs-unique", "--by a --count n", PAIRS, refusal("--unique"))
for rule in ("step(0,0,10)", "step(10,1,0)", "count(0)", "substring(3,1)", "range()", "hour(0)", "fortnight"):
    table(f"bad-rule {rule}", f"--by 'a group {rule}'", PAIRS, refusal(rule.split("(")[0]))
for amount in ("-1", "101%", "many", "1.5"):
    table(f"bad-amount {amount}", f"--by a --top={amount}", PAIRS, refusal(amount))

# Signs and zones
ascending("trailing-minus", "", "1,200.00-", "7.75-", "-1", "0.00-", "3")
column("trailing-minus-needs-decimals", "num", ["1", "2-"], refusal("2-"))
for zoned in ("2024-03-01 10:00:00 CET", "Fri Mar  1 10:00:00 PST 2024", "2024-03-01 10:00 America/New_York"):
    column(f"zone-name {zoned}", "", [zoned], refusal("time zone", "+01:00", 2))
ascending("zone-name-in-pattern", "date('%F %T CET')", "2024-03-01 9:00:00 CET", "2024-03-01 10:00:00 CET")
ascending("zone-name-after-offset", "", "2024-03-01 10:00:00 +0100 CET", "Fri Mar 01 2024 04:30:00 GMT-0500 (Eastern Standard Time)",
          "2024-03-01 10:00:00 +0000 UTC")
