from .model import VIEWS as VIEWS
from .model import Camera as Camera
from .operator import CameraOperator as CameraOperator
from .psf_preparation import prepare_psf as prepare_psf
from .responses import BUILTIN_RESPONSES as BUILTIN_RESPONSES
from .responses import builtin_response as builtin_response
from .simulation import Capture as Capture
from .simulation import simulate as simulate
