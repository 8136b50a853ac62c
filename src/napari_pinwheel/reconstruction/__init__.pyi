from .api import reconstruct as reconstruct
from .methods import ENCODINGS as ENCODINGS
from .methods import METHODS as METHODS
from .posterior import expected_error as expected_error
