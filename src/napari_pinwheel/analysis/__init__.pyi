from .metrics import CubeComparison as CubeComparison
from .metrics import compare_cubes as compare_cubes
from .rendering import true_colour as true_colour
from .rendering import wavelength_colour as wavelength_colour
