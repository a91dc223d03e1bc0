"""Dimensions: numbers, polynomials over symbols, and unknowns.

A symbol stands for every size at once, so N differs from 32 and from M. An unknown differs from nothing.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias, TypeVar, final

T = TypeVar("T")

MAX_RANK = 64  # NumPy's own limit.
MAX_SIZE = 2**63 - 1
# Past this many factors a polynomial is given up as unknown, so that repeated products stay cheap.
_MAX_FACTORS = 64


class Symbol(NamedTuple):
    name: str
    key: Hashable


@final
class Unknown:
    """A size that only the running program knows. Two are the same size only if they are one object."""

    def __repr__(self) -> str:
        return "Any"


@final
class Rest(NamedTuple):
    """Any number of axes: `*Ts`, or `...` when there is no symbol."""

    symbol: Symbol | None = None

    def __repr__(self) -> str:
        return f"*{self.symbol.name}" if self.symbol else "..."


Monomial: TypeAlias = tuple[Symbol, ...]


@final
class Polynomial:
    """A sum of products of symbols in normal form. Its constant term is last."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]]) -> None:
        self.terms = tuple(terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self.terms)

    def __repr__(self) -> str:
        return self.fold(str, lambda symbol: symbol.name, "Add[{}, {}]".format, "Mul[{}, {}]".format)

    def fold(
        self,
        number: Callable[[int], T],
        symbol: Callable[[Symbol], T],
        plus: Callable[[T, T], T],
        times: Callable[[T, T], T],
    ) -> T:
        """Rebuild the polynomial from other parts: text, types or sizes."""
        terms = []
        for monomial, coefficient in self.terms:
            factors = [] if monomial and coefficient == 1 else [number(coefficient)]
            terms.append(reduce(times, [*factors, *map(symbol, monomial)]))
        return reduce(plus, terms)


Dim: TypeAlias = int | Polynomial | Unknown
Shape: TypeAlias = tuple[Dim, ...]
Pattern: TypeAlias = tuple[Dim | Rest, ...]

UNKNOWN = Unknown()
ANY_SHAPE: Pattern = (Rest(),)


def variable(symbol: Symbol) -> Polynomial:
    return Polynomial([((symbol,), 1)])


def terms_of(dim: int | Polynomial) -> tuple[tuple[Monomial, int], ...]:
    return (((), dim),) if isinstance(dim, int) else dim.terms


def symbols_of(dim: Dim | Rest) -> list[Symbol]:
    if isinstance(dim, Polynomial):
        return list(dict.fromkeys(symbol for monomial, _ in dim.terms for symbol in monomial))
    return [dim.symbol] if isinstance(dim, Rest) and dim.symbol else []


def as_symbol(dim: Dim) -> Symbol | None:
    """The symbol that `dim` is, if it is nothing more."""
    symbols = symbols_of(dim)
    return symbols[0] if symbols and dim == variable(symbols[0]) else None


def _rank(symbol: Symbol) -> tuple[str, str]:
    return symbol.name, repr(symbol.key)


def _normal_form(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = {}
    for factors, coefficient in terms:
        monomial = tuple(sorted(factors, key=_rank))
        total[monomial] = total.get(monomial, 0) + coefficient
    kept = [term for term in total.items() if term[1]]
    if not any(monomial for monomial, _ in kept):
        return total.get((), 0)
    # No type spells a subtraction.
    if any(not 0 < term[1] <= MAX_SIZE for term in kept) or sum(len(term[0]) for term in kept) > _MAX_FACTORS:
        return UNKNOWN
    return Polynomial(sorted(kept, key=lambda term: (-len(term[0]), [*map(_rank, term[0])])))


def add(left: Dim, right: Dim) -> Dim:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return _normal_form(terms_of(left) + terms_of(right))


def subtract(left: Dim, right: Dim) -> Dim:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return _normal_form([*terms_of(left), *((monomial, -count) for monomial, count in terms_of(right))])


def multiply(left: Dim, right: Dim) -> Dim:
    if left == 0 or right == 0:
        return 0
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    return _normal_form((a + b, m * n) for a, m in terms_of(left) for b, n in terms_of(right))


def product(dims: Iterable[Dim]) -> Dim:
    one: Dim = 1
    return reduce(multiply, dims, one)


def divide(total: Dim, part: Dim) -> Dim | None:
    """The exact quotient. None if no sizes make it whole, unknown if only some do."""
    if isinstance(total, Unknown) or isinstance(part, Unknown):
        return UNKNOWN
    if part == 0:
        return None
    (leading, divisor), *_ = terms_of(part)
    quotient = []
    for monomial, coefficient in terms_of(total):
        remaining = list(monomial)
        for symbol in leading:
            if symbol in remaining:
                remaining.remove(symbol)
        if len(remaining) + len(leading) == len(monomial):
            quotient.append((tuple(remaining), coefficient))
    # Scaling by the divisor keeps the trial quotient whole.
    if multiply(_normal_form(quotient), part) != multiply(total, divisor):
        return UNKNOWN
    if all(coefficient % divisor == 0 for _, coefficient in quotient):
        return _normal_form((monomial, coefficient // divisor) for monomial, coefficient in quotient)
    return UNKNOWN if any(monomial for monomial, _ in quotient) else None


def substitute(dim: Dim, lookup: Callable[[Symbol], Dim]) -> Dim:
    return dim.fold(lambda number: number, lookup, add, multiply) if isinstance(dim, Polynomial) else dim


def differ(left: Dim, right: Dim) -> bool:
    """Whether both sizes are known, and are not the same."""
    return not isinstance(left, Unknown) and not isinstance(right, Unknown) and left != right


def better_known(left: Dim, right: Dim) -> Dim:
    """Of two sizes that must be equal, the one that says more."""
    return right if isinstance(left, Unknown) else left


def common(left: Pattern, right: Pattern) -> Pattern:
    """What is known of a shape that may be either one."""
    if left == right:
        return left
    if len(left) != len(right) or any(isinstance(dim, Rest) for dim in left + right):
        return ANY_SHAPE
    return tuple(a if a == b else UNKNOWN for a, b in zip(left, right, strict=True))


def show(shape: Iterable[object]) -> str:
    """A shape as users write it."""
    items = [str(dim) for dim in shape]
    return f"({items[0]},)" if len(items) == 1 and items != ["..."] else f"({', '.join(items)})"


def fixed(pattern: Pattern) -> Shape | None:
    """The same shape, if its rank is known."""
    shape = tuple(dim for dim in pattern if not isinstance(dim, Rest))
    return shape if len(shape) == len(pattern) else None


def at(pattern: Pattern, axis: int) -> Dim:
    """The size of an axis, if no run of unknown length comes before it."""
    reached = fixed(pattern[: axis + 1] if axis >= 0 else pattern[axis:][::-1])
    return reached[-1] if reached and -len(pattern) <= axis < len(pattern) else UNKNOWN
