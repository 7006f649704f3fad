"""Cellular neural nets (Chua and Yang 1988): images processed by cells that see only their neighbours."""

from conbrio.cellular.library import TEMPLATES
from conbrio.cellular.result import Frame, Result
from conbrio.cellular.running import run
from conbrio.cellular.template import Template

__all__ = ["TEMPLATES", "Frame", "Result", "Template", "run"]
