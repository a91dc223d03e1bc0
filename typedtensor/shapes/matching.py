"""Matching tensors against annotations, with dimensions bound at first sight."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

from typedtensor.shapes import dims, dtypes
from typedtensor.shapes.dims import UNKNOWN, Dim, Pattern, Polynomial, Rest, Symbol, Unknown, differ, show
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.errors import DTypeError, ShapeError


class Form(NamedTuple):
    """A dtype and a shape: what a tensor has, or what an annotation asks for."""

    dtype: Kind
    shape: Pattern

    def __str__(self) -> str:
        return f"{dtypes.show(self.dtype)} {show(self.shape)}"


class Source(NamedTuple):
    """Where a value came from, as a message's subject and as the origin of a binding."""

    subject: str
    origin: str

    @classmethod
    def named(cls, role: str, name: str) -> "Source":
        return cls(f"{role} '{name}'", f"'{name}'")

    def part(self, suffix: str) -> "Source":
        return Source(*(f"{text[:-1]}{suffix}'" if text.endswith("'") else text + suffix for text in self))


class _Claim(NamedTuple):
    source: Source
    expected: Form
    actual: Form


def rest_at(shape: Pattern) -> int | None:
    return next((axis for axis, dim in enumerate(shape) if isinstance(dim, Rest)), None)


class Bindings:
    """What the symbols of one call stand for. A symbol that is not `free` stands for itself."""

    def __init__(self, caller: str, free: Callable[[Symbol], bool] = lambda _: True) -> None:
        self.caller = caller
        self.free = free
        self.sizes: dict[Symbol, Dim] = {}
        self.runs: dict[Symbol, Pattern] = {}
        self.dtypes: dict[Symbol, Kind] = {}
        self._origins: dict[Symbol, str] = {}
        self._waiting: list[tuple[_Claim, Polynomial, Dim, str]] = []

    def copy(self) -> "Bindings":
        twin = Bindings(self.caller, self.free)
        twin.adopt(self)
        return twin

    def adopt(self, other: "Bindings") -> None:
        self.sizes, self.runs, self.dtypes = dict(other.sizes), dict(other.runs), dict(other.dtypes)
        self._origins, self._waiting = dict(other._origins), list(other._waiting)

    def size(self, symbol: Symbol) -> Dim:
        return self.sizes.get(symbol, UNKNOWN) if self.free(symbol) else dims.variable(symbol)

    def match(self, source: Source, expected: Form, actual: Form) -> None:
        claim = _Claim(source, expected, actual)
        self._match_dtype(claim)
        wanted, given = expected.shape, actual.shape
        pairs, run = self._align(wanted, given) or self._fail(claim)
        for dim, size, axis in pairs:
            self._match_dim(claim, dim, size, f"axis {axis} of {source.origin}")
        at = rest_at(wanted)
        for symbol in dims.symbols_of(wanted[at]) if at is not None else ():
            self._match_run(claim, symbol, run)
        self._settle()

    def match_size(self, source: Source, symbol: Symbol, size: Dim) -> None:
        """Bind a dimension that an int argument gives."""
        if differ(self.size(symbol), size):
            raise ShapeError(
                f"{self.caller}: {source.subject} is {size}, expected {symbol.name}{self._reason([symbol])}"
            )
        self._bind(symbol, size, source.origin)
        self._settle()

    @staticmethod
    def _align(wanted: Pattern, given: Pattern) -> tuple[list[tuple[Dim, Dim, int]], Pattern] | None:
        """Pair the axes that correspond, and say which are left for a `Rest`. None if the ranks clash."""
        at, open_at = rest_at(wanted), rest_at(given)
        if open_at is None:
            if len(given) != len(wanted) if at is None else len(given) < len(wanted) - 1:
                return None
        elif at is None and len(given) - 1 > len(wanted):
            return None
        ends = [
            (len(shape),) * 2 if cut is None else (cut, len(shape) - cut - 1)
            for shape, cut in ((wanted, at), (given, open_at))
        ]
        front, back = map(min, *ends)
        axes = [*range(front), *(range(-back, 0) if at is not None or open_at is not None else ())]
        pairs = [(wanted[axis], given[axis], axis % len(given) if open_at is None else axis) for axis in axes]
        whole = (front, back) == ends[0]
        return (
            [
                (dim, size, axis)
                for dim, size, axis in pairs
                if not isinstance(dim, Rest) and not isinstance(size, Rest)
            ],
            given[front : len(given) - back] if whole else dims.ANY_SHAPE,
        )

    def _match_dtype(self, claim: _Claim) -> None:
        wanted, given = claim.expected.dtype, claim.actual.dtype
        symbols = []
        if isinstance(wanted, Symbol) and self.free(wanted):
            symbols = [wanted]
            if self.dtypes.get(wanted) is None:
                self.dtypes[wanted], self._origins[wanted] = given, claim.source.origin
            wanted = self.dtypes[wanted]
        if wanted is not None and given is not None and wanted != given:
            raise DTypeError(self._message(claim, symbols))

    def _bind(self, symbol: Symbol, size: Dim, origin: str) -> None:
        if isinstance(self.size(symbol), Unknown):
            self.sizes[symbol], self._origins[symbol] = size, origin

    def _match_dim(self, claim: _Claim, dim: Dim, size: Dim, origin: str) -> None:
        if differ(dims.substitute(dim, self.size), size):
            self._fail(claim, dims.symbols_of(dim))
        if symbol := dims.as_symbol(dim):
            self._bind(symbol, size, origin)
        elif isinstance(dim, Polynomial):
            self._waiting.append((claim, dim, size, origin))

    def _match_run(self, claim: _Claim, symbol: Symbol, run: Pattern) -> None:
        bound = self.runs.get(symbol, dims.ANY_SHAPE) if self.free(symbol) else (Rest(symbol),)
        if Rest() not in bound and Rest() not in run:
            clash = any(
                a != b if isinstance(a, Rest) or isinstance(b, Rest) else differ(a, b)
                for a, b in zip(bound, run, strict=False)
            )
            if clash or len(bound) != len(run):
                self._fail(claim, [symbol])
        elif Rest() in bound and self.free(symbol):
            self.runs[symbol], self._origins[symbol] = run, claim.source.origin

    def _settle(self) -> None:
        """Check each sum or product whose symbols are now bound, and solve those that lack just one."""
        while ready := next((entry for entry in self._waiting if self._solve(*entry)), None):
            self._waiting.remove(ready)

    def _solve(self, claim: _Claim, dim: Polynomial, size: Dim, origin: str) -> bool:
        symbols = dims.symbols_of(dim)
        missing = [symbol for symbol in symbols if isinstance(self.size(symbol), Unknown)]
        if not missing:
            if differ(dims.substitute(dim, self.size), size):
                self._fail(claim, symbols)
            return True
        if len(missing) > 1 or any(monomial.count(missing[0]) > 1 for monomial, _ in dim.terms):
            return False

        def at(value: int) -> Dim:
            return dims.substitute(dim, lambda symbol: value if symbol in missing else self.size(symbol))

        slope = dims.subtract(at(1), at(0))
        if slope == 0:
            if differ(at(0), size):
                self._fail(claim, symbols)
            return True
        value = dims.divide(dims.subtract(size, at(0)), slope)
        if value is None or (isinstance(value, int) and value < 0):
            self._fail(claim, symbols)
        self._bind(missing[0], value, origin)
        return not isinstance(value, Unknown)

    def _reason(self, symbols: list[Symbol]) -> str:
        reasons = []
        for symbol in symbols:
            if symbol in self.dtypes:
                value = dtypes.show(self.dtypes[symbol])
            elif symbol in self.runs:
                value = show(self.runs[symbol])
            elif not isinstance(self.sizes.get(symbol, UNKNOWN), Unknown):
                value = str(self.sizes[symbol])
            else:
                continue
            reasons.append(f"; {symbol.name} = {value} comes from {self._origins[symbol]}")
        return "".join(reasons)

    def _message(self, claim: _Claim, symbols: list[Symbol]) -> str:
        source, expected, actual = claim
        return f"{self.caller}: {source.subject} is {actual}, expected {expected}{self._reason(symbols)}"

    def _fail(self, claim: _Claim, symbols: list[Symbol] | None = None) -> NoReturn:
        raise ShapeError(self._message(claim, symbols or []))
