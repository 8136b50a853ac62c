"""Draw the sample scene and simulate its captures. Run `python sample_data/make.py [FOLDER]`."""

import sys
from pathlib import Path

import colour
import numpy as np
import tifffile
from scipy import ndimage
from skimage import draw

import napari_pinwheel as pw

WAVELENGTHS = np.arange(420, 661, 10)
SHAPE = (352, 480)
CHART_CORNER, PATCH_PITCH, PATCH_SIDE, ROI_SIDE = (164, 20), 42, 36, 20
DARK_SKIN, LIGHT_SKIN, FOLIAGE, ORANGE, YELLOW_GREEN, BLUE, GREEN, RED, YELLOW = (
    0,
    1,
    3,
    6,
    10,
    12,
    13,
    14,
    15,
)
MAGENTA, CYAN, WHITE, LIGHT_GREY, BLACK = 16, 17, 18, 19, 23
# Few shades let the cube compress.
SHADES = 24


class Canvas:
    """Each pixel is one of the chart's 24 materials, at some brightness."""

    def __init__(self) -> None:
        self.material = np.zeros(SHAPE, dtype=int)
        self.shade = np.ones(SHAPE)
        self.rows, self.columns = np.indices(SHAPE)
        self.random = np.random.default_rng(0)

    def paint(self, where: np.ndarray, material: int, shade: np.ndarray | float = 1.0) -> None:
        self.material[where] = material
        self.shade[where] = np.broadcast_to(shade, SHAPE)[where]

    def polar(self, row: float, column: float) -> tuple[np.ndarray, np.ndarray]:
        down, across = self.rows - row, self.columns - column
        return np.hypot(down, across), np.arctan2(down, across)

    def turned(self, row: float, column: float, angle: float) -> tuple[np.ndarray, np.ndarray]:
        radius, direction = self.polar(row, column)
        return radius * np.cos(direction - angle), radius * np.sin(direction - angle)

    def box(self, top: int, left: int, height: int, width: int) -> np.ndarray:
        rows, columns = self.rows - top, self.columns - left
        return (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)

    def texture(self, *sigma: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(self.random.standard_normal(SHAPE), sigma)
        return noise / noise.std()


def draw_table(canvas: Canvas) -> None:
    grain = np.sin(canvas.rows / 2.5 + 2.5 * canvas.texture(18, 70)) + 0.5 * canvas.texture(0.8, 14)
    canvas.paint(np.ones(SHAPE, dtype=bool), LIGHT_SKIN, 0.42 + 0.07 * grain)


def draw_leaves(canvas: Canvas) -> None:
    for _ in range(70):
        centre = canvas.random.uniform((-5, -5), (135, 290))
        along, across = canvas.turned(*centre, canvas.random.uniform(0, np.pi))
        length = canvas.random.uniform(14, 34)
        leaf = np.abs(across) < 0.42 * length * (1 - (along / length) ** 2)
        veins = (np.abs(across) < 0.7) | ((along - np.abs(across)) % 8 < 1)
        material = canvas.random.choice(
            [FOLIAGE, FOLIAGE, GREEN, GREEN, YELLOW_GREEN, ORANGE, RED, DARK_SKIN]
        )
        canvas.paint(leaf, material, canvas.random.uniform(0.7, 0.9) + 0.3 * across / length - 0.25 * veins)


def draw_pinwheel(canvas: Canvas, row: int = 98, column: int = 384) -> None:
    canvas.paint(canvas.box(row, column - 3, 112, 6), LIGHT_GREY, 0.8)
    radius, _ = canvas.polar(row, column)
    for blade, material in enumerate([RED, YELLOW, GREEN, CYAN, BLUE, MAGENTA]):
        angle = 0.2 + blade * np.pi / 3
        for corners, shade in (([(48, 1.05), (86, 0.0)], 1.0), ([(86, 0.0), (46, -0.12)], 0.6)):
            tips = [
                (row + reach * np.sin(angle + turn), column + reach * np.cos(angle + turn))
                for reach, turn in corners
            ]
            canvas.paint(
                draw.polygon2mask(SHAPE, [(row, column), *tips]), material, shade * (0.7 + radius / 290)
            )
    canvas.paint(radius < 6, WHITE)


def draw_targets(canvas: Canvas) -> None:
    """A slanted edge, for MTF, and a Siemens star."""
    _, across = canvas.turned(280, 332, np.radians(95))
    canvas.paint(canvas.box(226, 292, 110, 80), WHITE, 0.125 + 0.625 * np.clip(across + 0.5, 0, 1))
    radius, direction = canvas.polar(282, 426)
    spokes = np.clip(0.5 + np.sin(14 * direction) * radius / 14, 0, 1)
    canvas.paint(radius < 46, WHITE, 0.05 + 0.8 * spokes)


def draw_chart(canvas: Canvas) -> np.ndarray:
    """Return the label image of the patches' middles."""
    top, left = CHART_CORNER
    gap, inset = PATCH_PITCH - PATCH_SIDE, (PATCH_SIDE - ROI_SIDE) // 2
    canvas.paint(canvas.box(top, left, 4 * PATCH_PITCH + gap, 6 * PATCH_PITCH + gap), BLACK, 0.5)
    labels = np.zeros(SHAPE, dtype=np.uint8)
    for patch in range(24):
        row, column = top + gap + patch // 6 * PATCH_PITCH, left + gap + patch % 6 * PATCH_PITCH
        canvas.paint(canvas.box(row, column, PATCH_SIDE, PATCH_SIDE), patch)
        labels[canvas.box(row + inset, column + inset, ROI_SIDE, ROI_SIDE)] = patch + 1
    return labels


def write_compressed(path: Path, cube: pw.Cube) -> None:
    pw.write_cube(path, cube)
    ome = tifffile.tiffcomment(path)
    tifffile.imwrite(
        path,
        cube.data,
        description=ome.encode(),
        metadata=None,
        ome=False,
        compression="zlib",
        compressionargs={"level": 9},
    )


def main(folder: Path) -> None:
    references = [
        pw.Spectrum(patch.values, patch.wavelengths, name=name, unit="reflectance")
        for name, patch in colour.SDS_COLOURCHECKERS["BabelColor Average"].items()
    ]
    canvas = Canvas()
    for step in (draw_table, draw_leaves, draw_pinwheel, draw_targets):
        step(canvas)
    labels = draw_chart(canvas)
    materials = np.array([reference.resample(WAVELENGTHS).values for reference in references]).T
    shade = np.round(canvas.shade.clip(0, 1) * SHADES) / SHADES
    truth = pw.Cube(
        (materials[:, canvas.material] * shade).astype(np.float32),
        WAVELENGTHS,
        name="truth (simulated)",
        unit="reflectance",
        notes=("This scene is simulated: it was drawn, not photographed.",),
    )

    psf = pw.SpiralDOE(wings=3, range_nm=(420, 660), step_nm=100).psf(WAVELENGTHS, pixel_um=12.44, size=65)
    # The captures leave out the light beyond the window, so the stack must not claim any.
    psf = pw.PSFStack(psf.data, WAVELENGTHS, name="PSF (simulated)", pixel_um=psf.pixel_um)
    canon = pw.builtin_response("Canon 5D Mark II")
    channels = [pw.Spectrum(curve, canon.wavelengths).resample(WAVELENGTHS).values for curve in canon.data]
    response = pw.Response(np.array(channels), WAVELENGTHS)
    capture = pw.simulate(pw.Camera(psf, response), truth, read_noise=0.002, seed=0)

    for name, image in capture._asdict().items():
        pw.write_image(folder / f"{name}.tif", np.round(image.clip(0, 1) * 65535).astype(np.uint16))
    pw.write_image(folder / "patches.png", labels)
    write_compressed(folder / "truth.ome.tif", truth)
    pw.write_psf(folder / "psf.ome.tif", psf)
    pw.write_response(folder / "response.csv", response)
    pw.write_spectra(folder / "references.csv", references)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
