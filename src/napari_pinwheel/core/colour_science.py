"""Loading colour-science, which is slow and so left until it is needed."""

from typing import Any

import numpy as np


def load_colour() -> Any:
    # Its import switches NumPy to an old way of printing, in the user's console too.
    with np.printoptions():
        import colour
    return colour
