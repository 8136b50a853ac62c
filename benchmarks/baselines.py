"""Time every method on a crop of the sample, with the papers' networks at full width, beside deepinv's TV."""

import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

import napari_pinwheel as pw
from napari_pinwheel.camera.operator import fast_grid, transfer_functions
from napari_pinwheel.core import as_fraction
from napari_pinwheel.reconstruction.papers.networks import build_network
from napari_pinwheel.reconstruction.weight_files import write_weights
from napari_pinwheel.sample import load_sample
from napari_pinwheel.training.recipes import RECIPES

SIDE = 256
# deepinv's default is up to 1000 rounds for each proximal step. Fewer favour it here.
PEER_INNER_ROUNDS = 5


def seconds(work, repeats=2):
    """Return the least wall and CPU time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return np.min(times, axis=0)


def untrained_weights(folder, method, views, camera):
    """The time does not depend on the weights' values."""
    recipe = RECIPES[method, "paper"]
    record = {"method": method, "views": views, "encoding": "linear"}
    record |= {"width": recipe.width, "stages": recipe.stages}
    write_weights(folder / f"{method}.safetensors", build_network(record, camera).state_dict(), record)
    return folder / f"{method}.safetensors"


@torch.no_grad()
def with_deepinv(camera, image):
    """100 FISTA steps, with the transfer functions computed once and no padding."""
    import deepinv

    grid = fast_grid(*image.shape[:2])
    transfer = transfer_functions(torch.tensor(camera.kernels), grid)

    def forward(cube, **_):
        return torch.fft.irfft2((transfer * torch.fft.rfft2(cube)).sum(dim=1))[None]

    def adjoint(images, **_):
        return torch.fft.irfft2((transfer.conj() * torch.fft.rfft2(images)[0, :, None]).sum(dim=0))[None]

    solver = deepinv.optim.FISTA(
        data_fidelity=deepinv.optim.L2(),
        prior=deepinv.optim.TVPrior(n_it_max=PEER_INNER_ROUNDS),
        stepsize=1 / np.linalg.norm(camera.kernels.sum(axis=(2, 3)), ord=2).item() ** 2,
        lambda_reg=1e-4,
        max_iter=100,
        early_stop=False,
    )
    images = torch.from_numpy(image).permute(2, 0, 1)[None]
    return solver(images, deepinv.physics.LinearPhysics(forward, adjoint))


def main(folder):
    sample = load_sample()
    camera = sample.camera
    images = {view: as_fraction(getattr(sample, view)[:SIDE, :SIDE]) for view in ("blurred", "clear")}
    print(f"{SIDE} x {SIDE} x {len(camera.wavelengths)}{'wall (s)':>27}{'CPU (s)':>10}")

    def report(label, times):
        print(f"{label:32}{times[0]:9.3f}{times[1]:10.3f}", flush=True)

    for views, paper in ((["blurred"], "jeon"), (["blurred", "clear"], "xu")):
        for method in ("linear", "learned", "tv", paper):
            options = {view: images[view] for view in views} | {"method": method}
            if method == paper:
                options["weights"] = untrained_weights(folder, method, views, camera)
            times = seconds(lambda options=options: pw.reconstruct(camera, **options))
            report(f"{method}, {' and '.join(views)}", times)
    if find_spec("deepinv"):
        import_module("deepinv")
        report("deepinv TV, blurred", seconds(lambda: with_deepinv(camera, images["blurred"]), repeats=1))
    else:
        print("Install deepinv to time its TV solver.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
