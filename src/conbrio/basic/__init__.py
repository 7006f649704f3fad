"""Neuro-Basic: a BASIC whose functions are the simulator's (Müller, Kocheisen and Gunzinger 1993, section 3).

text -> syntax.py -> expressions.py, compiler.py -> bcode.py -> machine.py, translation.py -> table.py, library/
"""

from conbrio.basic.compiler import compile_source
from conbrio.basic.context import Context
from conbrio.basic.errors import BasicError
from conbrio.basic.running import run
from conbrio.basic.table import builtin

__all__ = ["BasicError", "Context", "builtin", "compile_source", "run"]
