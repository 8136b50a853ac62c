import numpy as np
import pytest
import torch

import napari_pinwheel as pw
from napari_pinwheel.core import encode_srgb
from napari_pinwheel.reconstruction import unseen
from napari_pinwheel.reconstruction.frame import measure_frame
from napari_pinwheel.reconstruction.hermitian import Inverse
from napari_pinwheel.reconstruction.inputs import load_inputs
from napari_pinwheel.reconstruction.linear import LinearSolver
from napari_pinwheel.reconstruction.noise import estimate_noise
from napari_pinwheel.reconstruction.prior import MODEL_ERROR, prior_on
from napari_pinwheel.training.matrices import Matrices

NM = np.arange(420, 661, 30.0)
CPU = torch.device("cpu")
BASIS_AT_500_NM = [0.122, 0.234, 0.003, -0.103, -0.273, 0.21, 0.013, 0.195, 0.126, -0.312, -0.085, 0.214]


def solver_for(views, shape, psf_shape=(4, 5)):
    rng = np.random.default_rng(0)
    camera = pw.Camera(
        pw.PSFStack(rng.random((len(NM), *psf_shape)) ** 4, NM), pw.builtin_response("Nikon 5100")
    )
    scene = (
        rng.random((len(NM), 1, 1)) + rng.normal(0, 0.02, (len(NM), *shape)).cumsum(axis=1).cumsum(axis=2) / 4
    )
    images = pw.simulate(camera, pw.Cube(scene, NM), read_noise=0.01)._asdict()
    frame = measure_frame(camera, load_inputs(camera, {view: images[view] for view in views}, "linear"))
    return LinearSolver.for_tiles(frame, shape, CPU), torch.from_numpy(frame.images)


def settle_fully(monkeypatch):
    for name, value in {"SLOW_SHARE": 1, "SWEEP_TOLERANCE": 0, "ROUND_TOLERANCE": 0}.items():
        monkeypatch.setattr(unseen, name, value)


@pytest.mark.parametrize("views", [("blurred",), ("blurred", "clear"), ("clear",)])
def test_it_is_the_gaussian_mean_given_the_seen_pixels_alone(views, monkeypatch):
    """The same estimate from dense matrices over the frame's own pixels, with no padding to fill."""
    settle_fully(monkeypatch)
    solver, images = solver_for(views, (9, 12))
    frame, grid, prior = solver.frame, solver.grid, prior_on(NM)
    kernels = np.einsum("cbhw,bk->ckhw", frame.camera.view_kernels(views), prior.basis)
    placed = np.zeros((*kernels.shape[:2], *grid))
    placed[..., : kernels.shape[2], : kernels.shape[3]] = kernels
    transfer = np.fft.fft2(np.roll(placed, [-(size // 2) for size in kernels.shape[2:]], (2, 3)))
    radius = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, grid), indexing="ij"))
    covariance = np.einsum("ahw,akl->klhw", prior.shape_weights(radius), prior.shapes)
    cross = np.einsum("klhw,clhw->kchw", covariance, transfer.conj())
    signal = np.einsum("ckhw,kdhw->cdhw", transfer, cross)
    for channel, variance in enumerate(frame.noise.mean):
        signal[channel, channel] = signal[channel, channel] * (1 + MODEL_ERROR**2) + variance
    rows, columns = np.indices((9, 12)).reshape(2, -1)

    def dense(spectra):
        lagged = np.fft.ifft2(spectra).real[..., rows[:, None] - rows, columns[:, None] - columns]
        return lagged.transpose(0, 2, 1, 3).reshape(len(spectra) * len(rows), -1)

    weighted = np.linalg.solve(dense(signal), (images - solver.mean_image).numpy().ravel())
    expected = (dense(cross) @ weighted).reshape(-1, 9, 12)
    components, residual = solver.solve(images, (0, 0), float)
    found = (components - solver.mean)[:, :9, :12].numpy()
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)
    unexplained = images - solver.photograph(components)[:, :9, :12]
    np.testing.assert_allclose(residual[:, :9, :12], unexplained, atol=0.01 * float(unexplained.abs().max()))


@pytest.mark.parametrize("views", [("blurred",), ("blurred", "clear")])
@pytest.mark.parametrize(("shape", "share_left"), [((90, 130), 0.05), ((37, 14), 0.15)])
def test_the_default_sweeps_give_what_the_whole_grid_gives(views, shape, share_left, monkeypatch):
    solver, images = solver_for(views, shape, (13, 13))
    centred = images - solver.mean_image
    monkeypatch.setattr(unseen, "HOLE_ROUNDS", 100)
    whole, padding = unseen.blend_edges(centred, solver.grid), torch.ones(len(images), *solver.grid) > 0
    padding[:, : shape[0], : shape[1]] = False
    floors = torch.tensor(-torch.inf)
    exact = unseen.HoleFiller(solver.grid, solver.precision).fill(whole, padding, floors, int)

    def error(padded):
        return solver.gain(padded - exact)[:, : shape[0], : shape[1]].norm()

    assert error(solver.fill(images, int) - solver.mean_image) < share_left * error(whole)


@pytest.mark.parametrize("name", ["gain", "photograph"])
def test_trainings_matrices_take_the_solvers_steps_and_pass_back_their_adjoints(name):
    solver, _ = solver_for(("blurred", "clear"), (9, 12))
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(2, 6 if name == "gain" else 12, *solver.grid, generator=generator).requires_grad_()
    result = getattr(Matrices(solver), name)(values)
    expected = getattr(solver, name)(values[1].detach())
    assert (result[1] - expected).norm() < 1e-3 * expected.norm()
    other = torch.randn(result.shape, generator=generator)
    (back,) = torch.autograd.grad(result, values, other)
    assert (result * other).sum().item() == pytest.approx((values * back).sum().item(), rel=1e-3)


def test_a_refilled_residual_forgets_what_was_guessed_in_its_padding():
    solver, images = solver_for(("blurred",), (40, 50), (13, 13))
    exact = solver.fill(images, int) - solver.mean_image
    wrong = exact + images.std() * torch.randn(exact.shape, generator=torch.Generator().manual_seed(0))
    wrong[:, :40, :50] = exact[:, :40, :50]

    def error(residual):
        return solver.gain(residual - exact)[:, :40, :50].norm()

    refilled = solver.refill(wrong.clone())
    assert torch.equal(refilled[:, :40, :50], exact[:, :40, :50])
    assert error(refilled) < 0.2 * error(wrong)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_planewise_inverse_is_lapacks(count):
    generator = torch.Generator().manual_seed(count)
    root = torch.randn(5, 7, count, count, dtype=torch.complex128, generator=generator)
    matrix, ridge = root @ root.mH, torch.linspace(0.1, 0.5, count)
    values = torch.randn(count, 5, 7, dtype=torch.complex64, generator=generator)
    expected = torch.linalg.solve(matrix + ridge.diag(), values.permute(1, 2, 0).cdouble()[..., None])[..., 0]
    found = Inverse(matrix.permute(2, 3, 0, 1), ridge.tolist(), CPU).apply(values)
    np.testing.assert_allclose(found.permute(1, 2, 0), expected, atol=1e-4)


def test_noise_is_measured_with_its_growth_and_through_edges():
    rng = np.random.default_rng(0)
    light = np.kron(rng.random((1, 12, 12)), np.ones((40, 40)))
    noise = estimate_noise(light + rng.normal(0, np.sqrt(1e-5 + 1e-4 * light)), "linear")
    assert noise.mean[0] == pytest.approx(1e-5 + 1e-4 * light.mean(), rel=0.1)
    assert noise.growth[0] == pytest.approx(1e-4, rel=0.2)


def test_stated_srgb_noise_is_carried_through_the_curve():
    noise = estimate_noise(np.full((1, 50, 50), 0.3), "srgb", stated=0.01)
    assert encode_srgb(0.3 + np.sqrt(noise.mean[0])) - encode_srgb(np.float64(0.3)) == pytest.approx(
        0.01, rel=0.02
    )


def test_the_prior_is_the_one_that_saved_weights_were_trained_on():
    """Weights work on these components, so new ones need a migration of users' weight files."""
    basis = prior_on(np.arange(400, 701, 10.0)).basis
    np.testing.assert_allclose(basis.T @ basis, np.eye(12), atol=1e-6)
    np.testing.assert_allclose(basis[10], BASIS_AT_500_NM, atol=1e-3)
