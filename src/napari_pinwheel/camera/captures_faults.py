"""Hot and dead pixels. Left in, each one rings across the cube like a bright star that the DOE missed."""

import numpy as np

from .captures_mosaic import STRIP_ROWS, on_strips

SPIKE_SIGMAS = 5
# A point of light gives the pixels beside it at least this share of what it gives its own.
LEAST_SPILL = 0.05
SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def mosaic_spikes(mosaic: np.ndarray) -> np.ndarray:
    """Find the pixels that stand out from their own colour, where the colours beside them show nothing."""
    spikes = np.zeros(mosaic.shape, dtype=bool)

    def search(top: int) -> None:
        strip = mosaic[top - 4 : top + STRIP_ROWS + 4]
        bump = strip[:-4, 2:-2] + strip[4:, 2:-2]
        bump += strip[2:-2, :-4]
        bump += strip[2:-2, 4:]
        bump *= -0.25
        bump += strip[2:-2, 2:-2]
        size = np.abs(bump[2:-2, 2:-2])
        noise = 1.48 * float(np.median(size[::7, ::7]))
        row, column = np.divmod(np.flatnonzero(size > SPIKE_SIGMAS * noise + 1e-5), size.shape[1])
        sign, height = np.sign(bump[row + 2, column + 2]), size[row, column]
        # The sides, the corners, and the same colour's corners: none of their bumps feels this pixel.
        offsets = np.array([*SIDES, *CORNERS, *np.multiply(CORNERS, 2)])
        around = sign * bump[row + 2 + offsets[:, :1], column + 2 + offsets[:, 1:]]
        alone = height**2 > SPIKE_SIGMAS**2 * np.mean(around**2, axis=0)
        alone &= around[:4].mean(axis=0) < LEAST_SPILL * height + noise
        # A spike also dents the bumps of its own colour's neighbours, but only it is past all of them.
        for down, across in SIDES:
            other = strip[row + 4 + 2 * down, column + 4 + 2 * across]
            alone &= sign * (strip[row + 4, column + 4] - other) > height / 3
        spikes[top + row[alone], column[alone] + 4] = True

    if mosaic.shape[1] > 8:
        on_strips(search, 4, len(mosaic) - 4)
    return spikes


def fill_from_neighbours(values: np.ndarray, faulty: np.ndarray, step: int) -> tuple[np.ndarray, ...]:
    """In place, give faulty pixels the mean of the sound ones `step` away. Return those filled."""
    row, column, channel = np.unravel_index(np.flatnonzero(faulty), faulty.shape)
    total, count = np.zeros((2, len(row)), dtype=np.float32)
    for down, across in SIDES:
        rows, columns = row + step * down, column + step * across
        inside = (rows >= 0) & (rows < values.shape[0]) & (columns >= 0) & (columns < values.shape[1])
        neighbour = np.where(inside, rows, row), np.where(inside, columns, column), channel
        total += values[neighbour] * ~faulty[neighbour]
        count += ~faulty[neighbour]
    filled = row[count > 0], column[count > 0], channel[count > 0]
    values[filled] = total[count > 0] / count[count > 0]
    return filled
