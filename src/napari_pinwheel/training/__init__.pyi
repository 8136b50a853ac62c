from .api import train as train
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .loop import Status as Status
