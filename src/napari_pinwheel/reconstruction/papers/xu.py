"""The two-branch fusion network of Xu et al. 2023, section 4, on the outline of TFNet."""

import torch
from torch import Tensor, nn

from ...core import encode_srgb

KERNEL_SIZES = (7, 5, 3, 1)


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2)


def _activated(layer: nn.Module) -> nn.Module:
    return nn.Sequential(layer, nn.PReLU())


class FeatureExtractionBlock(nn.Module):
    """A 3 x 3 convolution, four of different sizes side by side, and a 3 x 3 over them all."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = _convolution(inputs, width)
        self.scales = nn.ModuleList(_convolution(width, width, size) for size in KERNEL_SIZES)
        self.last = _activated(_convolution(len(KERNEL_SIZES) * width, width))

    def forward(self, image: Tensor) -> Tensor:
        features = self.first(image)
        return self.last(torch.cat([scale(features) for scale in self.scales], dim=1))


class DoubleResidualBlock(nn.Module):
    """Doubles the channels. The input is joined on twice, by concatenation rather than addition."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _activated(_convolution(width, width))
        self.second = _activated(_convolution(width, width))
        self.third = _activated(_convolution(2 * width, width))

    def forward(self, features: Tensor) -> Tensor:
        joined = torch.cat([features, self.second(self.first(features))], dim=1)
        return torch.cat([features, self.third(joined)], dim=1)


class XuNetwork(nn.Module):
    """From linear `(tiles, channels, rows, columns)` images to cubes. Sizes are multiples of 4.

    Args:
        branches: One for each view. Their channels are stacked in the images.
        srgb: Whether the branches see the images through the sRGB curve, as in the paper.
    """

    def __init__(self, channels: int, branches: int, bands: int, width: int, srgb: bool) -> None:
        super().__init__()
        self.srgb = srgb
        self.extract = nn.ModuleList(FeatureExtractionBlock(channels, width) for _ in range(branches))
        self.halve = nn.ModuleList(
            _activated(nn.Conv2d(width, 2 * width, 2, stride=2)) for _ in range(branches)
        )
        self.fuse = DoubleResidualBlock(2 * branches * width)
        self.coarse = nn.Sequential(
            _activated(nn.Conv2d(4 * branches * width, 8 * width, 2, stride=2)),
            DoubleResidualBlock(8 * width),
            _activated(nn.ConvTranspose2d(16 * width, 4 * width, 2, stride=2)),
        )
        self.middle = nn.Sequential(
            _convolution(4 * (branches + 1) * width, 4 * width, 1),
            DoubleResidualBlock(4 * width),
            _activated(nn.ConvTranspose2d(8 * width, 2 * width, 2, stride=2)),
        )
        self.fine = nn.Sequential(
            _convolution((branches + 2) * width, 2 * width, 1),
            DoubleResidualBlock(2 * width),
            _convolution(4 * width, bands),
        )

    def forward(self, images: Tensor) -> Tensor:
        if self.srgb:
            images = torch.from_numpy(encode_srgb(images.cpu().numpy())).to(images)
        fine = [
            extract(view.contiguous(memory_format=torch.channels_last))
            for extract, view in zip(self.extract, images.chunk(len(self.extract), dim=1), strict=True)
        ]
        fused = self.fuse(torch.cat([halve(part) for halve, part in zip(self.halve, fine, strict=True)], 1))
        middle = self.middle(torch.cat([self.coarse(fused), fused], dim=1))
        return self.fine(torch.cat([middle, *fine], dim=1)).float()
