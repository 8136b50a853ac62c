"""A simulated calibration bench. It uses NumPy and SciPy alone, and none of the code that it checks."""

import struct
from dataclasses import dataclass

import numpy as np
import tifffile
from scipy import signal

BLACK, WHITE, ELECTRONS_PER_COUNT, READ_COUNTS = 256, 4095, 4, 2.5
# The marked times, in ms, and how long the shutter really stays open.
SHUTTER = {1: 0.977, 4: 3.906, 15: 15.625, 60: 62.5, 250: 250, 1000: 1000, 4000: 4000}


def lamp_power(wavelengths):
    """A 3000 K black body behind a filter that passes more red than blue."""
    power = wavelengths**-5.0 / np.expm1(1.4388e7 / (3000 * wavelengths)) * (wavelengths - 330)
    return power / power.max()


@dataclass
class Rig:
    """PSFs `(bands, size, size)` with their whole halo, and a 12-bit sensor with hot and stuck pixels."""

    psfs: np.ndarray
    response: np.ndarray
    wavelengths: np.ndarray
    shape: tuple = (200, 240)
    spot: tuple = (93, 131)
    bayer: str | None = "GRBG"
    seed: int = 0

    def __post_init__(self):
        self.random = random = np.random.default_rng(self.seed)
        shape = self.shape if self.bayer or len(self.response) == 1 else (*self.shape, len(self.response))
        self.offset = BLACK + random.normal(0, 1, shape)
        self.dark_rate = np.where(random.random(shape) < 1e-3, random.uniform(1, 40, shape), 0.01)
        self.stuck = random.random(shape) < 1e-4
        self.gain = random.normal(1, 0.005, shape)

    def expose(self, rate, ms):
        """Return the counts for an image of `(rows, columns, channels)` counts per ms."""
        if self.bayer:
            mosaic = np.empty(self.shape)
            for index, colour in enumerate(self.bayer):
                sites = np.s_[index // 2 :: 2, index % 2 :: 2]
                mosaic[sites] = rate[sites][..., "RGB".index(colour)]
            rate = mosaic
        mean = (rate.reshape(self.gain.shape).clip(min=0) * self.gain + self.dark_rate) * SHUTTER[ms]
        counts = self.random.poisson(mean * ELECTRONS_PER_COUNT) / ELECTRONS_PER_COUNT
        counts += self.random.normal(self.offset, READ_COUNTS)
        return np.where(self.stuck, WHITE, counts.round().clip(0, WHITE)).astype(np.uint16)

    def dark(self, ms):
        return self.expose(np.zeros((*self.shape, len(self.response))), ms)

    def pinholes(self):
        """Yield (wavelength, marked ms, counts): three exposures of each band, the longer two clipped."""
        light = self.response * lamp_power(self.wavelengths)
        light *= 2500 / (light.max(axis=0) * self.psfs.max(axis=(1, 2))).max()
        point = np.zeros(self.shape)
        point[self.spot] = 1
        for wavelength, psf, colour in zip(self.wavelengths, self.psfs, light.T, strict=True):
            rate = signal.fftconvolve(point, psf, "same")[..., None] * colour
            shortest = min(sum(ms * rate.max() < 3400 for ms in SHUTTER.values()) - 1, len(SHUTTER) - 3)
            for ms in list(SHUTTER)[shortest : shortest + 3]:
                counts = self.expose(rate, ms)
                counts[tuple(self.random.integers(counts.shape))] = 3000  # A cosmic ray.
                yield wavelength, ms, counts

    def write(self, folder, lit="{nm:g}nm/{ms}ms.tif", dark="dark/{ms}ms.tif", save=tifffile.imwrite):
        """Write the pinhole frames, a dark frame for each exposure, and lamp.csv beside the folder."""
        files = {lit.format(nm=nm, ms=ms): counts for nm, ms, counts in self.pinholes()}
        files |= {dark.format(ms=ms): self.dark(ms) for ms in SHUTTER if dark}
        for name, counts in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            save(folder / name, counts)
        table = np.c_[self.wavelengths, lamp_power(self.wavelengths)]
        np.savetxt(folder.parent / "lamp.csv", table, delimiter=",", header="wavelength,lamp", comments="")
        return folder

    def photograph(self, cube, ms=15, level=0.8, clear=False):
        """Return the counts for a `(bands, rows, columns)` scene, through the DOE or a sharp lens."""
        half = self.psfs.shape[-1] // 2
        if not clear:
            padded = np.pad(cube, ((0, 0), (half, half), (half, half)), mode="symmetric")
            cube = [signal.fftconvolve(*pair, "valid") for pair in zip(padded, self.psfs, strict=True)]
        image = np.einsum("cb,brw->rwc", self.response, cube)
        return self.expose(image * level * (WHITE - BLACK) / image.max() / SHUTTER[ms], ms)


def write_dng(
    path, counts, bayer="RGGB", black=(512,) * 4, white=16383, exposure=(1, 100), iso=100, margins=None
):
    """Write counts as a DNG, by the tags of Adobe's specification."""
    tags = [
        (271, "s", 0, "Simulated"),
        (272, "s", 0, "Sensor"),
        (274, "H", 1, 6),  # Held upright, which must not turn the pixels.
        (34666, "I", 1, 0),  # Becomes the pointer to the EXIF directory, which tifffile does not write.
        (50706, "B", 4, (1, 4, 0, 0)),
        (50717, "I", 1, white),
        (50728, "2I", 3, (1, 2, 1, 1, 2, 3)),  # A white balance, which must not be applied.
    ]
    if margins:  # The pattern starts at the active area's corner.
        counts = np.pad(counts, [(margin, 0) for margin in margins])
        tags.append((50829, "I", 4, (*margins, *counts.shape)))
    if bayer:
        tags += [
            (33421, "H", 2, (2, 2)),
            (33422, "B", 4, ["RGB".index(colour) for colour in bayer]),
            (50713, "H", 2, (2, 2)),
            (50714, "H", 4, black),
        ]
    else:
        samples = np.atleast_3d(counts).shape[2]
        tags += [(50714, "H", samples, black[:samples])]
    photometric, layout = (34892, "contig") if counts.ndim == 3 else (32803, None)
    tifffile.imwrite(
        path,
        counts.astype(np.uint16),
        photometric=photometric,
        planarconfig=layout,
        extratags=tags,
        metadata=None,
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        pointer = tiff.pages[0].tags[34666].offset
        if not bayer:  # Nor will it call a single channel linear raw.
            tiff.pages[0].tags["PhotometricInterpretation"].overwrite(34892)
    with path.open("r+b") as file:
        end = file.seek(0, 2)
        file.write(struct.pack("<H HHII HHII I 2I", 2, 33434, 5, 1, end + 30, 34855, 3, 1, iso, 0, *exposure))
        file.seek(pointer)
        file.write(struct.pack("<HHII", 34665, 4, 1, end))
    return path
