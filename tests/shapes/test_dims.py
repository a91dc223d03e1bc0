"""Polynomials against the integers that they stand for."""

from hypothesis import given
from hypothesis import strategies as st

from typedtensor.shapes import dims
from typedtensor.shapes.dims import UNKNOWN, Symbol

VALUES = {Symbol(name, name): value for name, value in {"A": 1009, "B": 1_000_003, "C": 10**9 + 7}.items()}
A, B, C = map(dims.variable, VALUES)

# A dimension, with its value by ordinary arithmetic.
sizes = st.recursive(
    st.sampled_from([*((n, n) for n in range(4)), *zip((A, B, C), VALUES.values(), strict=True)]),
    lambda inner: (
        st.builds(lambda x, y: (dims.add(x[0], y[0]), x[1] + y[1]), inner, inner)
        | st.builds(lambda x, y: (dims.multiply(x[0], y[0]), x[1] * y[1]), inner, inner)
    ),
    max_leaves=4,
)


@given(sizes)
def test_the_normal_form_keeps_the_value(size):
    assert dims.substitute(size[0], VALUES.get) == size[1]


@given(sizes, sizes, sizes)
def test_equal_expressions_have_one_form(x, y, z):
    x, y, z = x[0], y[0], z[0]
    assert dims.multiply(x, dims.add(y, z)) == dims.add(dims.multiply(z, x), dims.multiply(x, y))


@given(sizes, sizes)
def test_a_quotient_is_exact_or_unknown(total, part):
    quotient = dims.divide(total[0], part[0])
    if quotient is None:
        assert part[1] == 0 or total[1] % part[1]
    elif quotient is not UNKNOWN:
        assert dims.substitute(quotient, VALUES.get) * part[1] == total[1]


def test_quotients():
    assert dims.divide(dims.multiply(dims.add(A, B), C), dims.add(A, B)) == C
    assert dims.divide(dims.multiply(A, 6), 4) is UNKNOWN
    assert dims.divide(dims.multiply(A, 6), dims.multiply(A, 4)) is None
    assert dims.divide(A, B) is UNKNOWN


def test_growth_is_given_up():
    size = dims.add(A, dims.add(B, C))
    for _ in range(50):
        size = dims.multiply(size, size)
    assert size is UNKNOWN
