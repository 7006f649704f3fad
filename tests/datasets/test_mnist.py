import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from conbrio.core.errors import ConbrioError, InputError
from conbrio.datasets import mnist


class Mirror(BaseHTTPRequestHandler):
    """Under /good each file holds its own name. The other folders fail, each in its way."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, folder, name = self.path.split("/")
        if folder != "silent":
            self.send_response(404 if folder == "absent" else 200)
            self.end_headers()
            self.wfile.write(name.encode() if folder == "good" else b"something else")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A local server in place of the real mirrors."""
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        files = {key: (name, hashlib.md5(name.encode()).hexdigest()) for key, (name, _) in mnist.FILES.items()}
        monkeypatch.setattr(mnist, "FILES", files)
        monkeypatch.setattr(mnist, "MIRRORS", (f"{server.url}/wrong/", f"{server.url}/good/"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_files_come_once_from_the_mirror_that_works(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = mnist.fetch_mnist()
    assert list(paths) == ["train_images", "train_labels", "test_images", "test_labels"]
    assert {file.read_text() for file in tmp_path.iterdir()} == {path.name for path in paths.values()}
    server.requests.clear()
    assert mnist.fetch_mnist() == paths
    assert not server.requests


@pytest.mark.parametrize(
    ("folder", "cause"), [("wrong", "wrong checksum"), ("absent", "status 404"), ("silent", "ConnectionError")]
)
def test_a_failure_is_one_error_and_leaves_nothing(server, tmp_path, folder, cause):
    with pytest.raises(ConbrioError, match=f"Could not download train-images.*{cause}"):
        mnist.fetch_mnist(tmp_path / "new", mirror=f"{server.url}/{folder}")
    assert not list((tmp_path / "new").iterdir())


def test_another_file_of_the_same_name_is_kept(server, tmp_path):
    path = tmp_path / "t10k-labels-idx1-ubyte.gz"
    path.write_text("Fashion-MNIST")
    with pytest.raises(InputError, match="differs from the published file"):
        mnist.fetch_mnist(tmp_path)
    assert (path.read_text(), server.requests) == ("Fashion-MNIST", [])
