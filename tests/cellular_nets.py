"""The equation of a cellular net in float64, and images to try it on."""

import numpy as np
from scipy import ndimage

MODES = {"zero-flux": "edge", "periodic": "wrap"}


def correlate(cells, weights, boundary):
    radius = len(weights) // 2
    beyond = {"mode": MODES[boundary]} if boundary in MODES else {"constant_values": boundary}
    sums = ndimage.correlate(np.pad(np.asarray(cells, float), radius, **beyond), weights)
    return sums[radius : len(sums) - radius, radius : sums.shape[1] - radius]


def slope(template, u, bias=0):
    drive = correlate(u, template.B, template.boundary) + template.z + bias
    return lambda x: correlate(x.clip(-1, 1), template.A, template.boundary) + drive - x


def maze(height, width, seed=0):
    """Walls are black. The corridors form a tree, which is open to the outside at the top left."""
    rng, walls, path = np.random.default_rng(seed), np.ones((height, width), bool), [(1, 1)]
    walls[:2, 1] = False
    while path:
        i, j = path[-1]
        ahead = (i - 2, j), (i + 2, j), (i, j - 2), (i, j + 2)
        if free := [(k, m) for k, m in ahead if 0 < k < height - 1 and 0 < m < width - 1 and walls[k, m]]:
            k, m = free[int(rng.random() * len(free))]
            walls[k, m] = walls[(i + k) // 2, (j + m) // 2] = False
            path.append((k, m))
        else:
            path.pop()
    return walls
