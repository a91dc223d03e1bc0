import asyncio
import dataclasses
import functools
import inspect
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Generic, NamedTuple, Optional, TypeVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import typedtensor as tt
from typedtensor import Float, Int64, Tensor, zeros

N = TypeVar("N", bound=int)
M = TypeVar("M", bound=int)
D = TypeVar("D", bound=tt.DType)
Vector = Tensor[Float, (N,)]


@tt.checked
def loss(logits: Tensor[Float, (N, 10)], labels: Tensor[Int64, (N,)], *, result=()) -> Tensor[Float, ()]:
    """The loss."""
    return zeros(result)


class Named(NamedTuple, Generic[M]):
    first: Tensor[Float, (M,)]


@dataclasses.dataclass
class Record(Generic[M]):
    first: Tensor[Float, (M,)]


def test_messages():
    with pytest.raises(tt.ShapeError) as caught:
        loss(zeros((64, 10)), zeros((32,), Int64))
    assert str(caught.value) == (
        "loss(): argument 'labels' is Int64 (32,), expected Int64 (N,); N = 64 comes from axis 0 of 'logits'"
    )
    with pytest.raises(tt.DTypeError, match=r"'labels' is Float \(2,\), expected Int64 \(N,\)"):
        loss(labels=zeros((2,)), logits=zeros((2, 10)))
    with pytest.raises(tt.ShapeError, match=r"the result is Float \(1,\), expected Float \(\)"):
        loss(zeros((2, 10)), zeros((2,), Int64), result=(1,))
    with pytest.raises(TypeError, match=r"is numpy.ndarray.*tt\.asarray"):
        loss(np.zeros((2, 10), np.float32), zeros((2,), Int64))
    with pytest.raises(TypeError, match=r"loss\(\): missing a required argument: 'labels'"):
        loss(zeros((2, 10)))


def test_the_function_keeps_its_identity():
    assert (loss.__name__, loss.__doc__) == ("loss", "The loss.")
    assert list(inspect.signature(loss).parameters) == ["logits", "labels", "result"]
    assert pickle.loads(pickle.dumps(loss)) is loss


@pytest.mark.parametrize(
    ("annotation", "pack"),
    [
        (Vector, lambda x: x),
        (Vector | None, lambda x: x),
        (Optional[Vector], lambda x: x),  # noqa: UP045
        (float | Tensor[Float, (N, 1)] | Vector, lambda x: x),
        (Annotated[Vector, "note"], lambda x: x),
        (tuple[int, Vector], lambda x: (1, x)),
        (tuple[Vector, ...], lambda x: (x, x)),
        (tuple[int, *tuple[Vector, ...]], lambda x: (1, x, x)),
        (list[Vector], lambda x: [x]),
        (Sequence[tuple[Vector | None, str]] | None, lambda x: [(None, ""), (x, "")]),
        (dict[str, list[Vector]], lambda x: {"a": [x]}),
        (Named[N], Named),
        (Record[N], Record),
        (tt.Batch[Vector, None], lambda x: tt.Batch((x, None))),
        (N, len),
    ],
)
def test_dimensions_reach_into_arguments_and_results(annotation, pack):
    @tt.checked
    def function(first: Vector, second: annotation, size: int) -> annotation:
        return pack(zeros((size,)))

    function(zeros((2,)), pack(zeros((2,))), 2)
    for sizes in ((3, 2), (2, 3)):
        with pytest.raises(
            tt.ShapeError, match=r"N = 2 comes from axis 0 of 'first'|expected Float \(N, 1\)"
        ):
            function(zeros((2,)), pack(zeros(sizes[:1])), sizes[1])


def test_every_kind_of_parameter():
    two = zeros((2,))

    @tt.checked
    def function(a: Vector, /, b: Vector = two, *rest: Vector, c: Vector | None = None, **more: Vector): ...

    function(two, two, two, c=two, a=two)
    three = zeros((3,))
    for args, kwargs in [
        ((three,), {}),
        ((two, two, three), {}),
        ((two,), {"c": three}),
        ((two,), {"a": three}),
    ]:
        with pytest.raises(tt.ShapeError):
            function(*args, **kwargs)


def test_methods_and_postponed_annotations():
    Local = TypeVar("Local", bound=int)

    class Model:
        @tt.checked
        def plain(self, x: "Tensor[Float, (Local, Local)]") -> "Model":
            return self

        @classmethod
        @tt.checked
        def inner(cls, x: "Tensor[Float, (Local, Local)]") -> "list[int]":
            return [1]

        @tt.checked
        @staticmethod
        def list(x: "Tensor[Float, (Local, Local)]") -> "list[int]":
            return [1]

    for method in (Model().plain, Model.inner, Model.list):
        assert method(zeros((2, 2)))
        with pytest.raises(tt.ShapeError, match=r"Model\.\w+\(\).*Local = 2"):
            method(zeros((2, 3)))


def test_an_annotation_that_cannot_be_resolved_is_an_error_on_every_call():
    @tt.checked
    def function(x: "Tensor[Float, (Missing,)]"): ...  # noqa: F821

    for _ in range(2):
        with pytest.raises(NameError, match=r"function\(\): @checked cannot resolve.*Missing"):
            function(zeros((1,)))


def test_beneath_other_decorators():
    def forward(function):
        return functools.wraps(function)(lambda *args: function(*args))

    @tt.checked
    @forward
    def function(x: "Tensor[Float, (1,)]"): ...

    with pytest.raises(tt.ShapeError):
        function(zeros((2,)))


@pytest.mark.parametrize("options", [{}, {"frozen": True, "slots": True}, {"kw_only": True}])
def test_dataclasses(options):
    @dataclasses.dataclass(**options)
    class Base:
        x: "Vector"

    @tt.checked
    @dataclasses.dataclass(**options)
    class Child(Base):
        y: Vector = dataclasses.field(default_factory=lambda: zeros((2,)))

    child = Child(x=zeros((2,)))
    for attempt in (lambda: Child(x=zeros((3,))), lambda: dataclasses.replace(child, x=zeros((3,)))):
        with pytest.raises(tt.ShapeError, match=r"Child\(\): field 'y'.*N = 3 comes from axis 0 of 'x'"):
            attempt()


def test_a_field_does_not_hide_a_type():
    @tt.checked
    @dataclasses.dataclass(slots=True)
    class Tree:
        list: "list[Vector]"
        parent: "Tree | None" = None

    with pytest.raises(tt.ShapeError, match=r"field 'list\[1\]'"):
        Tree([zeros((1,)), zeros((2,))])


@pytest.mark.parametrize("target", [type("Plain", (), {}), property(lambda self: 1), 3])
def test_what_cannot_be_guarded_is_refused(target):
    with pytest.raises(TypeError, match="@checked"):
        tt.checked(target)


def test_coroutines():
    @tt.checked
    async def function(x: Vector, size: int) -> Vector:
        return zeros((size,))

    assert inspect.iscoroutinefunction(function)
    assert asyncio.run(function(zeros((2,)), 2)).shape == (2,)
    with pytest.raises(tt.ShapeError, match="the result"):
        asyncio.run(function(zeros((2,)), 3))


def test_generators():
    closed = []

    @tt.checked
    def function(x: Vector) -> Iterator[Tensor[Float, (M, N)]]:
        try:
            shape = yield zeros((4, 2))
            while True:
                shape = yield zeros(shape)
        finally:
            closed.append(True)

    values = function(zeros((2,)))
    assert [next(values).shape, values.send((1, 2)).shape] == [(4, 2), (1, 2)]
    values.close()
    assert closed
    with pytest.raises(tt.ShapeError, match="the yielded value"):
        next(function(zeros((3,))))


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs type parameter syntax")
def test_type_parameter_syntax():
    names = {"tt": tt, "Tensor": Tensor, "Float": Float}
    exec(
        "type Row[K: int] = Tensor[Float, (K,)]\n"
        "class Layer[A: int]:\n"
        "    @tt.checked\n"
        "    def f[B: int](self, x: 'Tensor[Float, (A, B)]', y: Row[B]): ...\n",
        names,
    )
    names["Layer"]().f(zeros((1, 2)), zeros((2,)))
    with pytest.raises(tt.ShapeError, match="B = 2"):
        names["Layer"]().f(zeros((1, 2)), zeros((3,)))


def test_threads_do_not_share_bindings():
    inside = threading.Barrier(4)
    results = []

    @tt.checked
    def function(x: Vector) -> Vector:
        inside.wait(10)
        return x

    threads = [
        threading.Thread(target=lambda n=n: results.append(len(function(zeros((n,)))))) for n in range(4)
    ]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert sorted(results) == [0, 1, 2, 3]


patterns = st.lists(st.sampled_from([1, 2, N, M, Any]), max_size=3).flatmap(
    lambda dims: st.sampled_from(
        [tuple(dims), *((*dims[:at], ..., *dims[at:]) for at in range(len(dims) + 1))]
    )
)
tensors = st.builds(zeros, st.lists(st.integers(1, 2), max_size=3), st.sampled_from([Float, Float, Int64]))


@given(st.lists(st.tuples(st.sampled_from([Float, D, Any]), patterns, tensors), min_size=2, max_size=2))
def test_the_quick_path_accepts_what_the_general_one_does(pairs):
    first, second = (Tensor[dtype, shape] for dtype, shape, _ in pairs)
    x, y = (tensor for *_, tensor in pairs)

    @tt.checked
    def quick(a: first, b: second): ...

    @tt.checked
    def general(a: list[first], b: list[second]): ...

    def outcome(function, *args):
        try:
            return function(*args)
        except (tt.ShapeError, tt.DTypeError) as error:
            return type(error)

    assert outcome(quick, x, y) == outcome(general, [x], [y])


def test_many_dimensions():
    shape = tuple(TypeVar(f"N{axis}", bound=int) for axis in range(40))

    @tt.checked
    def function(a: Tensor[Float, shape], b: Tensor[Float, shape]): ...

    function(zeros((1,) * 40), zeros((1,) * 40))
    with pytest.raises(tt.ShapeError, match="N39 = 1"):
        function(zeros((1,) * 40), zeros((1,) * 39 + (2,)))


def test_the_switch_leaves_operations_checked():
    assert tt.set_guards(False) is True
    try:
        assert loss(zeros((1,)), None).shape == ()
        assert Tensor[Float, (2,)].check(zeros((3,))).shape == (3,)
        assert not Tensor[Float, (2,)].matches(zeros((3,)))
        with pytest.raises(tt.ShapeError):
            zeros((2,)) + zeros((3,))
    finally:
        tt.set_guards(True)
    with pytest.raises(tt.ShapeError):
        loss(zeros((1,)), None)


def test_the_switch_in_the_environment():
    program = "import typedtensor as tt; print(tt.Tensor[tt.Float, (2,)].check(tt.zeros(3)).shape)"
    environment = {**os.environ, "TYPEDTENSOR_GUARDS": "0"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "(3,)\n"
