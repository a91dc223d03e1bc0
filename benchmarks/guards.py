"""What a guard adds to a call, and what Tensor adds to a NumPy operation, in microseconds."""

import timeit
from importlib.util import find_spec
from typing import Any, Literal, TypeVar

import numpy as np

import typedtensor as tt
from typedtensor import Float, Int64, Tensor

N = TypeVar("N", bound=int)
Logits = Tensor[Float, tuple[N, Literal[10]]]

OPERATIONS = [
    ("x + y", "a + b"),
    ("x * 0.5", "a * 0.5"),
    ("1 - x", "1 - a"),
    ("x > 0", "a > 0"),
    ("-x", "-a"),
    ("x @ y", "a @ b"),
    ("z = x; z -= y", "c = a; c -= b"),
    ("i / 255", "np.divide(j, 255, dtype=np.float32)"),
    ("i + i", "j + j"),
    ("tt.exp(y)", "np.exp(b)"),
    ("tt.maximum(x, 0)", "np.maximum(a, 0)"),
    ("tt.where(mask, x, y)", "np.where(flags, a, b)"),
    ("x.sum(axis=1)", "a.sum(axis=1)"),
    ("x.mean()", "a.mean()"),
    ("i.sum()", "j.sum(dtype=np.int64)"),
    ("x.argmax(axis=1)", "a.argmax(axis=1)"),
    ("x.T", "a.T"),
    ("x.reshape(2, -1)", "a.reshape(2, -1)"),
    ("x.flatten()", "a.reshape(-1)"),
    ("x.permute(1, 0)", "a.transpose(1, 0)"),
    ("x.unsqueeze(0)", "a[None]"),
    ("x[1]", "a[1]"),
    ("x[:, 1:]", "a[:, 1:]"),
    ("x.to(tt.Double)", "a.astype(np.float64)"),
    ("tt.concat([x, y])", "np.concatenate([a, b])"),
    ("tt.zeros((4, 4))", "np.zeros((4, 4), np.float32)"),
    ("tt.asarray(a)", "np.asarray(a)"),
]


def scale(logits: Logits[N], labels: Tensor[Int64, tuple[N]]) -> Logits[N]:
    return logits


def microseconds(statements: list[str], names: dict[str, Any]) -> list[float]:
    """The best time of each. They take turns, so that a busy moment favours none."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    rounds = [[timer.timeit(2000) for timer in timers] for _ in range(25)]
    return [min(times) / 2000 * 1e6 for times in zip(*rounds, strict=True)]


def peer() -> Any:
    """The same function under jaxtyping and beartype."""
    beartype, jaxtyping = map(__import__, ("beartype", "jaxtyping"))

    def scale_arrays(logits: Any, labels: Any) -> Any:
        return logits

    logits = jaxtyping.Float32[np.ndarray, "n 10"]
    scale_arrays.__annotations__ = {
        "logits": logits,
        "labels": jaxtyping.Int64[np.ndarray, "n"],
        "return": logits,
    }
    return jaxtyping.jaxtyped(typechecker=beartype.beartype)(scale_arrays)


def main() -> None:
    logits, labels = tt.zeros((64, 10)), tt.zeros((64,), Int64)
    names = {"plain": scale, "guarded": tt.checked(scale), "x": logits, "y": labels}
    calls = {
        "no guard": "plain(x, y)",
        "@checked": "guarded(x, y)",
        "@checked, keywords": "guarded(logits=x, labels=y)",
    }
    if find_spec("jaxtyping") and find_spec("beartype"):
        names |= {"peer": peer(), "a": logits.numpy(), "b": labels.numpy()}
        calls["jaxtyping + beartype"] = "peer(a, b)"
    print("A call with two tensors and a result")
    for name, time in zip(calls, microseconds([*calls.values()], names), strict=True):
        print(f"  {name:24}{time:7.2f}")

    a, b, j = np.ones((4, 4), np.float32), np.zeros((4, 4), np.float32), np.ones((4, 4), np.uint8)
    names = {"np": np, "tt": tt, "a": a, "b": b, "j": j, "flags": a > 0}
    names |= {"x": tt.asarray(a), "y": tt.asarray(b), "i": tt.asarray(j), "mask": tt.asarray(a > 0)}
    print(f"{'An operation':26}{'ours':>7}{'NumPy':>7}{'added':>7}")
    for ours, theirs in OPERATIONS:
        with_tensor, with_array = microseconds([ours, theirs], names)
        print(f"  {ours:24}{with_tensor:7.2f}{with_array:7.2f}{with_tensor - with_array:7.2f}")


if __name__ == "__main__":
    main()
