from .doe import DOE as DOE
from .materials import MATERIALS as MATERIALS
from .materials import refractive_index as refractive_index
from .relief import HeightMap as HeightMap
from .spiral import SpiralDOE as SpiralDOE
