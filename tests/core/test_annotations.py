import pickle
import typing
from typing import Any, Literal, NewType, TypeVar, TypeVarTuple

import numpy as np
import pytest

import typedtensor as tt
from typedtensor import Add, Float, Mul, Tensor

N = TypeVar("N", bound=int)
M = TypeVar("M", bound=int)
D = TypeVar("D", bound=tt.DType)
S = TypeVar("S", bound=tuple[Any, ...])
Ts = TypeVarTuple("Ts")
Time = NewType("Time", int)


@pytest.mark.parametrize(
    ("short", "portable"),
    [
        ((N, 784), tuple[N, Literal[784]]),
        ((), tuple[()]),
        ((N, ...), tuple[N, *tuple[Any, ...]]),
        ((Time, *Ts), tuple[Time, *Ts]),
        ((Any,), tuple[int]),
        (..., tuple[int, ...]),
        ((Mul[Add[N, 1], M],), tuple[Add[M, Mul[M, N]]]),
        ((Mul[28, 28], Add[N, N]), tuple[Literal[784], Mul[Literal[2], N]]),
    ],
)
def test_the_spellings_are_equal(short, portable):
    assert Tensor[Float, short] == Tensor[Float, portable] != Tensor[tt.Half, short]
    assert hash(Tensor[Float, short]) == hash(Tensor[Float, portable])
    assert pickle.loads(pickle.dumps(Tensor[Float, short])) == Tensor[Float, short]


def test_substitution():
    assert Tensor[D, (Mul[N, M], N)][Float, Literal[2], 3] == Tensor[Float, (6, 2)]
    assert Tensor[Float, (N, *Ts)][1, 2, 3] == Tensor[Float, (1, 2, 3)]
    assert Tensor[Float, S][tuple[Literal[2]]] == Tensor[Float, (2,)]
    assert list[Tensor[Float, (N,)]][Literal[3]] == list[Tensor[Float, (3,)]]


def test_unions():
    assert typing.get_args(None | Tensor[Float, ()]) == (type(None), Tensor[Float, ()])


def test_repr():
    assert repr(Tensor[Float, (N, Mul[M, 2], Any, ...)]) == "Tensor[Float, (N, Mul[2, M], Any, ...)]"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Float, 784), r"trailing comma: \(784,\)"),
        ((Float, N), r"trailing comma: \(N,\)"),
        ((Float, [1, 2]), "not a shape"),
        ((Float, (True, 2)), "True is not a dimension"),
        ((Float, (1, 2.0)), "2.0 is not a dimension"),
        ((Float, (-1,)), "-1 is not a dimension"),
        ((Float, ("batch",)), "'batch' is not a dimension"),
        ((Float, (..., *Ts)), "only one"),
        ((np.float32, (1,)), "float32 is not a dtype"),
        ((Float, 1, 2), "a dtype and a shape"),
    ],
)
def test_misspellings(arguments, message):
    Tensor[Float, (1, 2)]
    with pytest.raises(TypeError, match=message):
        Tensor[arguments]


def test_check():
    array = np.zeros((2, 2), np.float32)
    assert Tensor[Float, (N, N)].check(array).numpy() is array
    with pytest.raises(tt.ShapeError, match=r"the tensor is Float \(2, 2\), expected Float \(N, 3\)"):
        Tensor[Float, (N, 3)].check(array)
    with pytest.raises(tt.DTypeError, match="expected UInt8 or UInt16 or Int8"):
        Tensor[tt.Integer, ...].check(array)


@pytest.mark.parametrize(
    ("shape", "accepted", "refused"),
    [
        ((N, N), (0, 0), (2, 3)),
        ((..., 3), (3,), (3, 1)),
        ((N, ..., N), (2, 5, 2), (2,)),
        ((Mul[N, M], N, M), (6, 2, 3), (5, 2, 3)),
        ((Mul[N, M], N), (6, 2), (5, 2)),
        ((Mul[N, M], N), (0, 0), (5, 0)),
        ((Add[N, 2],), (2,), (1,)),
        ((Mul[N, N], N), (9, 3), (8, 3)),
    ],
)
def test_matches(shape, accepted, refused):
    assert Tensor[Float, shape].matches(tt.zeros(accepted))
    assert not Tensor[Float, shape].matches(tt.zeros(refused))
    assert not Tensor[Float, shape].matches(np.zeros(accepted, np.float32))
