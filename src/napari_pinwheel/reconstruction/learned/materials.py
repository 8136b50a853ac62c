"""Measuring each material's hidden spectrum from every edge that it has in the frame.

One edge says little about what the colour filters cannot see. But if the scene is a sum of a few
maps, each with one unknown spectrum, the whole frame's residual is a small least-squares problem.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..linear import LinearSolver

# In cycles per pixel. Finer detail was measured to add nothing.
HIGHEST_FREQUENCY = 0.1
# More pixels share more of the same mistakes, so evidence past this many counts for less.
TRAINED_PIXELS = 120**2
EVIDENCE_EXPONENT = 0.5


class Evidence(NamedTuple):
    """Normal equations over (material, hidden direction). Those of several tiles add up."""

    matrix: Tensor
    vector: Tensor
    pixels: int

    def plus(self, other: "Evidence") -> "Evidence":
        return Evidence(self.matrix + other.matrix, self.vector + other.vector, self.pixels + other.pixels)

    def solve(self, hidden: Tensor) -> Tensor:
        """Return the `(components, materials)` spectra, under a unit prior on each unknown."""
        weight = min(TRAINED_PIXELS / self.pixels, 1) ** EVIDENCE_EXPONENT
        matrix, vector = weight * self.matrix.cpu().double(), weight * self.vector.cpu().double()
        ridge = 1 + 1e-5 * matrix.diagonal().max().detach()
        amounts = torch.linalg.solve(matrix + ridge * torch.eye(len(vector)), vector)
        return hidden @ amounts.float().to(hidden.device).view(-1, hidden.shape[1]).T


class MaterialFit:
    """Turns a tile's material maps and residual into evidence."""

    def __init__(self, solver: LinearSolver, hidden: Tensor) -> None:
        self.grid = solver.grid
        self.reach = tuple(max(int(size * HIGHEST_FREQUENCY), 1) for size in self.grid)
        self.lower = [[self._coarse(entry) for entry in entries] for entries in solver.precision.lower]
        self.root = self._coarse(solver.precision.inverse_diagonal).sqrt()
        transfer = [hidden.T.cfloat() @ self._coarse(row[: len(hidden)]) for row in solver.system.transfer]
        self.response = self._whitened(torch.stack(transfer, dim=1))
        down, across = torch.fft.fftfreq(self.grid[0])[:, None], torch.fft.rfftfreq(self.grid[1])
        # A half-spectrum stands for its mirror image too, and the maps' pixels are half a pixel off.
        self.count = self._coarse((1.0 + (across > 0)).expand(len(down), -1)).to(hidden.device)
        self.shift = torch.exp(-1j * torch.pi * self._coarse(down + across)).to(hidden.device)
        overlap = torch.einsum("kcf,lcf->fkl", self.response.conj(), self.response).flatten(1)
        self.overlap = torch.stack([overlap.real, -overlap.imag], dim=1).mul_(self.count[:, None, None])

    def evidence(self, maps: Tensor, residual: Tensor) -> Evidence:
        """Take `(materials, ...)` maps at half size, and the `(channels, ...)` residual."""
        materials, directions = len(maps), len(self.response)
        spectra = 2 * self._coarse(torch.fft.rfft2(maps, norm="ortho")) * self.shift
        whitened = self._whitened(self._coarse(torch.fft.rfft2(residual, norm="ortho")))
        pull = (self.response.conj() * whitened).sum(dim=1) * self.count
        pairs = torch.view_as_real(spectra.conj()[:, None] * spectra).view(materials**2, -1)
        matrix = (pairs @ self.overlap.flatten(0, 1)).view(materials, materials, directions, directions)
        vector = (spectra.conj() @ pull.T).real.flatten()
        return Evidence(matrix.transpose(1, 2).reshape(len(vector), -1), vector, residual[0].numel())

    def _coarse(self, spectra: Tensor) -> Tensor:
        rows, columns = self.reach
        return torch.cat([spectra[..., : rows + 1, :columns], spectra[..., -rows:, :columns]], -2).flatten(-2)

    def _whitened(self, spectra: Tensor) -> Tensor:
        """Whiten `(..., channels, frequencies)`, without writing in place, so that gradients pass."""
        done: list[Tensor] = []
        for channel, entries in zip(spectra.unbind(-2), self.lower, strict=True):
            done.append(channel - sum(entry * earlier for entry, earlier in zip(entries, done, strict=True)))
        return torch.stack(done, dim=-2) * self.root
