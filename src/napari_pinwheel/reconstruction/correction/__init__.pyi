from .gaps import fill_gaps as fill_gaps
from .options import HAZE_MODES as HAZE_MODES
from .pipeline import correct as correct
