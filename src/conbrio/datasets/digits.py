"""The 8 x 8 digits of Alpaydin and Kaynak, which come with scikit-learn."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from conbrio.core.memory import Array
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dataset import Dataset


def small_digits() -> tuple[Dataset, Dataset]:
    """Three quarters for training and one for testing, within 0..1."""
    X, y = load_digits(return_X_y=True)
    train_X, test_X, train_y, test_y = train_test_split(X / 16, y, stratify=y, random_state=0)

    def part(values: Array, labels: Array) -> Dataset:
        description = f"{len(values):,} images of 8 x 8 pixels"
        return Dataset(values, image=ImageLayout((8, 8)), description=description).with_labels(labels)

    return part(train_X, train_y), part(test_X, test_y)
