import gc
import os
import sys
from pathlib import Path

import numpy as np
import pytest


def pytest_configure(config):
    gc.set_threshold(50_000)  # as the command does
    # Idle threads of PyTorch and BLAS would spin on the core that another test needs.
    os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")
    # uv installs no bytecode, so with PYTHONDONTWRITEBYTECODE each process would compile SciPy's source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.pycache_prefix = os.environ.setdefault("PYTHONPYCACHEPREFIX", str(config.rootpath / ".pytest_cache/bytecode"))
    sys.dont_write_bytecode = False


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data")
    return folder


@pytest.fixture(scope="session")
def digits():
    """scikit-learn's 8 x 8 digits within 0..1, shuffled."""
    from sklearn.datasets import load_digits  # once bytecode is kept

    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    return (X[order] / 16).astype(np.float32), y[order]


def pytest_collection_finish():
    gc.freeze()
