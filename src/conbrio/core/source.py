"""The package's source files, as they were when this process began to import them."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


FILES = {path: stamp for path in PACKAGE.rglob("*.py") if (stamp := _stamp(path))}


def is_unchanged() -> bool:
    """After an edit or an upgrade, a running process may hold any mixture of old modules and new."""
    return all(_stamp(path) == stamp for path, stamp in FILES.items())
