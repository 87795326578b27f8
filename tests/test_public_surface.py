"""The public names, pinned in public_surface.txt. A release may add to it and remove nothing.

Run this file as a script to add what is new to the pinned lines.
"""

import inspect
from pathlib import Path

import click

import gpufpm
from gpufpm.cli import commands
from gpufpm.options.comparing import CompareKeywords
from gpufpm.options.mining import Keywords, MineKeywords
from gpufpm.options.reading import ReadOptions
from gpufpm.options.selecting import RuleKeywords

PINNED = Path(__file__).with_name("public_surface.txt")
BASKETS = [["tea", "milk"], ["tea", "milk"], ["tea"]]
# Users construct only these classes; the others come from calls.
CONSTRUCTED = ("CLProgram", "LocalMemory", "MemPack")
COLLECTION = "equals head labels take to_arrow to_pandas to_polars"
RESULT = f"{COLLECTION} concatenate counts filter run sorted"
MEMBERS = {
    "CLProgram": "group_limit launch source",
    "Comparison": f"{COLLECTION} filter groups run sorted",
    "Device": "compute_units driver index kind max_allocation memory name platform",
    "Itemsets": RESULT,
    "Launch": "largest_share seconds tasks",
    "MemPack": "buffer device device2host dtype empty host host2device nbytes release "
    "release_device release_host shape",
    "Overview": "doubts commonest density entries items ladder longest_basket stopped transactions",
    "Recommendations": "ids to_arrow to_pandas to_polars",
    "Rules": f"{RESULT} cover measure recommend",
    "Run": "algorithm device exclude include launches max_len min_count min_len seconds target "
    "top_k transactions correction tests",
    "Transactions": f"{COLLECTION} bins containing doubts group_labels group_sizes groups ids "
    "item_counts split total_weight values weights customers times by_customer",
}


def signature(function):
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))


def names():
    for name in gpufpm.__all__:
        thing = getattr(gpufpm, name)
        if inspect.isfunction(thing) or name in CONSTRUCTED:
            yield name + signature(thing)
        elif issubclass(thing, Exception):
            yield f"{name} is {', '.join(base.__name__ for base in thing.__bases__)}"
        else:
            yield name
    for module in "compat", "plots":
        for name in getattr(gpufpm, module).__all__:
            yield f"{module}.{name}{signature(getattr(getattr(gpufpm, module), name))}"


def members():
    data = gpufpm.read(BASKETS)
    itemsets = gpufpm.mine(data, min_count=2)
    rules = gpufpm.find_rules(itemsets, min_confidence=0.5)
    offers = rules.recommend([["tea"]])
    program = gpufpm.CLProgram(Path(__file__).parent / "portability" / "planted.cl")
    run, pack = itemsets.run, gpufpm.MemPack([0]).host2device()
    groups = gpufpm.compare({"a": BASKETS, "b": BASKETS}, min_count=2)
    things = data, itemsets, rules, groups, offers, run, run.launches[0], gpufpm.info(data)
    for thing in *things, program, pack, pack.device:
        kind = type(thing).__name__
        for name in MEMBERS[kind].split():
            member = getattr(thing, name)
            yield f"{kind}.{name}{signature(member) if inspect.ismethod(member) else ''}"
    for result in itemsets, rules, groups, offers:
        yield f"{type(result).__name__} columns: {' '.join(result.to_arrow().column_names)}"


def options():
    mining = Keywords.__annotations__.keys()
    yield from (f"reading option {name}" for name in ReadOptions.__annotations__)
    yield from (f"mining option {name}" for name in MineKeywords.__annotations__)
    yield from (
        f"compare option {name}" for name in CompareKeywords.__annotations__.keys() - mining
    )
    yield from (f"rule option {name}" for name in RuleKeywords.__annotations__.keys() - mining)


def flags():
    for name, command in commands.program.commands.items():
        for flag in command.params:
            if isinstance(flag, click.Option):
                yield f"gpufpm {name} {' '.join(flag.opts + flag.secondary_opts)}"


def extends(new, old):
    """Whether a signature only adds optional parameters to the end of an earlier one."""
    added = new.removeprefix(old[:-1]) if "(" in old and new.startswith(old[:-1]) else "x"
    return all("=" in each or each.startswith("*") for each in added.strip(", )").split(", "))


def surface():
    """Today's lines, and the pinned signatures that today's still accept."""
    today = {*names(), *members(), *options(), *flags()}
    earlier = set(PINNED.read_text().splitlines()) - today
    return sorted(today | {old for old in earlier if any(extends(new, old) for new in today)})


def test_the_surface_is_as_pinned():
    assert surface() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text(
        "\n".join(
            sorted(
                {
                    *surface(),
                    *PINNED.read_text().splitlines(),
                }
            )
        )
        + "\n"
    )
