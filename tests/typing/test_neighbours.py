"""The plugin beside other code: other Tensor classes, other plugins, other syntax, and the example."""

import re
import runpy

from tests.typing.project import ROOT, Project, disagreements, expectations

OTHER = """
class Tensor:
    def __class_getitem__(cls, item: object) -> int: ...
    def __getitem__(self, index: tuple[int, tuple[int, int]]) -> "Tensor": return self
    def reshape(self, *sizes: int) -> "Tensor": return self
"""
UNTOUCHED = """
import dataclasses, functools
import typedtensor
from other import Tensor
@dataclasses.dataclass
class Point:
    x: int
def f(a: Tensor[int, (1, 2)], b: Tensor, point: Point) -> None:
    reveal_type(b[0, (1, 2)].reshape(-1, -1))
    reveal_type([b, point])
    mixed = [len("a"), float("1"), int("2")]
    reveal_type(mixed)
    dataclasses.replace(point, x="a")
    functools.partial(f, b)(point)
Alias = Tensor[int, (1, 2)]
"""
MODERN = """
from __future__ import annotations
from typing import assert_type
from typedtensor import *
type Rows[N: int] = Tensor[Float, (N, 784)]
def joined[N: int, M: int](x: Rows[N], y: Rows[M]) -> Tensor[Float, (Add[N, M], 784)]:
    return concat([x, y])
class Linear[I: int, O: int]:
    def __init__(self, inputs: I, outputs: O) -> None:
        self.weight = zeros((inputs, outputs))
    def __call__[*Ts](self, x: Tensor[Float, (*Ts, I)]) -> Tensor[Float, (*Ts, O)]:
        return x @ self.weight
assert_type(Linear(784, 3)(joined(zeros((1, 784)), zeros((2, 784)))), Tensor[Float, (3, 3)])
Linear(10, 3)(zeros((1, 784)))  # E: expected Float (*Ts, 10)
"""
CYCLE = {
    "cycle_a": """
from typing import Final, assert_type
import cycle_b
from cycle_b import T, WIDTH
from typedtensor import Float
A = T[Float, (WIDTH, 2)]
HEIGHT: Final = 7
def f(x: A, y: "cycle_b.B") -> None:
    x @ y  # E: matmul (5, 2) @ (8,)
""",
    "cycle_b": """
from typing import Final
from typedtensor import Add, Float, Tensor as T
import cycle_a
__all__ = ["B", "T", "WIDTH"]
WIDTH: Final = 5
B = T[Float, (Add[cycle_a.HEIGHT, 1],)]
""",
}


def test_other_code_is_checked_as_without_the_plugin(project):
    files = project.write(other=OTHER, untouched=UNTOUCHED)
    with_plugin = project.check(*files)
    settings = (project.folder / "mypy.ini").read_text().replace("plugins = typedtensor.mypy", "")
    (project.folder / "plain.ini").write_text(settings)
    assert with_plugin == project.check("--config-file", "plain.ini", "--cache-dir", "plain", *files)
    assert len(with_plugin) > 5


def test_type_parameter_syntax(tmp_path):
    project = Project(tmp_path)
    messages = project.check("--python-version", "3.12", *project.write(modern=MODERN))
    assert disagreements(messages, expectations({"modern": MODERN})) == []


def test_import_cycle(project):
    assert disagreements(project.check(*project.write(**CYCLE)), expectations(CYCLE)) == []


def test_the_example_checks_and_learns(project):
    example = ROOT / "examples" / "mlp.py"
    source = example.read_text()
    assert project.check(*project.write(mlp=source)) == []
    (mistake,) = project.check(*project.write(mlp=source.replace("x.T @ gradient", "x @ gradient")))
    assert mistake.text == "matmul (N, In) @ (N, Out): inner dimensions differ"
    assert runpy.run_path(example)["main"](epochs=3) > 0.7


def test_the_manual_quotes_the_real_messages(project):
    page = (ROOT / "docs" / "types.md").read_text()
    source = "".join(re.findall(r"^```(?:python|py)\n(.*?)^```", page, re.M | re.S))
    quoted = re.findall(r"^ *# error: (.*)", source, re.M)
    assert [message.text for message in project.check(*project.write(manual=source))] == quoted
    assert len(quoted) > 5
