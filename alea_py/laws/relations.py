"""What is known between families. The engines read these tables, and distributions fills them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from alea_py.arrays import Array
from alea_py.laws.law import Law

# By the name of a ufunc and the type of a law: the law of that function of it, if it is known.
IMAGES: dict[tuple[str, type], Callable[[Any], Law | None]] = {}
# By the type of a law: the same law as one of a wider family, if it is one.
WIDER: dict[type, Callable[[Any], Law | None]] = {}


class Sighting(NamedTuple):
    """Data from a family, one of whose parameters is `factor` times the prior's variable."""

    data: Array
    parameter: str
    factor: Array | float
    others: dict[str, Array | float]  # the other parameters


# By the types of a prior and of the law of its data: the posterior, unless they do not fit.
CONJUGATES: dict[tuple[type, type], Callable[[Any, Sighting], Law | None]] = {}

# By the types of an effect's law and of the law of its one count: a function of that count, its
# trials and the effect's parameters. It gives the count's log chance, and the parameters given it.
COMPOUNDS: dict[tuple[type | None, type | None], Callable[..., tuple[Any, tuple[Any, ...]]]] = {}


def widened(law: Law) -> Law:
    widen = WIDER.get(type(law))
    return (widen and widen(law)) or law
