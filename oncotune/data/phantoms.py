"""Made-up ultrasound: speckled tissue, smooth benign lesions and spiky malignant ones."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

CLASSES = ("benign", "malignant", "normal")


def smooth_noise(rng: np.random.Generator, side: int, cells: tuple[int, int]) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal(cells).astype(np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def lesion(rng: np.random.Generator, side: int, malignant: bool) -> np.ndarray:
    rows, columns = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    down, across = rows - rng.uniform(0.3, 0.6), columns - rng.uniform(0.3, 0.7)
    across /= rng.uniform(0.8, 1.3) if malignant else rng.uniform(1.1, 1.7)
    angle = np.arctan2(down, across)
    roughness = rng.uniform(0.06, 0.2) if malignant else rng.uniform(0, 0.06)
    lobes = sum(np.sin(n * angle + rng.uniform(0, 2 * np.pi)) for n in (3, 5, 8))
    return np.hypot(down, across) < rng.uniform(0.09, 0.18) * (1 + roughness * lobes)


def draw_phantom(
    rng: np.random.Generator, label: str, side: int
) -> tuple[Image.Image, Image.Image]:
    """An image and its mask."""
    inside = np.zeros((side, side), bool)
    if label != "normal":
        inside = lesion(rng, side, malignant=label == "malignant")
    mask = Image.fromarray(inside.astype(np.uint8) * 255)
    darkening = np.asarray(mask.filter(ImageFilter.GaussianBlur(side / 128))) / 255
    tissue = np.linspace(0.6, 0.35, side)[:, None] + 0.09 * smooth_noise(rng, side, (14, 4))
    speckle = 1 + 0.22 * smooth_noise(rng, side, (side // 2, side // 3))
    pixels = tissue * (1 - rng.uniform(0.35, 0.8) * darkening) * speckle
    return Image.fromarray((pixels.clip(0, 1) * 255).astype(np.uint8)), mask


def write_phantoms(folder: Path, patients: int = 90, side: int = 128, seed: int = 0) -> Path:
    """Write two scans of each patient, and return the manifest."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "mask", "group"])
        for scan in range(2 * patients):
            label = CLASSES[scan // 2 % len(CLASSES)]
            image, mask = draw_phantom(rng, label, side)
            image.save(folder / f"{scan:04d}.png")
            mask.save(folder / f"{scan:04d}_mask.png")
            table.writerow([f"{scan:04d}.png", label, f"{scan:04d}_mask.png", f"p{scan // 2:04d}"])
    return manifest
