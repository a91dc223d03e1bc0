"""A picture of samples beside what the steps make of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from typedtensor.data.arguments import Array, checked_seed
from typedtensor.data.feed import Feed
from typedtensor.data.plan import Span
from typedtensor.data.sources import Pass, RawBatch

if TYPE_CHECKING:
    from PIL import Image

Cell = tuple[Array, str]  # RGB pixels and a caption.

_ORIGINALS_ACROSS = 8
_CELL = 112
_GAP = 6
_LINE = 16
_MASK_OPACITY = 0.45


def preview(feed: Feed, classes: Sequence[str] | None, count: int, versions: int, seed: int) -> "Image.Image":
    """A row for each sample: the original, then what epochs 0, 1, ... of an unshuffled loader would give."""
    source, stored = feed.source, feed.source.no_steps
    stored.inputs.require_image("preview")
    if not len(source):
        raise ValueError("preview(): the dataset is empty")
    count = min(count, len(source))
    # Spread over the set, which may be sorted by class.
    span = Span(0, len(source) // count, count, count)
    samples = [source.stored(index) for index in range(0, span.stride * count, span.stride)]
    value_range = None if stored.inputs.max_value else _finite_range([image for image, _ in samples])
    as_bytes, shown = stored.for_display(value_range), feed.steps.for_display(value_range)
    originals = [(as_bytes(image).numpy(), target) for image, target in samples]
    epochs = range(versions if shown.is_random else int(bool(feed.steps.items)))
    batches = [source.read(shown, Pass(len(source), checked_seed(seed), e), span, 1, None) for e in epochs]

    def cell(image: Array, target: Array | None, prefix: str = "") -> Cell:
        mask = None if source.mask_fill is None else target
        return _colours(image, mask, source.mask_fill), prefix + _caption(target, classes or ())

    cells = []
    for row, original in enumerate(originals):
        cells += [cell(*original, f"#{row * span.stride} "), *(cell(*_row(batch, row)) for batch in batches)]
    across = 1 + len(batches) if batches else min(count, _ORIGINALS_ACROSS)
    return _draw(cells, across, ["original", *(f"epoch {epoch}" for epoch in epochs)])


def _draw(cells: list[Cell], across: int, titles: list[str]) -> "Image.Image":
    from PIL import Image, ImageDraw, ImageFont

    pitch_x, pitch_y, down = _CELL + _GAP, _CELL + _LINE + _GAP, -(-len(cells) // across)
    page = Image.new("RGB", (_GAP + pitch_x * across, _LINE + _GAP + pitch_y * down), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(11)

    def write(x: int, y: int, text: str) -> None:
        text = " ".join(text.split())[:60]
        while pen.textlength(text, font) > _CELL:
            text = text[:-4] + "..."
        pen.text((x, y + 1), text, "black", font)

    for column, title in enumerate(titles):
        write(_GAP + column * pitch_x, _GAP // 2, title)
    for number, (pixels, caption) in enumerate(cells):
        x, y = _GAP + number % across * pitch_x, _LINE + _GAP + number // across * pitch_y
        page.paste(_thumbnail(pixels), (x, y))
        write(x, y + _CELL, caption)
    return page


def _finite_range(images: list[Array]) -> tuple[float, float]:
    """Black and white, for images that do not declare them."""
    values = np.concatenate([image[np.isfinite(image)] for image in images]).astype(np.float64)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    return low, high if high > low else low + max(1.0, abs(low))


def _row(batch: RawBatch, row: int) -> tuple[Array, Array | None]:
    return batch[0][row], None if batch[1] is None else batch[1][row, ...]


def _colours(image: Array, mask: Array | None, mask_fill: int | None) -> Array:
    """RGB pixels (H, W, 3), tinted by class where there is a mask. Its fill is white."""
    pixels = np.moveaxis(image[:3] if len(image) >= 3 else image[[0, 0, 0]], 0, -1)
    if mask is None:
        return pixels
    mask = mask.astype(np.int64)[..., None]
    tint = np.where(mask == mask_fill, 255, (mask * [97, 173, 59] + [158, 83, 197]) % 256)
    tinted = (1 - _MASK_OPACITY) * pixels + _MASK_OPACITY * tint
    return np.where(mask == 0, pixels, tinted).astype(np.uint8)


def _thumbnail(pixels: Array) -> "Image.Image":
    from PIL import Image

    height, width = pixels.shape[:2]
    zoom = _CELL / max(height, width)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    return Image.fromarray(pixels).resize(
        size, Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.BILINEAR
    )


def _caption(target: Array | None, classes: Sequence[str]) -> str:
    def name(label: int) -> str:
        return classes[label] if 0 <= label < len(classes) else str(label)

    if target is None or target.ndim > 1:
        return ""
    if target.size == 1:
        return name(int(target.item())) if target.dtype.kind in "biu" else f"{target.item():.3g}"
    weights = target.astype(np.float64)
    if not ((weights >= 0) & (weights <= 1)).all():
        return " ".join(f"{value:.3g}" for value in weights[:8])
    strongest = [label for label in np.argsort(-weights, kind="stable")[:3].tolist() if weights[label]]
    return ", ".join(name(k) if weights[k] == 1 else f"{name(k)} {weights[k]:.1f}" for k in strongest)
