"""Random calls on every real release and on its model, until the given number has been made.

make soak ARGS="100000 FIRST_SEED"
"""

import itertools
import random
import sys

from support import AWKWARD, entity, relation

import memkit
from memkit.tools.releases import MEASURED, RELEASES


def random_calls(version, seed, number):
    rng = random.Random(f"{version} {seed}")

    def text():
        if rng.random() < 0.8:
            return rng.choice(AWKWARD)
        planes = [(0x20, 0x600), (0x1E00, 0x2200), (0x1F600, 0x1F650)]
        return "".join(chr(rng.randrange(*rng.choice(planes))) for _ in range(4))

    def name():
        return rng.choice("ABCDa") if rng.random() < 0.85 else text()

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def untidy(record):
        extra = {"n": rng.choice([1.0, 1e21, 1e-7, 2**60, -0.0, 0.1]), "7": {"b": None, "1": []}}
        pairs = list((record | extra).items())
        return dict(rng.sample(pairs, len(pairs))) if rng.random() < 0.2 else record

    def link():
        return untidy(relation(name(), rng.choice("rs"), name()))

    def thing():
        return untidy(entity(name(), text(), *some(text)))

    def about(key):
        return lambda: {"entityName": name(), key: some(text)}

    menu = [
        *[lambda: ("create_entities", {"entities": some(thing)})] * 2,
        *[lambda: ("create_relations", {"relations": some(link)})] * 2,
        *[lambda: ("search_nodes", {"query": text()[: rng.randint(1, 4)]})] * 3,
        lambda: ("add_observations", {"observations": some(about("contents"))}),
        lambda: ("delete_entities", {"entityNames": some(name)}),
        lambda: ("delete_observations", {"deletions": some(about("observations"))}),
        lambda: ("delete_relations", {"relations": some(link)}),
        lambda: ("open_nodes", {"names": some(name)}),
        lambda: ("read_graph", {}),
    ]

    def spoiled(value):
        """The same, with one value somewhere inside replaced by one of any type."""
        if not value or not isinstance(value, dict | list) or rng.random() < 0.25:
            return rng.choice([None, True, 3, 1.5, "text", [], [[]], {}, {"length": 3}])
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        copy[key] = spoiled(value[key])
        return copy

    def call():
        name, arguments = rng.choice(menu)()
        odd = rng.random()
        if odd < 0.02:
            return {"name": name}
        if odd < 0.04:
            return {"name": name, "arguments": rng.choice([None, [], "text", 0, False])}
        # The releases that do not validate do arbitrary things with values of the wrong type.
        if odd < 0.12 and RELEASES[version].validates:
            return {"name": name, "arguments": spoiled(arguments)}
        return name, arguments

    return [call() for _ in range(number)] + [("no_such_tool", {})]


def main():
    total = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    first_seed = int(sys.argv[2]) if len(sys.argv) > 2 else random.randrange(10**6)
    made = differences = 0
    for seed, version in enumerate(itertools.cycle(MEASURED), first_seed):
        if made >= total:
            break
        comparison = memkit.compare(random_calls(version, seed, 999), f"npm@{version}")
        made, differences = made + comparison.calls, differences + (not comparison.same)
        print(f"seed {seed}: {comparison!r}", flush=True)
    print(f"{made:,} calls, {differences} differences")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
