from .metrics import CubeComparison as CubeComparison
from .metrics import compare_cubes as compare_cubes
from .rendering import false_colour as false_colour
from .rendering import picture as picture
from .rendering import true_colour as true_colour
from .rendering import wavelength_colour as wavelength_colour
