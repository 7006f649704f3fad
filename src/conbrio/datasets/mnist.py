"""The MNIST digits of LeCun, Cortes and Burges, downloaded and checked."""

from collections.abc import Sequence
from pathlib import Path

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import PathLike, check_writable

# The mirrors and MD5 sums that torchvision lists.
MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/")
FILES = {
    "train_images": ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
    "train_labels": ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
    "test_images": ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
    "test_labels": ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
}


def fetch_mnist(folder: PathLike | None = None, *, mirror: str | None = None) -> dict[str, Path]:
    """Download whichever of the four IDX files `folder` lacks, and return the paths of all four.

    Parameters
    ----------
    folder : by default, the current one. No file in it is replaced.
    mirror : the address to download from, in place of the usual ones.

    Examples
    --------
    >>> cb.fetch_mnist("mnist")["train_images"].name  # doctest: +SKIP
    'train-images-idx3-ubyte.gz'
    >>> np.zeros(4).tofile("train-images-idx3-ubyte.gz")
    >>> cb.fetch_mnist()  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    conbrio.core.errors.InputError: train-images-idx3-ubyte.gz exists and differs from the published file...
    """
    import pooch

    home = Path(folder or ".").expanduser()
    missing = [(home / name, md5) for name, md5 in FILES.values() if not (home / name).exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
        for name, md5 in FILES.values():
            if (home / name).exists() and pooch.file_hash(str(home / name), "md5") != md5:
                raise InputError(
                    f"{home / name} exists and differs from the published file. Move it, or choose another folder."
                )
    except OSError as error:
        raise InputError(f"Cannot use {error.filename}: {error.strerror}. Choose another folder.") from error
    for path, md5 in missing:
        check_writable(path)
        _download(path, md5, [mirror] if mirror else MIRRORS)
    return {key: home / name for key, (name, _) in FILES.items()}


def _download(path: Path, md5: str, mirrors: Sequence[str]) -> None:
    import pooch

    failures = []
    for mirror in mirrors:
        url = f"{mirror.rstrip('/')}/{path.name}"
        try:
            pooch.retrieve(url, f"md5:{md5}", path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=30))
        except OSError as error:
            response = getattr(error, "response", None)
            cause = error.strerror or type(error).__name__ if response is None else f"status {response.status_code}"
            failures.append(f"{mirror} failed ({cause})")
        except ValueError:
            failures.append(f"{mirror} sent a file with the wrong checksum")
        else:
            return
    raise ConbrioError(
        f"Could not download {path.name}: {'; '.join(failures)}. Check the connection, or name another mirror."
    )
