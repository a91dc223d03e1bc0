"""On random programs, mypy's answers are those of the run time, where NumPy computes."""

import math
import os
import re
from collections import defaultdict

import pytest

import typedtensor as tt
from tests.typing.programs import Writer

pytest.importorskip("ml_dtypes")

SEEDS = range(int(os.environ.get("TYPEDTENSOR_PROGRAMS", "40")))
HEADER = """from typing import Any, TypeVar
import typedtensor as tt
N = TypeVar("N", bound=int)
M = TypeVar("M", bound=int)
"""
SYMBOLS = {"N": 13, "M": 17}


def outcomes(project, name, programs, parameters=""):
    """Each line that was run, with the errors and the type that mypy gives it."""
    text, numbered = HEADER, {}
    for number, lines in enumerate(programs):
        text += f"def program_{number}({parameters}) -> None:\n"
        for line in lines:
            text += f"    {line.source}; reveal_type({line.source.split()[0]})\n"
            numbered[text.count("\n")] = line
    errors, types = defaultdict(list), {}
    for message in project.check(*project.write(**{name: text})):
        if message.code:
            errors[message.line].append(message)
        elif message.text.startswith("Revealed"):
            types[message.line] = message.text
    return [(line, errors[number], types[number]) for number, line in numbered.items()]


def revealed(text):
    """The dtype's name and the sizes in a revealed type, with None for what is unknown."""
    text = re.sub(r"(\w+\.)+(?=\w)|`-?\d+", "", text.split('"')[1])
    if text == "Any":
        return None, None
    dtype, shape = re.fullmatch(r"Tensor\[(\w+), (.*)\]", text).groups()
    if "..." in shape or shape == "Any":
        return dtype, None
    shape = re.sub(r"(\w+)\[([^][]*)\]", r"\1(\2)", shape.replace("tuple[()]", "tuple()")).replace("[", "(")
    names = {"tuple": lambda *sizes: sizes, "Literal": int, "Any": None, **SYMBOLS}
    names |= {"Add": lambda *sizes: sum(sizes), "Mul": lambda *sizes: math.prod(sizes)}
    return dtype, eval(shape.replace("]", ")"), names)


def test_known_sizes(project):
    checked = outcomes(project, "known", [Writer(seed).lines(60) for seed in SEEDS])
    wrong = []
    for line, errors, text in checked:
        if isinstance(line.result, Exception):
            agrees = bool(errors)
        else:
            agrees = not errors and revealed(text) == (line.result.dtype.__name__, line.result.shape)
        if not agrees:
            wrong.append((line.source, repr(line.result)[-90:], errors, text))
    assert wrong == []

    tensors = [line.result for line, _, _ in checked if isinstance(line.result, tt.Tensor)]
    assert 0.4 < len(tensors) / len(checked) < 0.8
    assert sum(tensor.size == 0 for tensor in tensors) > len(tensors) / 20


def test_symbolic_and_unknown_sizes(project):
    """With symbols, mypy may know less, but what it says is true."""
    n, m = SYMBOLS.values()
    shapes = {
        "(N, 3)": (n, 3),
        "(M, N, 2)": (m, n, 2),
        "(Any, M)": (3, m),
        "(N, ...)": (n, 1, 3),
        "Any": (2, 3),
    }
    inputs = {f"x{number}": tt.ones(shape) for number, shape in enumerate(shapes.values())}
    parameters = ", ".join(
        f"{name}: tt.Tensor[tt.Float, {shape}]" for name, shape in zip(inputs, shapes, strict=True)
    )
    programs = [Writer(seed, inputs).lines(16) for seed in range(3 * len(SEEDS))]
    wrong, symbolic = [], 0
    for line, errors, text in outcomes(project, "symbolic", programs, parameters):
        if isinstance(line.result, tt.Tensor):
            dtype, shape = revealed(text)
            actual = line.result.shape
            fits = shape is None or (
                len(shape) == len(actual) and all(a in (None, b) for a, b in zip(shape, actual, strict=True))
            )
            if errors or dtype not in (None, "Any", line.result.dtype.__name__) or not fits:
                wrong.append((line.source, actual, errors, text))
            symbolic += bool(re.search(r"\b[NM]\b", text))
    assert wrong == []
    assert symbolic > len(programs)
