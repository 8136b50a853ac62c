"""The camera and the prior at each spatial frequency of a periodic grid.

There the camera is a small matrix `A` from components to channels, the prior a covariance `S`,
and the noise a diagonal `N`. The linear estimate is `S A^H (A S A^H + N)^-1 y`.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..camera.devices import empty
from ..camera.operator import transfer_functions
from ..core.progress import Tick
from .hermitian import Inverse, row_blocks
from .prior import MODEL_ERROR, Prior, prior_on


class System:
    """All that depends on the camera and the grid alone.

    Attributes:
        transfer: For each channel of each view, its `(components, rows, columns // 2 + 1)` row of `A`.
        model_error: Each channel's part of `N` that grows with the signal.
    """

    def __init__(
        self,
        camera: Camera,
        views: Sequence[str],
        grid: tuple[int, int],
        device: torch.device,
        tick: Tick = int,
    ) -> None:
        self.grid, self.device = grid, device
        self.prior: Prior = prior_on(camera.wavelengths)
        radius = np.hypot(np.fft.fftfreq(grid[0])[:, None], np.fft.rfftfreq(grid[1]))
        self.weights = torch.from_numpy(self.prior.shape_weights(radius)).float()
        self.shapes = torch.from_numpy(self.prior.shapes)
        self.transfer: list[Tensor] = []
        for view in views:
            kernels = np.einsum("cbhw,bk->ckhw", camera.view_kernels([view]), self.prior.basis, optimize=True)
            point = kernels.shape[2:] == (1, 1)
            for row in torch.from_numpy(kernels).float():
                tick()
                self.transfer.append(row.to(torch.complex64) if point else transfer_functions(row, grid))
        self._anchors_by_block = [
            (rows, self.weights[:, rows].flatten(1).any(dim=1).nonzero().flatten().tolist())
            for rows in row_blocks(*radius.shape)
        ]
        # Double precision is needed here, and not every GPU has it, so this part stays on the CPU.
        self._signal = self._signal_covariance(tick)
        diagonal = [entries[-1] for entries in self._signal]
        self.model_error = (MODEL_ERROR**2 * torch.stack([entry.real.float() for entry in diagonal])).to(
            device
        )
        for entry in diagonal:
            entry *= 1 + MODEL_ERROR**2
        self.transfer = [row.to(device).expand(-1, *radius.shape) for row in self.transfer]
        self.weights, self.shapes = self.weights.to(device), self.shapes.float().to(device)

    def forward(self, components: Iterable[Tensor]) -> Tensor:
        """Apply `A` to each component's half-spectrum."""
        channels = empty((len(self.transfer), *self.weights.shape[1:]), self.transfer[0]).zero_()
        for component, *entries in zip(components, *self.transfer, strict=True):
            for channel, entry in zip(channels, entries, strict=True):
                channel.addcmul_(entry, component)
        return channels

    def back_project(self, weighted: Tensor) -> Tensor:
        """Apply `S A^H` to `(channels, ...)` half-spectra."""
        components = empty(self.transfer[0].shape, weighted)
        for rows, anchors in self._anchors_by_block:
            total = self._transposed(weighted[:, rows].conj_physical(), rows)
            torch.conj_physical(self._covariance_times(total, rows, anchors), out=components[:, rows])
        return components

    def precision(self, noise: Sequence[float]) -> Inverse:
        """Return `(A S A^H + N)^-1` for each channel's noise variance, as a multiple of the prior's scale."""
        return Inverse(self._signal, noise, self.device)

    def _transposed(self, channels: Tensor, rows: slice) -> Tensor:
        total = self.transfer[0][:, rows] * channels[0]
        for row, channel in zip(self.transfer[1:], channels[1:], strict=True):
            total.addcmul_(row[:, rows], channel)
        return total

    def _covariance_times(self, components: Tensor, rows: slice, anchors: list[int]) -> Tensor:
        real = torch.view_as_real(components)
        total = torch.zeros_like(real).flatten(1)
        for anchor in anchors:
            weight = self.weights[anchor, rows].repeat_interleave(2).to(real.dtype)
            total.addcmul_(self.shapes[anchor] @ real.flatten(1), weight)
        return torch.view_as_complex(total.view(real.shape))

    def _signal_covariance(self, tick: Tick) -> list[list[Tensor]]:
        """Return the lower triangle of `A S A^H`. For two views it is nearly singular at low frequency."""
        plane = self.weights.shape[1:]
        signal = [
            [torch.empty(plane, dtype=torch.complex128) for _ in range(row + 1)]
            for row in range(len(self.transfer))
        ]
        for rows, anchors in self._anchors_by_block:
            tick()
            transfer = [
                row.expand(-1, *plane)[:, rows].to(torch.complex128).contiguous() for row in self.transfer
            ]
            for column, entries in enumerate(transfer):
                spread = self._covariance_times(entries, rows, anchors).conj_physical_()
                for row in range(column, len(transfer)):
                    torch.sum(transfer[row] * spread, dim=0, out=signal[row][column][rows])
        return signal


class SystemCache:
    """Keeps two, so that a quick look or the filling of gaps does not evict the full frame's."""

    def __init__(self) -> None:
        self._slot = lru_cache(maxsize=2)(self._empty_slot)
        self.cache_clear = self._slot.cache_clear

    @staticmethod
    def _empty_slot(*_key: object) -> list[System]:
        return []

    def __call__(
        self,
        camera: Camera,
        views: tuple[str, ...],
        grid: tuple[int, int],
        device: torch.device,
        tick: Tick = int,
    ) -> System:
        slot = self._slot(camera, views, grid, device)
        if not slot:
            slot.append(System(camera, views, grid, device, tick))
        return slot[0]


cached_system, cached_window_system = SystemCache(), SystemCache()
