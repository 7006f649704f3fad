"""What every part stands on: errors, files, memory, random streams, threads and compilation."""

# SciPy and scikit-learn import these two, which fails once the main thread has ended. Ours are lazy imports, and so may
# come as late as that, in another thread.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401

from conbrio.core import source as source  # which notes the files' state before any other module is read
