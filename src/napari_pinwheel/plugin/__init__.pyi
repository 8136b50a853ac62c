from .layers import layer_data as layer_data
from .layers import show as show
