"""A distribution given by a function."""

from collections.abc import Callable
from typing import TypeVar

from attrs import frozen

from alea_py.callbacks.function import UserFunction
from alea_py.callbacks.portable import Portable
from alea_py.core.random import Random
from alea_py.variable.random_var import RandomVar

T = TypeVar("T")


@frozen(eq=False, repr=False, slots=False)
class Closure(RandomVar[T]):
    """The result of f(rng), where `rng` is a stream that belongs to this draw alone.

    >>> from alea_py import Random
    >>> Closure(lambda rng: rng.random() + rng.random()).sample(Random(1)) < 2
    True
    """

    f: Callable[[Random], T]

    def __attrs_post_init__(self) -> None:
        vars(self)["_function"] = UserFunction(self.f, "Closure")

    def sample(self, rng: object = None) -> T:
        value: T = vars(self)["_function"].frozen()(rng)
        return value

    def _state(self) -> dict[str, object]:
        return super()._state() | {"f": Portable(self.f)}

    def __repr__(self) -> str:
        return f"Closure({vars(self)['_function'].name.replace('<lambda>', 'lambda rng: …')})"
