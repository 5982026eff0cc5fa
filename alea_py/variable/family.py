"""The base of the built-in distributions."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import attrs

from alea_py.errors import UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import Atom
from alea_py.graph.nodes import Const, Source
from alea_py.laws.parametric import Parametric, ParametricFamily
from alea_py.laws.rules import Rule
from alea_py.variable.handle import Handle, operand
from alea_py.variable.handle import Parameter as Parameter
from alea_py.variable.parameters import checked_parameter, family_source
from alea_py.variable.random_var import RandomVar, as_variable
from alea_py.variable.spellings import unnamed_call, wrong_call

T_co = TypeVar("T_co", covariant=True)
C = TypeVar("C", bound=type["Family[Any]"])
_NUMBERS = frozenset({int, float})


def parameter(rule: Rule, *, kw_only: bool = False, default: object = attrs.NOTHING) -> Any:
    """The one declaration of a parameter. Of those whose default is None, one must be given."""
    return attrs.field(default=default, kw_only=kw_only, metadata={"rule": rule})


@dataclass_transform(
    eq_default=False, frozen_default=True, field_specifiers=(attrs.field, parameter)
)
def family(law: type[Parametric] | None = None) -> Callable[[C], C]:
    """Make a class's fields its arguments, and the parameters of its law if it has one."""

    def decorate(cls: C) -> C:
        cls = attrs.frozen(cls, eq=False, repr=False, slots=False)
        fields: tuple[attrs.Attribute[object], ...] = vars(cls)["__attrs_attrs__"]
        required = [field for field in fields if field.default is attrs.NOTHING]
        positional = [field for field in fields if not field.kw_only]
        cls._signature = len(required), len(positional), frozenset(field.name for field in fields)
        if law:
            law.family = cls._family = ParametricFamily(
                law,
                {field.name: field.metadata["rule"] for field in fields},
                keywords=[field.name for field in fields if field.kw_only],
                alternatives=[field.name for field in fields if field.default is None],
                defaults={f.name: str(f.default) for f in fields if type(f.default) is int},
            )
        return cls

    return decorate


class Family(RandomVar[T_co]):
    """A family names its law to `@family`, or writes `_build`."""

    _family: ClassVar[ParametricFamily | None] = None
    # The fewest arguments, the most that have no names, and all the names.
    _signature: ClassVar[tuple[int, int, frozenset[str]]] = 0, 0, frozenset()

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        least, most, known = cls._signature
        if least <= len(args) + len(kwargs) and len(args) <= most and known.issuperset(kwargs):
            return object.__new__(cls)
        family = cls._family
        if family and family.keywords and len(args) > len(family.rules) - len(family.keywords):
            raise unnamed_call(family, args)
        if "_signature" in vars(cls):  # a subclass of the user's may take other arguments
            raise wrong_call(cls, args, kwargs)
        return object.__new__(cls)

    def __attrs_post_init__(self) -> None:
        state = self.__dict__
        state["_node"], state["_evidence"] = self._build()

    def _build(self) -> Operand:
        family = self._family
        assert family is not None, "a family has a law or writes _build"
        given = self.__dict__
        if family.alternatives:
            given = _with_one_alternative(family, given)
        numbers = []
        for name, rule in family.rules.items():
            if type(given[name]) not in _NUMBERS:
                return family_source(family, family.rules, given)
            numbers.append(rule.checked(given[name], family.name, name))
        law = family.of_checked(numbers, numbers)  # the usual case, in a third of the time
        return Operand(Source((), law) if law.certain is None else Const(law.certain))

    def _state(self) -> dict[str, object]:
        # A parameter is saved as its node, so that a long chain of families does not recurse.
        return {k: operand(v) if isinstance(v, Handle) else v for k, v in super()._state().items()}


def _with_one_alternative(family: ParametricFamily, given: dict[str, object]) -> dict[str, object]:
    left_out = [name for name in family.alternatives if given[name] is None]
    if len(left_out) != len(family.alternatives) - 1:
        names = " and ".join(f"{name}=" for name in family.alternatives)
        example = family.code(
            ["1" if name in family.alternatives[1:] else "2" for name in family.rules]
        )
        raise UsageError(f"{family.name} takes exactly one of {names}, as in {example}")
    return given | dict.fromkeys(left_out, 1)


def computable(value: Parameter, rule: Rule, owner: str, name: str) -> Any:
    """A float or a variable, from which NumPy's functions can work out a parameter."""
    node, evidence = checked_parameter(value, rule, owner, name)
    if isinstance(node, Const) and isinstance(node.form, Atom) and not evidence:
        return float(node.value)
    return as_variable(Operand(node, evidence))
