from .library import TEMPLATES as TEMPLATES
from .result import Frame as Frame
from .result import Result as Result
from .running import run as run
from .template import Template as Template
