import numpy as np
import pytest
from PIL import Image

from conbrio.core.errors import InputError
from conbrio.formats import image
from conbrio.formats.reading import read_data


def read_image(path):
    return image.read_image(path).pixels


@pytest.fixture
def save(tmp_path):
    def save(name, pixels, mode=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).convert(mode).save(path, **options)
        return path

    return save


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", mode) for mode in ("L", "P", "LA", "RGB", "RGBA")] + [("a.tif", "L"), ("a.pgm", "L"), ("a.bmp", "RGB")],
)
def test_grey_is_grey_in_every_mode(save, images, name, mode):
    np.testing.assert_array_equal(read_image(save(name, images[0], mode)), images[0], strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bits_give_fractions(save, images, name):
    np.testing.assert_allclose(read_image(save(name, images[0] * np.uint16(257))), images[0] / 255, rtol=1e-6)


def test_one_bit_gives_black_and_white(save):
    assert read_image(save("a.png", np.array([[True, False]]))).tolist() == [[255, 0]]


def test_what_is_transparent_is_white(save):
    assert read_image(save("a.png", np.array([[[0, 0, 0, 0], [9, 9, 9, 255]]], "u1"))).tolist() == [[255, 9]]


def test_a_photo_is_turned_upright(save):
    upright = np.kron([[0, 250], [90, 170], [30, 30]], np.ones((8, 8))).astype("u1")
    exif = Image.Exif()
    exif[0x0112] = 6  # shown after a quarter turn clockwise
    np.testing.assert_allclose(read_image(save("a.jpg", np.rot90(upright), exif=exif)), upright, atol=2)


def test_unusable_images(save, images, monkeypatch):
    with pytest.raises(InputError, match="several images"):
        read_image(save("a.tif", images[0], save_all=True, append_images=[Image.fromarray(images[1])]))
    path = save("a.png", images.reshape(12, 20))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cut off or damaged"):
        read_image(path)
    monkeypatch.setattr(image, "MOST_PIXELS", 19)
    with pytest.raises(InputError, match="over 19 pixels"):
        read_image(save("b.png", images[0]))


def test_sub_folders_are_classes(save, write, tmp_path, images):
    files = ("cat/2.png", "cat/10.PNG", "dog/1.bmp")
    for name, pixels in zip(files, images, strict=False):
        save(name, pixels)
    for name in ".DS_Store", "cat/._2.png", "dog/notes.txt":
        write(name, "no image")
    (tmp_path / "emu").mkdir()
    data = read_data(tmp_path)
    np.testing.assert_array_equal(data.values, images[:3].reshape(3, 20), strict=True)
    assert (data.files, data.y.tolist(), data.image.shape) == (files, ["cat", "cat", "dog"], (5, 4))
    assert data.notes == ("Passed over 2 entries that are no images: dog/notes.txt, emu.",)


@pytest.mark.parametrize(("classes", "labels"), [(["2", "10"], [2, 10]), (["01", "2"], ["01", "2"])])
def test_folders_with_plain_numbers_give_integer_labels(save, tmp_path, images, classes, labels):
    for name in classes:
        save(f"{name}/a.png", images[0])
    assert read_data(tmp_path).y.tolist() == labels


def test_a_flat_folder_or_one_file_has_no_labels(save, tmp_path, images):
    for data in read_data(save("a.png", images[0])), read_data(tmp_path):
        assert (data.files, data.y, data.values.shape) == (("a.png",), None, (1, 20))


def test_grey_colour_and_deep_images_mix(save, tmp_path, images):
    save("1.png", images[0])
    save("2.png", np.dstack(images[1:4]))
    save("3.png", images[4] * np.uint16(257))
    save("4.png", images[5])
    expected = [np.dstack(images[channels]).ravel() / 255 for channels in ([0] * 3, [1, 2, 3], [4] * 3, [5] * 3)]
    np.testing.assert_allclose(read_data(tmp_path).X, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("b/odd.png", r"odd\.png is 4 x 5 pixels .* is 5 x 4"),
        ("odd.png", "has no class"),
        ("b/c/d.png", "two folders"),
        ("b/c/d/e.png", "two folders"),
    ],
)
def test_a_stray_image_is_named(save, tmp_path, images, name, message):
    save("a/1.png", images[0])
    save(name, images[1].T)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path)


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no images"):
        read_data(tmp_path)


@pytest.mark.parametrize(("dtype", "white"), [("i4", 255), ("u4", 255), ("f4", 255), ("i4", 65535)])
def test_whole_numbers_in_32_bits_get_the_white_that_fits(save, dtype, white):
    stored = np.array([[0, white // 5, white]], dtype)
    np.testing.assert_allclose(read_image(save("a.tif", stored)), [[0, 0.2, 1]], rtol=1e-6)


def test_a_folder_of_32_bit_images_has_one_white(save, tmp_path):
    stored = np.array([[[0, 200]], [[1, 60000]], [[0, 1]]], "i4")
    for number, pixels in enumerate(stored):
        save(f"{number}.tif", pixels)
    np.testing.assert_allclose(read_data(tmp_path).X, stored[:, 0] / 65535, rtol=1e-6)


def test_images_are_known_by_their_contents_but_backups_are_not_read(save, write, tmp_path, images):
    for name, pixels in zip(("pot.front", "pot.side", "vase", "vase.png.bak", "vase.png~"), images, strict=False):
        save(name, pixels, format="GIF")
    write("README", "GIF files of pots")
    data = read_data(tmp_path)
    assert data.files == ("pot.front", "pot.side", "vase")
    np.testing.assert_array_equal(data.values, images[:3].reshape(3, -1))
