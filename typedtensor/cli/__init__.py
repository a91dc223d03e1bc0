"""The `typedtensor` command."""

import os
import re
import sys
import warnings
from collections.abc import Sequence

from typedtensor.cli.arguments import parser
from typedtensor.cli.commands import printable
from typedtensor.formats.samples import Options

_KEYWORD = re.compile(rf"(?<![\w/.-])({'|'.join(Options._fields)})=")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A failure is one line on standard error, and a non-zero result."""
    parsed = parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            parsed.run(parsed)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`; without this, Python's last flush complains
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _report("error", f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except MemoryError as error:
        _report("error", f"out of memory. {error}")
    except (ValueError, TypeError, LookupError, ModuleNotFoundError) as error:
        _report("error", error)
    else:
        return 0
    return 1


def _report(kind: str, message: object) -> None:
    """The library's remedies name keywords, which here are options."""
    text = _KEYWORD.sub(lambda keyword: f"--{keyword[1].replace('_', '-')} ", str(message))
    text = re.sub(r" (?=[,;]|$)", "", " ".join(text.split()))
    print(printable(f"typedtensor: {kind}: {text}"), file=sys.stderr)
