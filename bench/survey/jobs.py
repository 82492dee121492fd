"""The survey's jobs. In a command, {in}, {out} and {tmp} stand for paths."""

from dataclasses import dataclass, field

Command = list[str]


@dataclass
class Job:
    shape: str
    options: Command
    peers: dict[str, Command] = field(default_factory=dict)


def duckdb(query: str, options: str = "format csv") -> Command:
    return ["duckdb", "-c", f"set temp_directory='{{tmp}}'; copy ({query}) to '{{out}}' ({options})"]


def polars(source: str, order: str, sink: str = "") -> Command:
    script = f"import polars as pl; c = pl.col; pl.scan_csv('{{in}}', {source}).sort({order}).sink_csv('{{out}}', {sink})"
    return ["python", "-c", script]


def gnu(*options: str) -> Command:
    return ["sort", "-S", "8G", "-T", "{tmp}", *options, "{in}", "-o", "{out}"]


def table(sql: str, frame: str, *gnu_options: str, delimiter: str = ",") -> dict[str, Command]:
    source = f"read_csv('{{in}}', header=true, quote='\"', delim='{delimiter}', all_varchar=true)"
    peers = {
        "duckdb": duckdb(f"from {source} order by {sql}"),
        "polars": polars(f"infer_schema=False, separator='{delimiter}'", frame),
    }
    return peers | ({"gnu": gnu("-s", "-t", delimiter, *gnu_options)} if gnu_options else {})


def lines() -> dict[str, Command]:
    source = "read_csv('{in}', header=false, delim='\x01', quote='', escape='', columns={'l': 'VARCHAR'})"
    return {"gnu": gnu(), "duckdb": duckdb(f"from {source} order by l", "header false, quote '', delimiter '\x01'")}


def by_id(shape: str, *gnu_options: str) -> Job:
    return Job(shape, ["--by", "id"], table("id::BIGINT", "c('id').cast(pl.Int64)", *gnu_options))


def digits(part: int) -> str:
    return f"regexp_extract(file, '(\\d+)\\D+(\\d+)', {part})::INT"


KEYS = {
    "bed": Job("bed", ["-k1,1", "-k2,2n"], {
        "duckdb": duckdb("from read_csv('{in}', header=false, delim='\t') order by 1, 2, 3", "header false, delimiter '\t'"),
        "polars": polars("has_header=False, separator='\\t'", "pl.nth(0), pl.nth(1), pl.nth(2)", "separator='\\t'"),
        "gnu": gnu("-k1,1", "-k2,2n")}),
    "nocase": Job("table", ["--by", "name nocase"], table("lower(name)", "c('name').str.to_lowercase()")),
    "natural": Job("table", ["--by", "file natural"], table(
        f"{digits(1)}, {digits(2)}",
        "*(c('file').str.extract(r'(\\d+)\\D+(\\d+)', n).cast(pl.Int32) for n in (1, 2))")),
    "day-first": Job("european", ["--by", "day"], table(
        "strptime(day, '%d/%m/%Y')", "c('day').str.to_date('%d/%m/%Y')", delimiter=";")),
    "decimal-comma": Job("european", ["--by", "amount"], table(
        "replace(amount, ',', '.')::DECIMAL(12,2)", "c('amount').str.replace(',', '.', literal=True).cast(pl.Float64)",
        delimiter=";")),
    "quoted": by_id("quoted"),
}

SHAPES = {
    "sorted": by_id("sorted", "-k1,1n"),
    "reversed": by_id("reversed", "-k1,1n"),
    "all-equal": by_id("equal", "-k1,1n"),
    "hot-key": by_id("hot", "-k1,1n"),
    "shared-prefix": Job("prefix", [], lines()),
    "2-byte-records": Job("tiny", [], {"duckdb": lines()["duckdb"]}),
    "1-MB-records": Job("huge", [], {"gnu": gnu()}),
    "300-columns": Job("wide", ["--by", "c150"], table("c150::INT", "c('c150').cast(pl.Int32)", "-k150,150n")),
    "last-column": Job("wide", ["--by", "c300"], table("c300::INT", "c('c300').cast(pl.Int32)", "-k300,300n")),
    "line-breaks": by_id("breaks"),
    "just-over-limit": Job("table", ["--by", "id", "-S", "{size}"], table("id::BIGINT", "c('id').cast(pl.Int64)")),
}

FEATURES = {
    name: Job(shape, options) for name, shape, *options in [
        ("csv num", "table", "--by", "id"),
        ("csv text", "table", "--by", "city, name"),
        ("csv date", "table", "--by", "day, amount desc"),
        ("csv date pattern", "european", "--by", "day date('%d/%m/%Y')"),
        ("csv list", "table", "--by", "status list(sent, open, paid), id"),
        ("csv natural", "table", "--by", "file natural"),
        ("csv nocase", "table", "--by", "name nocase"),
        ("csv locale", "table", "--by", "name locale(de)"),
        ("csv no key", "table", "--format", "csv"),
        ("tsv", "tsv", "--by", "id"),
        ("jsonl", "jsonl", "--format", "jsonl", "--by", "user.city, amount"),
        ("xml", "xml", "--format", "xml", "--by", "id"),
        ("lines", "bed"),
        ("lines -r", "bed", "-r"),
        ("lines -f", "bed", "-f"),
        ("lines -d", "bed", "-d"),
        ("lines -g", "bed", "-k2,2g"),
        ("lines -h", "bed", "-k2,2h"),
        ("lines -V", "bed", "-k1,1V", "-k2,2n"),
        ("fixed", "tiny", "--record-size", "16", "--by", "@0:u64le"),
        ("unique count", "table", "--by", "name", "-u", "--count", "n"),
        ("unique record", "table", "--by", "city", "--unique=record"),
        ("top in groups", "table", "--by", "city group, amount desc", "--top", "3", "--with-ties"),
        ("bottom 10%", "table", "--by", "city group, amount", "--bottom", "10%"),
        ("date labels", "table", "--by", "day group year as y, day group month-name as m, amount"),
        ("step labels", "table", "--by", "amount group step(0, 1000, 90000) as band, id"),
        ("range labels", "table", "--by", "amount group range(<100:low, <5000:mid, else:high) as band, id"),
        ("count labels", "table", "--by", "id group count(100) as page"),
        ("hash parts", "table", "--by", "id", "--partitions", "16", "--partition", "hash", "--departition", "concat"),
        ("window", "table", "--by", "id", "--window", "100000"),
    ]
}

SETS = {"keys": KEYS, "shapes": SHAPES, "features": FEATURES}
