"""Progress bars for long work."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def progress(total: int | None, description: str, unit: str) -> tqdm[NoReturn]:
    """A bar that appears only on a terminal, and only once the work has taken a moment."""
    from tqdm import tqdm

    return tqdm(
        total=total, desc=description, unit=unit, unit_scale=True, disable=None, delay=0.3, leave=False
    )
