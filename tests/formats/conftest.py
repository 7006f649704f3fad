import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse


@pytest.fixture
def images():
    """Twelve 8-bit images that are not square, so that a swap of axes shows."""
    return np.random.default_rng(0).integers(0, 256, (12, 5, 4), np.uint8)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["v5", "v7.3"])
def save_mat(request, tmp_path):
    """Saves variables in each of MATLAB's two containers. A dict is a struct, and an array of objects a cell."""

    def save(**variables):
        path = tmp_path / "data.mat"
        if request.param == "v5":
            scipy.io.savemat(path, variables)
            return path
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, value in variables.items():
                store(file, name, value)
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
        return path

    return save


def store(group, name, value):
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, item in value.items():
            store(node, field, item)
    elif scipy.sparse.issparse(value):
        node, kind = group.create_group(name), "double"
        node.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        node.attrs["MATLAB_sparse"] = value.shape[0]
    elif isinstance(value, str):
        node, kind = group.create_dataset(name, data=[[ord(letter)] for letter in value], dtype="u2"), "char"
    elif np.asarray(value).dtype == object:
        heap = group.file.require_group("#refs#")
        references = [[store(heap, str(len(heap)), item).ref] for item in value.flat]
        node, kind = group.create_dataset(name, data=references, dtype=h5py.ref_dtype), "cell"
    else:
        node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node
