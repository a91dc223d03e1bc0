"""Random straight-line tensor programs. Each line is run as it is written, so its outcome is known."""

import random
import warnings
from typing import NamedTuple

import typedtensor as tt

DTYPES = ["Float"] * 8 + ["Int64"] * 3 + ["Bool", "UInt8", "Double", "Half", "BFloat16"]
SIZES = [0, 1, 1, 2, 2, 3, 3, 3, 4, 6]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "@", "@", "<", "==", "&"]
REDUCTIONS = ["sum", "mean", "std", "max", "min", "argmax", "argmin", "any"]


class Line(NamedTuple):
    source: str
    result: object  # A tensor, or the error that the line raised.
    depends_on_values: bool


class Writer:
    def __init__(self, seed, inputs=None):
        self.random = random.Random(seed)
        self.scope = {"tt": tt, **(inputs or {})}
        self.names = list(inputs or {})
        self.count = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def several(self, make, low, high):
        return [make() for _ in range(self.random.randint(low, high))]

    def shape(self):
        return tuple(self.several(lambda: self.pick(*SIZES), 0, 3))

    def tensor(self):
        return self.pick(*self.names[-8:])

    def axis(self):
        return self.pick(0, 0, 0, 1, 1, -1, -1, -2, 2, 3)

    def operand(self):
        return self.pick(self.tensor(), self.tensor(), self.tensor(), "2", "0.5", "True", "300")

    def size(self, x):
        return self.pick(-1, -1, *SIZES, -2, *(f"{x}.shape[{axis}]" for axis in range(self.scope[x].ndim)))

    def literal(self, shape):
        if not shape:
            return self.pick("1", "2", "0.5", "True")
        count = shape[0] + (self.random.random() < 0.05)
        return f"[{', '.join(self.literal(shape[1:]) for _ in range(count))}]"

    def index(self):
        def bound():
            return self.pick("", "", "", 0, 1, 2, -1, -3, 9)

        def item():
            return self.pick(
                *[f"{bound()}:{bound()}:{self.pick('', '', '', 1, 2, -1, -2)}"] * 3,
                *(":", "None", "...", 0, 1, -1, 3, "[0, 0]", "[1]"),
                f"tt.zeros({self.pick((2,), (1,), (3, 1), ())}, tt.Int64)",
            )

        return ", ".join(map(str, self.several(item, 1, 3)))

    def new(self):
        return self.pick(
            *[f"tt.{self.pick('zeros', 'ones')}({self.shape()}, tt.{self.pick(*DTYPES)})"] * 4,
            f"tt.randn({self.shape()}, seed=0)",
            f"tt.tensor({self.literal(self.shape())})",
            f"tt.full({self.shape()}, {self.pick(1, 0.5, True)})",
            f"tt.arange({self.pick(0, 1, 4)}, {self.pick(0, 3, 6)}, {self.pick(1, 2, -1)})",
        )

    def expression(self):
        x = self.tensor()
        axes = self.pick(None, self.axis(), self.axis())
        order = self.random.sample(range(-1, self.scope[x].ndim - 1), self.scope[x].ndim)
        joined = ", ".join(self.several(lambda: self.pick(x, x, self.tensor()), 1, 3))
        return self.pick(
            self.new(),
            self.new(),
            f"{x} {self.pick(*OPERATORS)} {self.tensor()}",
            f"{x} {self.pick(*OPERATORS)} {self.operand()}",
            f"{self.pick('2', '0.5')} {self.pick('+', '-', '*', '/', '<')} {x}",
            f"{x} @ {self.tensor()}.T",
            f"{self.pick('-', '~')}{x}",
            f"tt.{self.pick('exp', 'sqrt', 'zeros_like')}({x})",
            f"tt.maximum({self.operand()}, {self.operand()})",
            f"tt.where({x} > 0, {self.operand()}, {self.operand()})",
            f"tt.one_hot(tt.zeros_like({x}), {self.pick(0, 1, 3)})",
            f"{x}.to(tt.{self.pick(*DTYPES)})",
            f"{x}.reshape(({''.join(f'{size}, ' for size in self.several(lambda: self.size(x), 0, 3))}))",
            f"{x}.reshape({self.size(x)}, -1)",
            f"{x}.flatten({self.pick('', self.axis(), f'{self.axis()}, {self.axis()}')})",
            f"{x}.permute({self.pick(tuple(order), tuple(order), (self.axis(), self.axis()))})",
            f"{x}.transpose({self.axis()}, {self.axis()})",
            f"{x}.{self.pick('squeeze', 'unsqueeze')}({self.axis()})",
            f"{x}.{self.pick(*REDUCTIONS)}({axes}, keepdims={self.pick(True, False)})",
            f"{x}.{self.pick('sum', 'max')}(axis=({self.axis()}, {self.axis()}))",
            f"{x}[{self.index()}]",
            f"{x}[{self.index()}]",
            f"tt.{self.pick('concat', 'stack')}([{joined}], axis={self.axis()})",
        )

    def line(self):
        self.count += 1
        name = f"v{self.count}"
        source = f"{name} = {self.expression() if self.names else self.new()}"
        if self.names and self.random.random() < 0.1:
            target = self.pick(f"[{self.index()}] =", f" {self.pick('+', '-', '/')}=")
            source = f"{name} = {self.tensor()}.copy(); {name}{target} {self.operand()}"
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(source, self.scope)
        except (tt.ShapeError, tt.DTypeError) as error:
            # mypy cannot know that the zeros in an index array are past the end of an empty axis.
            return Line(source, error, "tt.Int64)" in source and "0 is out of range for axis" in str(error))
        except ValueError as error:
            if "negative integer powers" not in str(error):
                raise
            return Line(source, error, True)
        if self.scope[name].size < 5000:
            self.names.append(name)
        return Line(source, self.scope[name], False)

    def lines(self, count):
        return [line for line in (self.line() for _ in range(count)) if not line.depends_on_values]
