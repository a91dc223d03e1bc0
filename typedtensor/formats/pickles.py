"""Reading the plain data in a pickle without unpickling it.

`pickle.Unpickler` is not safe even with an allow-list: a few bytes make it allocate gigabytes for its memo,
or overflow the stack while it hashes nested tuples. So `pickletools` splits the file into opcodes, and we
follow only those that build dictionaries, lists, text, whole numbers and NumPy arrays of integers.
"""

import io
import math
import pickletools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import limits
from typedtensor.formats.files import File, cut_short, reading

_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "BINFLOAT", "NONE"),
    *("BINSTRING", "SHORT_BINSTRING", "BINUNICODE", "SHORT_BINUNICODE", "BINBYTES", "SHORT_BINBYTES"),
    "BYTEARRAY8",
}
_INTEGER_TYPES = {f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}


class _Pending:
    """An array or a dtype, whose contents a later BUILD opcode supplies."""

    def __init__(self, value: Any = None) -> None:
        self.value = value


def _as_bytes(content: object, _encoding: object = None) -> bytes | bytearray:
    """Python 2's strings arrive as Latin-1 text."""
    if isinstance(content, str):
        return content.encode("latin-1")
    if isinstance(content, bytes | bytearray):
        return content
    raise TypeError("expected bytes")


def _dtype(code: object, *_: object) -> _Pending:
    if (spelled := _text(code)) not in _INTEGER_TYPES:
        raise ValueError("an array holds something other than integers")
    return _Pending(np.dtype(spelled))


def _array(content: object, dtype: _Pending, shape: tuple[int, ...], order: object = "C") -> NDArray[Any]:
    if (
        not isinstance(dtype.value, np.dtype)
        or len(shape) > 4
        or any(type(side) is not int for side in shape)
    ):
        raise TypeError("expected a dtype and a shape")
    values = np.frombuffer(_as_bytes(content), dtype.value)
    if len(values) != math.prod(shape):
        raise ValueError("an array's shape does not match its data")
    return values.reshape(shape, order="F" if order == "F" else "C")


def _text(value: object) -> str:
    return _as_bytes(value).decode("latin-1") if not isinstance(value, str) else value


# Functions of ours that stand in for the only names a file may use.
_STAND_INS: dict[str, Callable[..., object]] = {
    "numpy ndarray": _Pending,
    "numpy dtype": _dtype,
    "_codecs encode": _as_bytes,  # these two are how Python 3 writes bytes in protocol 2
    "__builtin__ bytes": lambda: b"",
    **{f"numpy.{core}.multiarray _reconstruct": lambda *_: _Pending() for core in ("core", "_core")},
    **{
        f"numpy.{core}.multiarray scalar": lambda dtype, content: int(_array(content, dtype, ()))
        for core in ("core", "_core")
    },
    **{f"numpy.{core}.numeric _frombuffer": _array for core in ("core", "_core")},
}


class _Machine:
    """The stack and the memo of a pickle being read."""

    def __init__(self, file: File, size: int) -> None:
        self.file = file
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        # The memo lets a file use one large string many times, and each use may copy it.
        self.copies_left = 4 * size

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case _ if opcode in _LITERALS:
                stack.append(argument)
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(self.memo[argument])
            case "MARK":
                self.marks.append(len(stack))
            case "NEWTRUE" | "NEWFALSE":
                stack.append(opcode == "NEWTRUE")
            case "EMPTY_DICT" | "EMPTY_LIST" | "EMPTY_TUPLE":
                stack.append({"EMPTY_DICT": dict, "EMPTY_LIST": list, "EMPTY_TUPLE": tuple}[opcode]())
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._take(None if opcode == "TUPLE" else int(opcode[-1]))))
            case "APPEND" | "APPENDS":
                items = self._take(1 if opcode == "APPEND" else None)
                list.extend(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._take(2 if opcode == "SETITEM" else None)
                dict.update(stack[-1], zip(map(_text, self._charged(items[::2])), items[1::2], strict=True))
            case "GLOBAL" | "STACK_GLOBAL":
                stack.append(self._stand_in(argument or " ".join(map(_text, self._take(2)))))
            case "REDUCE":
                function, arguments = self._take(2)
                if not isinstance(arguments, tuple) or len(arguments) > 4:
                    raise TypeError("expected a few arguments")
                stack.append(function(*self._charged(arguments)))  # only stand-ins are callable
            case "BUILD":
                self._build(*self._take(1))
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _:
                raise self._refusal(f"uses the pickle opcode {opcode}")

    def _take(self, count: int | None) -> list[Any]:
        """The top `count` items, or all since the last mark."""
        start = self.marks.pop() if count is None else len(self.stack) - count
        if not 0 <= start <= len(self.stack):
            raise IndexError("the stack is empty")
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _charged(self, items: Any) -> Any:
        self.copies_left -= sum(len(item) for item in items if isinstance(item, str | bytes | bytearray))
        if self.copies_left < 0:
            raise ValueError("it repeats its data")
        return items

    def _stand_in(self, name: str) -> Callable[..., object]:
        if name not in _STAND_INS:
            raise self._refusal(f"refers to {name.replace(' ', '.')[:100]!r}")
        return _STAND_INS[name]

    def _build(self, state: Any) -> None:
        target = self.stack[-1]
        if not isinstance(target, _Pending) or not isinstance(state, tuple):
            raise TypeError("expected an array or a dtype")
        if isinstance(target.value, np.dtype):
            target.value = target.value.newbyteorder(">" if state[1] in (">", b">") else "<")
        else:
            _, shape, dtype, fortran_order, content = state
            self._charged([content])
            target.value = _array(content, dtype, shape, "F" if fortran_order is True else "C")

    def _refusal(self, what: str) -> DataError:
        return DataError(
            f"{self.file} {what}, which CIFAR files do not; a pickle can run code, so it is not loaded"
        )


def is_pickle(head: bytes) -> bool:
    return head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05")


def read_dict(file: File) -> dict[str, Any]:
    """The dictionary that a pickle holds, with text for keys."""
    with reading(file) as reader:
        content = reader.rest(limits.MAX_PICKLE_BYTES)
    stream, machine = io.BytesIO(content), _Machine(file, len(content))
    try:
        for steps, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
            if steps == limits.MAX_PICKLE_STEPS:
                raise DataError(f"{file} has over {limits.MAX_PICKLE_STEPS:,} pickle opcodes, the limit")
            machine.step(opcode.name, argument)
    except DataError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        if stream.tell() == len(content):
            raise cut_short(file, "the pickle has no end") from error
        raise DataError(f"{file} is damaged, or is not a CIFAR pickle ({str(error)[:100]})") from error
    if len(machine.stack) != 1 or not isinstance(entries := machine.stack[0], dict):
        raise DataError(f"{file} is a pickle, but not the dictionary of a CIFAR batch")
    return {key: value.value if isinstance(value, _Pending) else value for key, value in entries.items()}
