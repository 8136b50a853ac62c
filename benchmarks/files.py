"""Time opening and saving files, beside SPy, tifffile and pandas. The files are in the page cache."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import spectral
import tifffile

import napari_pinwheel as pw


def best_ms(work, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def report(task, ours, peer_name, peer, repeats=5):
    our_ms, peer_ms = best_ms(ours, repeats), best_ms(peer, repeats)
    print(f"{task:<44}{our_ms:>10.2f}{peer_ms:>10.2f}{peer_ms / our_ms:>8.1f}x  {peer_name}")


def flush(path):
    """Pinwheel waits for the disk before it replaces a file, so its peers must too."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def time_envi(folder, cube, interleave):
    header, size = folder / f"{interleave}.hdr", "x".join(map(str, cube.shape))
    options = {"interleave": interleave, "metadata": {"wavelength": list(cube.wavelengths)}, "force": True}
    spectral.envi.save_image(str(header), np.moveaxis(cube.data, 0, -1), **options)
    tasks = {
        "load": (lambda data: data if data.flags.owndata else np.array(data), lambda image: image.load()),
        "one band": (lambda data: np.array(data[7]), lambda image: image.read_band(7)),
        "64 x 64 mean": (
            lambda data: data[:, 9:73, 9:73].mean(axis=(1, 2)),
            lambda image: image.read_subregion((9, 73), (9, 73)).mean(axis=(0, 1)),
        ),
    }
    for task, (ours, peer) in tasks.items():
        report(
            f"ENVI {interleave} {size}: open, {task}",
            lambda ours=ours: ours(pw.read_cube(header).data),
            "SPy",
            lambda peer=peer: peer(spectral.open_image(str(header))),
            repeats=3,
        )


def time_saving(folder, cube):
    def spy():
        bands_last = np.moveaxis(cube.data, 0, -1)
        spectral.envi.save_image(str(folder / "spy.hdr"), bands_last, interleave="bsq", force=True)
        flush(folder / "spy.img")

    def plain_tiff():
        tifffile.imwrite(folder / "plain.tif", cube.data)
        flush(folder / "plain.tif")

    report("Save ENVI", lambda: pw.write_cube(folder / "c.hdr", cube), "SPy", spy, 3)
    report("Save OME-TIFF", lambda: pw.write_cube(folder / "c.ome.tif", cube), "tifffile", plain_tiff, 3)


def main():
    random = np.random.default_rng(0)
    print(f"{'Task':<44}{'ours, ms':>10}{'peer, ms':>10}{'speed':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side in (256, 1280):
            cube = pw.Cube(random.random((31, side, side), np.float32), np.arange(400, 701, 10))
            for interleave in ("bsq", "bil"):
                time_envi(folder, cube, interleave)
        time_saving(folder, cube)
        table, grid = folder / "table.csv", np.arange(350, 2501)
        for count in (1, 100):
            pw.write_spectra(
                table, [pw.Spectrum(random.random(len(grid)).round(6), grid) for _ in range(count)]
            )
            report(
                f"CSV of {count} x 2151", lambda: pw.read_spectra(table), "pandas", lambda: pd.read_csv(table)
            )


if __name__ == "__main__":
    main()
