"""Repeat the papers' comparisons of optics with one method: Fresnel lens or spiral, wings, and inputs."""

import argparse
from pathlib import Path

import napari_pinwheel as pw
from napari_pinwheel.reconstruction import METHODS


def camera(design, response):
    """As in the papers, each PSF sums to 1, as if no light fell outside its window."""
    psf = design.psf()
    return pw.Camera(
        pw.PSFStack(psf.data / psf.data.sum(axis=(1, 2), keepdims=True), psf.wavelengths), response
    )


def print_table(title, rows):
    print(f"\n| {title} | PSNR (dB) | SSIM | SAM (rad) |\n|---|---:|---:|---:|")
    for label, score in rows:
        print(f"| {label} | {score.psnr:.2f} | {score.ssim:.3f} | {score.sam:.3f} |", flush=True)


def compare_optics(cubes, method, response):
    """Jeon's camera with each DOE. The clear image alone is the control."""
    spiral = pw.Design.preset("Jeon 2019")
    designs = {"Fresnel lens": pw.Design.preset("Fresnel lens")}
    designs |= {
        f"Spiral, {wings} wing{'s' * (wings > 1)}": spiral.replace(wings=wings) for wings in range(1, 7)
    }
    for label, design in designs.items():
        yield label, pw.evaluate(cubes, camera(design, response), method).means[0]
    yield "No DOE", pw.evaluate(cubes, camera(spiral, response), method, inputs="clear").means[0]


def compare_inputs(cubes, method):
    rig = camera(pw.Design.preset("Xu 2023"), pw.builtin_response("CIE to sRGB"))
    for score in pw.evaluate(
        cubes, rig, method, inputs=("blurred", "clear", "fusion"), encoding="srgb"
    ).means:
        yield score.inputs.capitalize(), score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubes", type=Path, help="a folder of cubes")
    parser.add_argument("--method", default=METHODS[0], choices=("learned", "linear", "tv"))
    parser.add_argument("--response", type=Path, help="for Jeon's camera; by default a Canon 5D Mark II's")
    options = parser.parse_args()
    sensor = (
        pw.read_response(options.response) if options.response else pw.builtin_response("Canon 5D Mark II")
    )
    print_table(f"Jeon's camera, {options.method}", compare_optics(options.cubes, options.method, sensor))
    print_table(f"Xu's camera, {options.method}", compare_inputs(options.cubes, options.method))
