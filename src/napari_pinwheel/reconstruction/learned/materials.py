"""Measuring each material's hidden spectrum from all the edges that it has nearby.

One edge says little about what the colour filters cannot see. But if the scene is a sum of a few
maps, each with one unknown spectrum, the residual of a wide window is a small least-squares problem.
"""

import torch
from torch import Tensor

from ...core.progress import Tick
from ..linear import LinearSolver
from ..system import cached_window_system

# In cycles per pixel. Finer detail adds nothing. Without a clear image the maps' own detail is a
# guess, and the errors in a fine texture would be read as its spectrum.
HIGHEST_FREQUENCY, HIGHEST_WITHOUT_CLEAR = 0.1, 0.05
# Windows overlap by half. Under its taper, one holds about as many pixels as a training patch.
WINDOW = 256
TRAINED_PIXELS = 120**2
# No two views are calibrated exactly alike, so each material's colour may differ by this share in them.
COLOUR_MISMATCH = 0.02


class MaterialFit:
    """`hidden` is `(components, directions)`: the spectra that a material's may be a mix of."""

    def __init__(self, solver: LinearSolver, hidden: Tensor) -> None:
        self.hidden, device = hidden, hidden.device
        self.grid = solver.grid
        self.place((0, 0))
        grid = (self.axes[0].length, self.axes[1].length)
        if grid != solver.grid:
            frame = solver.frame
            solver = LinearSolver(frame, cached_window_system(frame.camera, frame.views, grid, device))
        highest = HIGHEST_FREQUENCY if "clear" in solver.frame.views else HIGHEST_WITHOUT_CLEAR
        self.reach = tuple(max(int(size * highest), 1) for size in grid)
        mixes = hidden.T.to(torch.complex64)
        transfer = torch.stack([self._coarse(row[: len(hidden)]) for row in solver.system.transfer])
        effects = (mixes @ transfer).transpose(0, 1)
        if len(solver.frame.views) == 2:
            blurred = torch.eye(len(transfer) // 2, len(transfer), device=device)
            effects = torch.cat([effects, COLOUR_MISMATCH * blurred[..., None] * transfer[:, 0]])
        precision = solver.precision.part(lambda plane: self._coarse(plane)[..., None, :])
        root = precision.inverse_diagonal.sqrt()
        response = precision.whiten(effects.transpose(0, 1).clone()) * root
        down, across = torch.fft.fftfreq(grid[0])[:, None], torch.fft.rfftfreq(grid[1])
        # The maps' pixels are half a pixel off, and a half-spectrum stands for its mirror image too.
        self.shift = 2 * torch.exp(-1j * torch.pi * self._coarse(down + across)).to(device)
        count = self._coarse((1.0 + (across > 0)).expand(len(down), -1)).to(device)
        self.taper = torch.outer(*(axis.taper for axis in self.axes))
        # More pixels share more of the same mistakes, so evidence past a training patch's counts for less.
        count *= min(TRAINED_PIXELS / float(self.taper.square().sum()), 1) ** 0.5
        self.pulling = precision.apply(effects.transpose(0, 1).clone()).conj_physical_() * count
        overlap = torch.einsum("ckf,clf->fkl", response.conj() * count, response).flatten(1)
        self.overlap = torch.stack([overlap.real, -overlap.imag], dim=1).flatten(0, 1)

    def place(self, corner: tuple[int, int]) -> None:
        """Line the windows up with the whole frame's, for a tile with this top left corner."""
        self.axes = [
            _Axis(size, start, self.hidden.device) for size, start in zip(self.grid, corner, strict=True)
        ]

    def hues(self, maps: Tensor, brightness: Tensor, residual: Tensor, tick: Tick) -> Tensor:
        """Return the `(tiles, rows, columns, components)` change for each unit of brightness that fits best.

        `maps` are `(tiles, rows, columns, materials)` and `brightness` has one channel. Both are half size.
        """
        shaded = (maps * brightness).permute(0, 3, 1, 2).contiguous()
        if all(axis.is_whole for axis in self.axes):
            return (maps.flatten(1, 2) @ self._spectra(shaded, residual)).unflatten(1, maps.shape[1:3])
        return torch.stack(
            [self._by_windows(*tile, tick) for tile in zip(maps, shaded, residual, strict=True)]
        )

    def _by_windows(self, maps: Tensor, shaded: Tensor, residual: Tensor, tick: Tick) -> Tensor:
        down, across = self.axes
        half_taper = torch.nn.functional.avg_pool2d(self.taper[None], 2)[0]
        hues = maps.new_zeros((*maps.shape[:2], len(self.hidden)))
        for rows, half_rows, row_shares in zip(down.pixels, down.half_pixels, down.shares, strict=True):
            tick()
            spectra = self._spectra(
                torch.stack(across.cut(shaded[:, half_rows], 2)).mul_(half_taper),
                torch.stack(across.cut(residual[:, rows], 1)).mul_(self.taper),
            )
            # Along a row of windows, each column of pixels has its own blend of their spectra.
            blended = torch.tensordot(across.shares.T, spectra, dims=1)
            change = (maps[half_rows].transpose(0, 1) @ blended).transpose(0, 1)
            hues.index_add_(0, half_rows, change * row_shares[half_rows, None, None])
        return hues

    def _spectra(self, shaded: Tensor, residual: Tensor) -> Tensor:
        """Return each window's `(materials, components)` spectra, under a unit prior on each unknown."""
        windows, materials, directions = *shaded.shape[:2], self.pulling.shape[1]
        spectra = self._coarse(torch.fft.rfft2(shaded, norm="ortho")) * self.shift
        pull = (self.pulling * self._coarse(torch.fft.rfft2(residual, norm="ortho"))[:, :, None]).sum(dim=1)
        vector = (spectra.conj_physical() @ pull.mT).real.reshape(windows, -1, 1)
        # One window's products fit a processor's cache.
        groups = spectra.split(1 if spectra.is_cpu else windows)
        products = (torch.view_as_real(one.conj()[:, :, None] * one[:, None]).flatten(3) for one in groups)
        matrix = torch.cat([product @ self.overlap for product in products])
        matrix = matrix.view(windows, materials, materials, directions, directions).transpose(2, 3)
        amounts = _ridge_solution(matrix.reshape(windows, materials * directions, -1), vector)
        return amounts.view(windows, materials, directions)[..., : self.hidden.shape[1]] @ self.hidden.T

    def _coarse(self, spectra: Tensor) -> Tensor:
        rows, columns = self.reach
        return torch.cat([spectra[..., : rows + 1, :columns], spectra[..., -rows:, :columns]], -2).flatten(-2)


def _ridge_solution(matrices: Tensor, vectors: Tensor) -> Tensor:
    # Double precision is needed, and of the GPUs only CUDA's have it.
    home = vectors.device if vectors.is_cuda else torch.device("cpu")
    matrices = matrices.to(home).double()
    ridge = 1 + 1e-5 * matrices.detach().amax(dim=(1, 2), keepdim=True)
    factor = torch.linalg.cholesky_ex(matrices + ridge * torch.eye(matrices.shape[1], device=home)).L
    half = torch.linalg.solve_triangular(factor, vectors.to(home).double(), upper=False)
    return torch.linalg.solve_triangular(factor.mT, half, upper=True).float().to(vectors.device)


class _Axis:
    """The windows along one side of a periodic grid. `shares` is `(windows, size / 2)`, and sums to 1."""

    def __init__(self, size: int, origin: int, device: torch.device) -> None:
        self.is_whole, self.length = size <= WINDOW, min(size, WINDOW)
        first = -origin % (WINDOW // 2)
        self.starts = (
            [0]
            if self.is_whole
            else [(start + first) % size for start in range(0, size - WINDOW // 8, WINDOW // 2)]
        )
        count = len(self.starts)
        offsets = torch.arange(self.length, device=device)
        self.pixels = (torch.tensor(self.starts, device=device)[:, None] + offsets) % size
        self.half_pixels = self.pixels[:, ::2] // 2
        self.taper = torch.sin(torch.pi * (offsets + 0.5) / self.length) ** int(not self.is_whole)
        weights = self.taper.view(-1, 2).mean(dim=1).square().expand(count, -1)
        shares = torch.zeros(count, size // 2, device=device).scatter_(1, self.half_pixels, weights)
        self.shares = shares / shares.sum(dim=0)

    def cut(self, planes: Tensor, binning: int) -> list[Tensor]:
        length = self.length // binning
        wrapped = torch.cat([planes, planes[..., :length]], dim=-1)
        return [wrapped.narrow(-1, start // binning, length) for start in self.starts]
