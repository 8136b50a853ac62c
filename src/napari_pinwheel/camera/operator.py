"""The camera as a linear operator in torch."""

from collections.abc import Iterable, Sequence

import torch
from scipy.fft import next_fast_len

from ..core import require_choice
from .devices import choose_device, empty
from .model import VIEWS, Camera

LARGE_PLANE = 2**17


def fast_grid(rows: int, columns: int) -> tuple[int, int]:
    """Return the next even size that FFTs are quick at."""
    return 2 * next_fast_len((rows + 1) // 2, real=True), 2 * next_fast_len((columns + 1) // 2, real=True)


def transfer_functions(kernels: torch.Tensor, grid: Sequence[int]) -> torch.Tensor:
    """Return the half-spectra of `(..., rows, columns)` kernels centred on `size // 2`, on a periodic grid.

    Two matrix products do it, which for a small kernel is quicker than an FFT of mostly zeros.
    """
    complex_type = kernels.dtype.to_complex()

    def waves(size: int, period: int, count: int) -> torch.Tensor:
        turns = torch.outer(torch.arange(count), torch.arange(size) - size // 2).double() / period
        return torch.exp(-2j * torch.pi * turns).to(complex_type).to(kernels.device)

    down = waves(kernels.shape[-2], grid[0], grid[0])
    across = waves(kernels.shape[-1], grid[1], grid[1] // 2 + 1)
    return down @ (kernels.to(complex_type) @ across.T)


def _one_at_a_time(stack: torch.Tensor, grid: Sequence[int]) -> bool:
    return stack.is_cpu and grid[0] * grid[1] >= LARGE_PLANE


def plane_spectra(planes: torch.Tensor) -> Iterable[torch.Tensor]:
    """Return each plane's half-spectrum. On a CPU, large ones are made only as they are needed."""
    return (
        map(torch.fft.rfft2, planes) if _one_at_a_time(planes, planes.shape[1:]) else torch.fft.rfft2(planes)
    )


def inverse_fft(spectra: torch.Tensor, grid: Sequence[int]) -> torch.Tensor:
    """Return the planes of `(count, rows, columns // 2 + 1)` half-spectra.

    torch copies its input first. On a CPU, that is twice as quick for large planes taken one at a time.
    """
    if not _one_at_a_time(spectra, grid):
        return torch.fft.irfft2(spectra, s=grid)
    planes = empty((len(spectra), *grid), spectra.real)
    for index, spectrum in enumerate(spectra):
        planes[index] = torch.fft.irfft2(spectrum, s=grid)
    return planes


class CameraOperator:
    """Takes a scene to the noise-free image of one view, and back by the adjoint.

    Light from outside the frame blurs into it, so the scene is larger than the image by `margins`:
    `((above, below), (left, right))`. Scenes are `(bands, rows, columns)` and images
    `(channels, rows, columns)`.
    """

    def __init__(self, camera: Camera, view: str = "blurred", device: str | None = None) -> None:
        require_choice("view", view, VIEWS)
        self.device = choose_device(device)
        self.kernels = torch.from_numpy(camera.view_kernels([view])).to(self.device)
        self.margins = tuple(((size - 1) // 2, size // 2) for size in self.kernels.shape[2:])

    def forward(self, scene: Iterable[torch.Tensor]) -> torch.Tensor:
        """The scene may also be an iterator of bands, so that only one is on the device at a time."""
        is_point = self.kernels.shape[2:] == (1, 1)
        total = None
        for band, kernels in zip(scene, self.kernels.unbind(1), strict=True):
            rows, columns = band.shape
            grid = fast_grid(rows, columns)
            if not is_point:
                kernels, band = transfer_functions(kernels, grid), torch.fft.rfft2(band, s=grid)
            total = kernels * band if total is None else total.addcmul_(kernels, band)
        assert total is not None
        (above, below), (left, right) = self.margins
        image = total if is_point else torch.fft.irfft2(total, s=grid)
        return image[:, above : rows - below, left : columns - right]

    def adjoint(self, image: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(image, (*self.margins[1], *self.margins[0]))
        _, rows, columns = padded.shape
        grid = fast_grid(rows, columns)
        spectrum = torch.fft.rfft2(padded, s=grid)
        bands = (
            torch.fft.irfft2((transfer_functions(kernels, grid).conj() * spectrum).sum(0), s=grid)
            for kernels in self.kernels.unbind(1)
        )
        return torch.stack([band[:rows, :columns] for band in bands])
