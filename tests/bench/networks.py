"""Standard Bayesian networks as table lookups, beside pgmpy, whose package holds them."""

import gzip
import itertools
import operator
from functools import reduce
from importlib.resources import files

import networkx
import numpy as np
from common import best, header, row, span, verdict
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

import alea_py as al

QUERIES = 12


def read(name):
    packed = (files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz").read_bytes()
    return BIFReader(string=gzip.decompress(packed).decode()).get_model()


def built(network):
    variables = {}
    for name in networkx.topological_sort(network):
        table = network.get_cpds(name)
        chances = np.moveaxis(table.values, 0, -1)
        parents = tuple(variables[parent] for parent in table.variables[1:])
        weights = al.Constant(chances)[parents] if parents else chances
        variables[name] = al.Categorical(range(chances.shape[-1]), weights=weights)
    return variables


def questions(network, variables):
    """Each is about an inner node, given three leaves as they were in one draw."""
    chooser = np.random.default_rng(1)
    leaves = sorted(network.get_leaves())
    inner = sorted(set(network) - set(leaves))
    for seed in range(QUERIES):
        seen = chooser.choice(leaves, min(3, len(leaves)), replace=False).tolist()
        values = al.joint(*(variables[name] for name in seen)).sample(al.Random(seed))
        yield str(chooser.choice(inner)), dict(zip(seen, values, strict=True))


def ours(variables, wanted, seen):
    evidence = reduce(operator.and_, (variables[name] == value for name, value in seen.items()))
    return variables[wanted].condition(evidence).table()


def theirs(engine, wanted, seen):
    states = {name: engine.model.states[name][value] for name, value in seen.items()}
    return engine.query([wanted], states, show_progress=False).values


def compare(name):
    network = read(name)
    variables, engine = built(network), VariableElimination(network)
    asked = list(questions(network, variables))
    for question in asked:
        table, wanted = ours(variables, *question), theirs(engine, *question)
        assert table.exact
        assert np.allclose([table.get(k, 0) for k in range(len(wanted))], wanted, 1e-5)
    turns = itertools.cycle(asked)
    times = best(
        {
            "ours": lambda: [ours(variables, *question) for question in asked],
            "pgmpy": lambda: [theirs(engine, *question) for question in asked],
            "first": lambda: ours(built(network), *next(turns)),
        }
    )
    cells = span(times["ours"] / QUERIES), span(times["pgmpy"] / QUERIES)
    row(name, *cells, verdict(times["pgmpy"] / times["ours"], 2), span(times["first"]))


if __name__ == "__main__":
    header("Network", "Ours", "pgmpy", "Times as fast (target)", "Ours, with building")
    for name in ("asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts"):
        compare(name)
