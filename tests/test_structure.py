"""Promises about the code itself, which import-linter cannot hold."""

import ast
import contextlib
import copy
import re
from pathlib import Path

import numpy as np

import alea_py
from alea_py import *
from alea_py.combinators.sensitivity import Sensitivity
from alea_py.errors import NotExactError
from alea_py.graph.walks import walk
from alea_py.methods import choice
from alea_py.methods.method import Answer, Declined
from alea_py.questions.question import Result
from alea_py.results.estimate import Estimates, Quality
from alea_py.results.tables import Summary, Table
from alea_py.variable import numpy_functions

PACKAGE = Path(alea_py.__file__).parent


def files_that_match(pattern):
    paths = PACKAGE.rglob("*.py")
    return {
        p.relative_to(PACKAGE).as_posix() for p in paths if re.search(pattern, p.read_text("utf-8"))
    }


def test_nodes_do_not_change():
    def state(node):
        names = [name for kind in type(node).__mro__[:-1] for name in kind.__slots__]
        return [id(getattr(node, name)) for name in names if name != "__weakref__"]

    die, z = Choice(range(1, 7)), Normal(0, 1)
    x = (repeat(die, z).sum() + loop(0, lambda s: s + Poisson(1), steps=2)).condition(die > 2)
    nodes = walk([x._node, x._evidence])
    before = copy.deepcopy(list(map(state, nodes)))
    (x + x.clone()).condition(die < 6).mean(1), take(1, x, 9), x.variance(), repr(x * x)
    assert list(map(state, nodes)) == before
    assert not any(hasattr(node, "__dict__") for node in nodes)


def test_private_names_and_inspection_each_have_one_home():
    assert files_that_match(r"numba\.core|_nrt|\._cache\b") == {"core/jit.py"}
    assert files_that_match(r"__code__|__closure__|__globals__") == {"callbacks/inspection.py"}


def test_a_method_is_one_entry_in_a_list(monkeypatch):
    class Guess:
        def answer(self, model, asks, options):
            if model.evidence:
                return Declined(NotExactError("no guess"))
            return Answer([Result(42.0, 1.0) for _ in asks], Quality("guess", 1))

    monkeypatch.setitem(choice.METHODS, "auto", [Guess(), *choice.METHODS["auto"]])
    die = Choice(range(1, 7))
    assert (np.sin(die).mean(), die.mean().method) == (42, "guess")
    assert die.condition(die > 4).mean() == 5.5


def names_in(text):
    """The names and operators that some code uses, and any code in its strings."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "(" in node.value:
            with contextlib.suppress(SyntaxError):
                found |= names_in(node.value)
        found.add(getattr(node, "attr", getattr(node, "id", type(node).__name__)))
    return found


def test_every_public_name_is_timed():
    scripts = (Path(__file__).parent / "bench").glob("*.py")
    timed = set().union(*(names_in(path.read_text("utf-8")) for path in scripts))
    die = Choice(range(1, 7))
    kinds = [
        Normal,
        LogNormal,
        Random,
        Estimate,
        Estimates,
        Table,
        Summary,
        Sensitivity,
        type(-die),
    ]
    ours = [base for kind in kinds for base in kind.__mro__ if "alea_py" in base.__module__]
    names = {name for kind in ours for name in vars(kind) if not name.startswith("_")}
    names |= {*alea_py.__all__, *numpy_functions._ALONG, *numpy_functions._METHODS}
    names |= {*numpy_functions._OTHERS, "abs", "divmod", "round", "repr", "len"}
    operators = [*ast.operator.__subclasses__(), *ast.unaryop.__subclasses__()]
    names |= {kind.__name__ for kind in [*operators, *ast.cmpop.__subclasses__()]}
    not_ours = {"LShift", "RShift", "Is", "IsNot", "NotIn"}
    assert not names - timed - not_ours - {"AleaWarning", "Estimate"}  # nobody calls these two
