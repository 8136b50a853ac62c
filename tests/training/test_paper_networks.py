"""The networks against the papers' text."""

import numpy as np
import pytest
import torch
from scipy.ndimage import convolve
from torch import nn

from napari_pinwheel.camera.operator import transfer_functions
from napari_pinwheel.reconstruction.papers import jeon, xu
from napari_pinwheel.training.loop import Status
from napari_pinwheel.training.recipes import RECIPES


def convolutions(module):
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
    return [(layer.kernel_size[0], layer.in_channels, layer.out_channels) for layer in layers]


def dense_camera(kernels, grid):
    units = np.eye(np.prod(grid)).reshape(-1, *grid)
    return np.block(
        [
            [
                np.stack([convolve(unit, psf, mode="wrap").ravel() for unit in units], axis=1)
                for psf in channel
            ]
            for channel in kernels
        ]
    )


def test_a_stage_is_equation_21():
    rng, grid, step, penalty = np.random.default_rng(0), (6, 8), 0.3, 0.7
    kernels = rng.random((3, 4, 3, 5))
    phi = dense_camera(kernels, grid)
    image, cube, prior = (rng.normal(size=(1, count, *grid)) for count in (3, 4, 4))
    phi_bar = (1 - step * penalty) * np.eye(phi.shape[1]) - step * phi.T @ phi
    expected = phi_bar @ cube.ravel() + step * phi.T @ image.ravel() + step * penalty * prior.ravel()
    transfer = transfer_functions(torch.tensor(kernels), grid)
    spectra = torch.fft.rfft2(torch.tensor(image))
    found = jeon.gradient_step(torch.tensor(cube), torch.tensor(prior), spectra, transfer, step, penalty)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-10)


def test_the_stages_start_from_the_back_projection_and_each_has_its_own_step_and_penalty():
    rng = np.random.default_rng(1)
    kernels, image = rng.random((3, 4, 3, 3), np.float32), rng.random((1, 3, 8, 8), np.float32)
    network = jeon.JeonNetwork(kernels, width=4, stages=3).requires_grad_(False)
    network.steps.copy_(torch.tensor([0.5, 0.8, 0.3]))
    network.penalties.copy_(torch.tensor([0.2, 0.6, 0.9]))
    network.priors = nn.ModuleList(nn.Tanh() for _ in range(3))
    phi = dense_camera(kernels, (8, 8))
    norm = np.linalg.norm(phi, 2)
    phi, measured = phi / norm, image.ravel() / norm
    cube = prior = phi.T @ measured
    for step, penalty in ((0.5, 0.2), (0.8, 0.6), (0.3, 0.9)):
        cube = cube - step * (phi.T @ (phi @ cube - measured) + penalty * (cube - prior))
        prior = np.tanh(cube)
    np.testing.assert_allclose(network(torch.tensor(image)).ravel(), prior, atol=1e-5)


def test_the_prior_is_a_four_level_u_net_of_64_features():
    with torch.device("meta"):
        prior = jeon.PriorNetwork(25, RECIPES["jeon", "paper"].width)
    layers = convolutions(prior)
    assert (layers[0], layers[-1]) == ((3, 25, 64), (3, 64, 25))
    assert [len(convolutions(level)) for level in [*prior.contracting, *prior.expanding]] == [2] * 7
    assert [convolutions(level)[0][1] for level in prior.expanding] == [512, 256, 128]


def test_soft_threshold():
    values = torch.linspace(-1, 1, 41)
    torch.testing.assert_close(jeon.soft_threshold(values, torch.tensor(0.3)), nn.Softshrink(0.3)(values))


def test_feature_extraction_block():
    block = xu.FeatureExtractionBlock(3, 8)
    assert convolutions(block) == [(3, 3, 8), (7, 8, 8), (5, 8, 8), (3, 8, 8), (1, 8, 8), (3, 32, 8)]
    assert isinstance(block.last[-1], nn.PReLU)
    assert block(torch.rand(1, 3, 10, 14)).shape == (1, 8, 10, 14)


def test_double_residual_block_concatenates():
    block, features = xu.DoubleResidualBlock(5), torch.rand(1, 5, 6, 7)
    assert [inputs for _, inputs, _ in convolutions(block)] == [5, 5, 10]
    assert block(features).shape == (1, 10, 6, 7)
    assert torch.equal(block(features)[:, :5], features)


@pytest.mark.parametrize("branches", [1, 2])
def test_each_image_has_a_branch_of_its_own(branches):
    network = xu.XuNetwork(3, branches, 31, width=4, srgb=False)
    images = torch.rand(1, 3 * branches, 8, 12, requires_grad=True)
    cube = network(images)
    cube.sum().backward()
    assert cube.shape == (1, 31, 8, 12)
    assert images.grad.abs().sum(dim=(0, 2, 3)).all()
    assert len({branch.first.weight.data_ptr() for branch in network.extract}) == branches


@pytest.mark.parametrize(("method", "patches", "epochs"), [("jeon", 30_000, 10), ("xu", 8_980, 20)])
def test_the_papers_rates_halve_on_their_epochs(method, patches, epochs):
    recipe = RECIPES[method, "paper"]
    halving = epochs * patches / 16 / recipe.steps
    shares = [recipe.schedule(Status(fraction=halving * part)) for part in (0, 0.99, 1.01, 2.01)]
    assert shares == [1, 1, 0.5, 0.25]
