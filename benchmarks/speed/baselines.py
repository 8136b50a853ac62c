"""Every method beside the papers' networks at full width, and beside deepinv's TV.

Install deepinv with `pip install --no-deps deepinv`, so that it does not replace torch, and then any
module that its import asks for.
"""

from functools import cache, partial

import numpy as np
import torch

import napari_pinwheel as pw
from napari_pinwheel.camera.operator import fast_grid, transfer_functions
from napari_pinwheel.reconstruction.papers.networks import build_network
from napari_pinwheel.reconstruction.weight_files import write_weights
from napari_pinwheel.training.recipes import RECIPES

from . import inputs
from .tables import PeerTable
from .timing import best, once

SIZE = inputs.Size(256, 256)
# deepinv's default is up to 1000 rounds for each proximal step. Fewer favour it here.
PEER_INNER_ROUNDS = 5
PEER_STEPS = 100


def untrained_weights(folder, method, views, camera):
    """The time does not depend on the weights' values."""
    recipe = RECIPES[method, "paper"]
    record = {"method": method, "views": views, "encoding": "linear"}
    record |= {"width": recipe.width, "stages": recipe.stages}
    write_weights(folder / f"{method}.safetensors", build_network(record, camera).state_dict(), record)
    return folder / f"{method}.safetensors"


@torch.no_grad()
def with_deepinv(deepinv, camera, image):
    """FISTA, with the transfer functions computed once and no padding."""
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
        max_iter=PEER_STEPS,
        early_stop=False,
    )
    images = torch.from_numpy(image).permute(2, 0, 1)[None]
    return solver(images, deepinv.physics.LinearPhysics(forward, adjoint))


def beside_deepinv(table, size, camera, blurred, costs):
    if (deepinv := inputs.import_peer("deepinv")) is None:
        peer, theirs = "deepinv is not installed", None
    else:
        peer, theirs = "deepinv's TV", once(partial(with_deepinv, deepinv, camera, blurred))
    for method, cost in costs.items():
        table.add(f"Blur-only, `{method}`", size, cost, peer, theirs)


def method_costs(camera, images, methods, **options):
    """Time each method once the camera is set up."""
    pw.reconstruct(camera, *images, method="linear")
    return {
        method: best(partial(pw.reconstruct, camera, *images, method=method, **options)) for method in methods
    }


def run(settings):
    table, camera = PeerTable("Methods"), inputs.camera()
    blur_only, fusion = ("Blur-only", ["blurred"], "jeon"), ("Fusion", ["blurred", "clear"], "xu")
    cases = [(SIZE, *blur_only), (SIZE, *fusion), (inputs.LARGE, *fusion)]
    simulated = cache(lambda size: pw.simulate(camera, inputs.scene(size)))
    for size, mode, views, paper in cases if inputs.LARGE in settings.sizes else cases[:2]:
        pair = simulated(size)
        images, weights = pair[: len(views)], untrained_weights(settings.folder, paper, views, camera)
        costs = method_costs(camera, images, ("linear", "learned", "tv") if size == SIZE else ["learned"])
        theirs = method_costs(camera, images, [paper], weights=weights)[paper]
        for method, cost in costs.items():
            table.add(f"{mode}, `{method}`", size, cost, f"`{paper}`, full width", theirs)
        if len(images) == 1:
            beside_deepinv(table, SIZE, camera, pair.blurred, costs)
