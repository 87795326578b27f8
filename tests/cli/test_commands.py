import csv
import inspect
import json
import re
from pathlib import Path

import oracle
import pytest

import gpufpm
from gpufpm.cli.commands import program
from gpufpm.options.mining import Keywords
from gpufpm.options.reading import ReadOptions
from gpufpm.options.selecting import RuleKeywords
from gpufpm.quest import generate_batches

SHOP = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")
MINE = "mine shop.csv --min-count 2"
RULES = "rules shop.csv --min-count 2"

TILL = "till.csv --transaction-column Receipt --item-column Item"


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def itemsets(done):
    return oracle.as_dict((record["items"], record["count"]) for record in records(done))


def rules(done):
    return ["".join([*rule["antecedent"], ">", *rule["consequent"]]) for rule in records(done)]


def test_every_option_of_the_library_has_a_flag():
    def flags(command):
        return {parameter.name for parameter in program.commands[command].params}

    reading = set(ReadOptions.__annotations__) - {"weights"}  # a list, for baskets in memory
    assert reading <= flags("mine") & flags("rules") & flags("info")
    assert set(Keywords.__annotations__) - flags("mine") == {"client"}
    assert set(RuleKeywords.__annotations__) - flags("rules") == {"client", "data"}
    assert set(inspect.signature(generate_batches).parameters) <= flags("generate")


@pytest.mark.parametrize("name", program.commands)
def test_help_begins_with_an_example_and_lists_every_flag(cli, name):
    introduction, flags = re.split(r"(?m)^(?:Common options|Options):$", cli(f"{name} -h").stdout)
    assert re.search(rf"Examples?:\n +gpufpm {name} ", introduction)
    listed = {word.rstrip(",") for word in flags.split()}
    for parameter in program.commands[name].params:
        assert parameter.param_type_name == "argument" or {*parameter.opts} <= listed
        assert {*parameter.secondary_opts} <= listed
    assert "`" not in flags


def test_the_help_of_rules_has_the_common_flags_first(cli):
    sections = cli("rules --help").stdout.split("\n\n")
    common = next(each for each in sections if each.startswith("Common options"))
    assert all(flag in common for flag in ("--min-support", "--min-confidence", "--output"))
    assert sum(len(each.splitlines()) for each in sections) < 65
    assert "The sheet of a workbook" in cli("rules --help-all").stdout
    assert "The sheet of a workbook" not in cli("rules --help").stdout


@pytest.mark.parametrize(
    ("line", "by"),
    [
        ("rules shop.csv --min-count 1 --min-confidence 0", "lift"),
        ("rules shop.csv --min-count 1 --min-confidence 0", "improvement"),
        ("rules shop.csv --min-count 1 --min-confidence 0", "p_value"),
        (f"mine {TILL} --value-column Paid --min-count 1", "value"),
        (f"compare {TILL} --group-column Store --min-count 1", "ratio"),
    ],
)
def test_sorting_by_a_column_needs_no_top_and_keeps_every_row(cli, line, by):
    rows = [
        "1,tea,1,A",
        "1,jam,9,A",
        "2,tea,1,A",
        "3,tea,1,B",
        "3,egg,4,B",
        "4,jam,2,B",
        "5,jam,2,B",
    ]
    Path("till.csv").write_text("\n".join(["Receipt,Item,Paid,Store", *rows]))
    written = cli(f"{line} --by {by} --sort").stdout.splitlines()
    column = [float(row[by]) for row in csv.DictReader(written)]
    assert column == sorted(column, reverse=by != "p_value") and len(set(column)) > 1
    assert len(written) == len(cli(line).stdout.splitlines())


@pytest.mark.parametrize(
    ("flags", "query"),
    [
        ("", {}),
        ("--target closed --min-len 2", {"target": "closed", "min_len": 2}),
        ("--top-k 3", {"top_k": 3}),
        ("--include a --exclude c --exclude d", {"include": "a", "exclude": "cd"}),
        ("--algorithm apriori --threads 2 --block-size 3 --verify tidlists", {}),
        ("--algorithm gnvdf --max-len 2 --device host", {"max_len": 2}),
        ("--memory 1GB --progress", {}),
    ],
)
def test_mine(cli, flags, query):
    assert itemsets(cli(f"{MINE} --format jsonl {flags}")) == oracle.itemsets(SHOP, 2, **query)


def test_a_pipe_gets_csv_and_standard_error_one_summary_line(cli):
    done = cli("mine shop.csv --min-support 0.6 --sort")
    assert [line.split(",")[1] for line in done.stdout.splitlines()] == ["count", "4", "4"]
    summary = r"gpufpm: 2 frequent itemsets from 6 transactions and 4 items, count >= 4, on .+ s\n"
    assert re.fullmatch(summary, done.stderr)
    assert cli(f"{MINE} -q").stderr == ""


def test_sorted_output_is_the_same_from_every_algorithm(cli):
    lines = "a (4)\nb (4)\nc (3)\na b (3)\na c (3)\nd (2)\nb c (2)\na b c (2)\n"
    for algorithm in ("eclat", "apriori", "gnvdf"):
        assert cli(f"{MINE} --sort --format fimi -o - --algorithm {algorithm}").stdout == lines


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_output_files_load_again(cli, name):
    assert cli(f"{MINE} -o {name}").stdout == ""
    assert oracle.as_dict(gpufpm.read_itemsets(name)) == oracle.itemsets(SHOP, 2)
    cli(f"{RULES} --min-confidence 1 -o {name}")
    assert len(gpufpm.read_rules(name)) == 2


def test_count(cli):
    done = cli(f"{MINE} --count")
    assert done.stdout == "size,itemsets\n1,4\n2,3\n3,1\ntotal,8\n"
    assert "8 frequent itemsets" in done.stderr
    cli(f"{MINE} --count -o sizes.txt")
    assert Path("sizes.txt").read_text() == done.stdout
    assert records(cli(f"{MINE} --count --format jsonl"))[1] == {"size": 2, "itemsets": 3}


def test_count_is_exact_past_64_bits(cli):
    basket = " ".join(map(str, range(70))) + "\n"
    done = cli("mine - --min-count 2 --count", stdin=basket * 2)
    assert done.stdout.endswith(f"total,{2**70 - 1}\n")


def test_several_files_and_standard_input_are_one_database(cli):
    done = cli("mine shop.csv - --min-count 2 --format jsonl", stdin="c,d,e\nd,e\n")
    assert itemsets(done) == oracle.itemsets(SHOP + oracle.letters("cde", "de"), 2)


def test_an_empty_result_has_its_columns_and_a_hint(cli):
    for line in ("mine shop.csv", "rules shop.csv --min-confidence 0.5"):
        done = cli(f"{line} --min-support 0.9")
        assert len(done.stdout.splitlines()) == 1
        assert re.search(r"^gpufpm: warning: .* 4 of 6 transactions$", done.stderr, re.MULTILINE)
    Path("empty.dat").touch()
    assert cli("mine empty.dat --min-support 0.5 --format fimi").stdout == ""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--min-confidence 0.7 --consequent a", {"b>a", "c>a", "bc>a"}),
        ("--min-confidence 0.7 --target maximal", {"bc>a"}),
        ("--min-confidence 0.7 --consequent a --prune", {"b>a", "c>a"}),
        ("--min-confidence 0 --antecedent a --antecedent b --consequent b", {"a>b"}),
        ("--min-confidence 0.8 --min-lift 1.4 --max-consequent-len 1", {"c>a", "bc>a"}),
        ("--min-confidence 0 --top 1 --by kulczynski", {"a>c", "c>a"}),
    ],
)
def test_rules(cli, flags, expected):
    assert set(rules(cli(f"{RULES} {flags} --format jsonl"))) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"max_confidence": 0.75, "max_count": 18},
        {"max_lift": 1.2, "max_antecedent_len": 1},
        {"antecedent_includes": "b", "consequent_includes": "a"},
        {"min_improvement": 0.05},
        {"significant": 0.05},
        {"top": 3, "by": "p_value", "ties": False},
    ],
)
def test_flags_select_rules_as_the_options_do(cli, options):
    flags = [f"--{name.replace('_', '-')} {value}" for name, value in options.items()]
    flags = " ".join(flags).replace("--ties False", "--no-ties")
    Path("shop.csv").write_text(Path("shop.csv").read_text() * 9)  # enough to be significant
    cli(f"{RULES} --min-confidence 0 {flags} -o rules.csv")
    every = gpufpm.find_rules(SHOP * 9, min_count=2, min_confidence=0, device="host")
    assert gpufpm.read_rules("rules.csv").equals(expected := every.filter(**options))
    assert 0 < len(expected) < len(every)


def test_sorted_rules_with_significance_and_a_plot(cli):
    flags = "--min-confidence 0.5 --correction holm --sort --plot rules.png --format jsonl"
    found = records(cli(f"{RULES} {flags}"))
    confidences = [rule["confidence"] for rule in found]
    assert confidences == sorted(confidences, reverse=True) and len(set(confidences)) > 1
    assert all(rule["adjusted_p_value"] >= rule["p_value"] for rule in found)
    assert Path("rules.png").read_bytes().startswith(b"\x89PNG")


def test_reading_flags(cli):
    Path("people.csv").write_bytes("Survey\nid;age;tea\n1;20;thé\n2;70;-\n".encode("latin-1"))
    flags = "--layout table --separator ';' --skip-rows 1 --encoding latin-1 --drop-columns id"
    for cuts in ("2", "45.0", "45,"):
        line = f"mine people.csv --min-count 1 {flags} --missing - --bins age={cuts}"
        found = itemsets(cli(f"{line} --format jsonl"))
        assert len(found) == 4 and found[frozenset(["tea=thé"])] == 1
        assert any("45" in label for items in found for label in items)


def test_info(cli):
    assert "6 transactions, 4 items" in cli("info shop.csv --plot info.png").stdout
    assert Path("info.png").read_bytes().startswith(b"\x89PNG")


def test_generate(cli):
    done = cli("generate T5I2D300 --seed 4 --items 50")
    baskets = [tuple(map(int, line.split())) for line in done.stdout.splitlines()]
    assert baskets == list(gpufpm.generate("T5I2D300", seed=4, items=50))
    assert "300 transactions" in cli("generate T5I2D300 -o quest.dat").stderr
    assert len(gpufpm.read("quest.dat")) == 300


def test_devices(cli, monkeypatch):
    listing = cli("devices").stdout
    assert all(device.name in listing for device in gpufpm.devices())
    assert listing.count("default") == 1
    monkeypatch.setenv("GPUFPM_DEVICE", "no such card")
    assert cli("devices").stdout.count("\n") == listing.count("\n")


def test_devices_check(cli, monkeypatch):
    from gpufpm.opencl import health

    monkeypatch.setattr(health, "_record", lambda _, test: Path(test.replace(":", "-")))
    monkeypatch.setattr(health, "run_tests", lambda *_: health.Outcome("", "", []))
    assert "device 0 passed" in cli("devices --check --device 0").stdout
    assert "failed" not in cli("devices").stderr
    monkeypatch.setattr(
        health, "run_tests", lambda *_: health.Outcome("unknown target CPU", "", [])
    )
    assert "failed its self-test (unknown " in cli("devices --check", status=1).stderr
    assert "failed its self-test (unknown " in cli("devices").stderr


def test_a_cluster(cli):
    from distributed import LocalCluster

    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        done = cli(f"{MINE} --scheduler {cluster.scheduler_address} --format jsonl")
        assert cluster.scheduler.n_tasks > 0
    assert itemsets(done) == oracle.itemsets(SHOP, 2)


def test_evaluate_takes_groups_only_to_control_for_them(cli):
    Path("till.csv").write_text("Receipt,Item,Store\n1,tea,A\n1,jam,A\n2,tea,B\n2,jam,B\n3,egg,B\n")
    line = f"evaluate till.csv {TILL} --group-column Store --min-count 1 --min-confidence 0"
    assert "no effect" in cli(line, status=2).stderr
    written = cli(f"{line} --control-for group --by adjusted_lift").stdout.splitlines()
    assert [float(row["hit_rate"]) for row in csv.DictReader(written)] == [1]
