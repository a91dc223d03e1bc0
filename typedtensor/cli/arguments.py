"""The commands' arguments."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import typedtensor
from typedtensor.cli import commands, demo


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="typedtensor", description="Look at, convert and try out image sets.")
    main.add_argument("--version", action="version", version=f"typedtensor {typedtensor.__version__}")
    subparsers = main.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        added = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(run=run)
        return added

    inspect = command("inspect", commands.inspect, "print a dataset's shapes, class counts, mean and std")
    _add_source(inspect, "PATH")

    preview = command("preview", commands.preview, "save a picture of some of a dataset's samples")
    _add_source(preview, "PATH")
    preview.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="such as samples.png"
    )
    preview.add_argument("--count", type=_positive, default=32, help="how many samples (default: 32)")

    convert = command("convert", commands.convert, "save a dataset in the format that opens at once")
    _add_source(convert, "SOURCE")
    convert.add_argument("target", type=Path, metavar="TARGET", help="the folder to write")

    train = command("demo", demo.run, "train a small network on augmented batches, offline")
    train.add_argument(
        "--data", type=Path, metavar="FOLDER", help="default: the packaged Fashion-MNIST sample"
    )
    train.add_argument("--epochs", type=_positive, help="default: enough for 3,000 steps or so")
    train.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("typedtensor-demo.png"),
        metavar="FILE",
        help="the picture of samples (default: %(default)s)",
    )
    return main


def _add_source(command: argparse.ArgumentParser, name: str) -> None:
    command.add_argument("source", type=Path, metavar=name, help="a file or a folder that tt.load opens")
    add = command.add_argument_group("reading").add_argument
    add("--split", help="such as train (the default), val or test")
    add("--size", type=_size, metavar="N|HxW", help="scale images to cover this size, and crop the centre")
    add("--classes", type=lambda text: text.split(","), metavar="A,B,...", help="class names in label order")
    add("--labels", type=Path, metavar="FILE", help="IDX or NumPy labels whose name is unlike the images'")
    add("--label-column", type=_column, metavar="COLUMN", help="a name, or a position: 0 is first, -1 last")
    add("--header", type=_truth, metavar="True|False", help="whether a CSV file starts with column names")
    add("--encoding", help="of a CSV file that is not UTF-8")
    add("--shape", type=_sides, metavar="CxHxW", help="of one image, where rows are flat and not square")
    add("--layout", choices=["NHW", "NHWC", "NCHW"], help="of an array that reads both ways")
    add("--channels", type=int, choices=[1, 3], help="of pictures (default: 1 if all are grey)")


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _sides(text: str) -> tuple[int, ...]:
    return tuple(map(_positive, re.split("[x,]", text.lower())))


def _size(text: str) -> int | tuple[int, ...]:
    sides = _sides(text)
    return sides[0] if len(sides) == 1 else sides


def _column(text: str) -> str | int:
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither True nor False")
    return text.lower() == "true"
