"""A model's samples, written as a picture or as numbers."""

from dataclasses import replace
from pathlib import Path

from conbrio.core.errors import InputError
from conbrio.core.files import whole_file
from conbrio.core.random import settle_seed
from conbrio.formats import writing
from conbrio.models.model import GIBBS_STEPS, Model
from conbrio.models.options import SamplingOptions
from conbrio.report import figures, mosaic, page

MOST_PICTURED = 1024
PICTURED_STEPS = 10  # after CD-1, longer chains end in blots


def write_samples(model: Model, path: Path, options: SamplingOptions, shape: figures.Shape = None) -> SamplingOptions:
    """Returns the options, with the steps and the seed that were used."""
    pictured, layout = path.suffix.lower() == ".png", mosaic.layout_of(model, shape)
    if not pictured:
        writing.check_matrix_path(path)
    elif options.draws > MOST_PICTURED:
        raise InputError(f"A picture holds up to {MOST_PICTURED:,} samples. Write more to .npy, .csv or .mat.")
    steps = options.gibbs_steps or (PICTURED_STEPS if pictured and model.layers else GIBBS_STEPS)
    used = replace(options, gibbs_steps=steps, random_state=settle_seed(options.random_state))
    if pictured:
        figure = figures.draw_patterns(model, layout, {"samples": model.visible_samples(used)})
        with whole_file(path) as file:
            file.write(page.png(figure))
    else:
        rows, header = model.sample(**vars(used)), (model.scaler and model.scaler.columns) or ()
        writing.write_matrix(path, [rows], (len(rows), rows.shape[1]), name="samples", header=header)
    return used
