"""Draws the gallery of docs/augmentation.md, with a row of `ds.preview()` for each step.

python -m scripts.make_gallery
"""

from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

import typedtensor as tt

TARGET = Path(__file__).parents[1] / "docs" / "images"
SIDE = 112
OVERSAMPLING = 4
LABEL_WIDTH = 210
VERSIONS = 5
SEED = 1

# What to draw, its place on a square of 100, its colour, and its class in the mask.
SCENE: list[tuple[str, tuple[int, ...], str, int]] = [
    ("ellipse", (70, 8, 90, 28), "#e8c85a", 0),
    ("ellipse", (-40, 60, 90, 130), "#5b9a4c", 0),
    ("ellipse", (30, 68, 160, 140), "#47803f", 0),
    ("rectangle", (22, 28, 28, 42), "#6b5750", 1),
    ("rectangle", (16, 48, 56, 80), "#dccdb0", 1),
    ("polygon", (10, 49, 36, 26, 62, 49), "#b4473a", 1),
    ("rectangle", (41, 59, 51, 80), "#35568c", 1),
    ("rectangle", (22, 56, 34, 67), "#39414d", 1),
    ("rectangle", (76, 60, 81, 86), "#60422c", 2),
    ("ellipse", (66, 38, 91, 68), "#2f6138", 2),
]


def draw_scene() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """A house and a tree, (H, W, 3), and their mask."""
    large = SIDE * OVERSAMPLING
    sky = np.linspace((70, 120, 200), (215, 225, 225), large).astype(np.uint8)
    picture, mask = Image.fromarray(sky[:, None].repeat(large, axis=1)), Image.new("L", (large, large))
    for shape, place, colour, label in SCENE:
        for canvas, ink in (picture, colour), (mask, label):
            getattr(ImageDraw.Draw(canvas), shape)([value * large / 100 for value in place], fill=ink)
    small_mask = mask.resize((SIDE, SIDE), Image.Resampling.NEAREST)
    return np.asarray(picture.reduce(OVERSAMPLING)), np.asarray(small_mask)


def sheet(rows: dict[str, Any], count: int = 1) -> Image.Image:
    """Each dataset's preview beside its label. Only the first keeps its column titles."""
    previews = [ds.preview(count, VERSIONS, SEED) for ds in rows.values()]
    pitch = next(iter(rows.values())).preview(count + 1, VERSIONS).height - previews[0].height
    titles = previews[0].height - count * pitch
    page = Image.new("RGB", (LABEL_WIDTH + previews[0].width, titles + len(rows) * count * pitch), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    # From the bottom up, so that each row covers the titles of the one below.
    for row, (label, preview) in reversed(list(enumerate(zip(rows, previews, strict=True)))):
        top = row * count * pitch
        page.paste(preview, (LABEL_WIDTH, top))
        pen.text((8, titles + top + 8), fill(label, 28), "black", font)
    return page


def main() -> None:
    picture, mask = draw_scene()
    scene = tt.Dataset.from_images(np.array([picture] * 2))
    masked = tt.Dataset.from_images(np.array([picture] * 2), masks=np.array([mask] * 2))
    fashion = tt.datasets.fashion_sample("train")
    geometry = {
        "RandomFlip()": scene.augment(tt.RandomFlip()),
        "RandomAffine(30, 0.1, 0.2, 10)": scene.augment(tt.RandomAffine(30, 0.1, 0.2, 10)),
        'RandomRotation(45, padding="reflect")': scene.augment(tt.RandomRotation(45, padding="reflect")),
        "RandomPerspective(p=1)": scene.augment(tt.RandomPerspective(p=1)),
        'Elastic(150, padding="edge")': scene.augment(tt.Elastic(150, padding="edge")),
        "random_crop(112, pad=24)": scene.random_crop(SIDE, pad=24),
        "random_resized_crop(112)": scene.random_resized_crop(SIDE),
        "RandomAffine(30, 0.1, 0.2) with masks, tinted by class": masked.augment(
            tt.RandomAffine(30, 0.1, 0.2)
        ),
    }
    tones = tt.RandomInvert(1), tt.RandomGrayscale(1)
    stretches = tt.RandomEqualize(1), tt.RandomAutocontrast(1)
    levels = tt.RandomPosterize(2, p=1), tt.RandomSolarize(150, p=1), tt.RandomAdjustSharpness(8, p=1)
    colour = {
        "ColorJitter(0.5, 0.5, 0.5, 0.1)": scene.augment(tt.ColorJitter(0.5, 0.5, 0.5, 0.1)),
        "OneOf: invert, grayscale": scene.augment(tt.OneOf(tones)),
        "OneOf: equalize, autocontrast": scene.augment(tt.OneOf(stretches)),
        "OneOf: posterize, solarize, sharpness": scene.augment(tt.OneOf(levels)),
        "GaussianBlur(15, (0.1, 4))": scene.augment(tt.GaussianBlur(15, (0.1, 4))),
        "GaussianNoise()": scene.augment(tt.GaussianNoise()),
        "Cutout(32)": scene.augment(tt.Cutout(32)),
        'RandomErasing(p=1, value="random")': scene.augment(tt.RandomErasing(p=1, value="random")),
        "RandAugment()": scene.augment(tt.RandAugment()),
        "TrivialAugmentWide()": scene.augment(tt.TrivialAugmentWide()),
    }
    recipes = {
        "presets.mnist": tt.presets.mnist(fashion, train=True),
        "presets.cifar": tt.presets.cifar(fashion, train=True, mean=0.286, std=0.353),
        "mix(10, mixup=1, cutmix=1)": fashion.mix(10, mixup=1, cutmix=1),
    }
    sheet(geometry).save(TARGET / "gallery_geometry.png", optimize=True)
    sheet(colour).save(TARGET / "gallery_colour.png", optimize=True)
    sheet(recipes, count=2).save(TARGET / "gallery_recipes.png", optimize=True)


if __name__ == "__main__":
    main()
