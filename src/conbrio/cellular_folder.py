"""Templates run on every image in a folder."""

import logging
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from conbrio.cellular import Result
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.files import check_writable, make_folder
from conbrio.core.memory import Array
from conbrio.core.phrases import counted, listed
from conbrio.formats.cells import read_as_cells, write_cells
from conbrio.formats.image import is_image
from conbrio.formats.image_folder import files_under
from conbrio.formats.opening import IMAGE_SUFFIXES
from conbrio.training.progress import Progress

MOST_IN_FLIGHT = 4  # images that are being read, and as many that are being written

type Facts = dict[str, Any]

log = logging.getLogger(__name__)


def pair_files(folder: Path, output: Path) -> list[tuple[Path, Path]]:
    """Each image, in sub-folders too, with the PNG of the same name under `output`. The folders are made."""
    if folder.resolve().is_relative_to(output.resolve()):
        raise InputError(f"The images lie in {output}, where they could be overwritten. Choose another folder.")
    if output.is_file() or (output.suffix.lower() in IMAGE_SUFFIXES and not output.is_dir()):
        raise InputError(f"{folder} is a folder, so the output must be one too, not the file {output}.")
    # One that is named as an image and cannot be read is reported in its turn.
    files = {
        path.relative_to(folder): path.suffix.lower() in IMAGE_SUFFIXES or is_image(path)
        for path in files_under(folder, output.resolve())
    }
    names = [name for name in files if files[name]]
    if not names:
        raise InputError(f"{folder} holds no images. Name an image, or a folder that has some.")
    if others := [name.as_posix() for name in files if not files[name]]:
        passed = counted(len(others), "file that is no image", "files that are no images")
        log.warning("Passed over %s: %s.", passed, listed(others))
    stems = Counter(str(name.with_suffix("")).lower() for name in names)
    targets = [
        name.with_suffix(".png")
        if name.suffix.lower() in IMAGE_SUFFIXES and stems[str(name.with_suffix("")).lower()] == 1
        else f"{name}.png"
        for name in names
    ]
    for name, count in Counter(map(str, targets)).items():
        if count > 1:
            raise InputError(f"Two images in {folder} would both be written to {output / name}. Rename one.")
    pairs = [(folder / name, output / target) for name, target in zip(names, targets, strict=True)]
    for target in {target.parent: target for _, target in pairs}.values():
        make_folder(target.parent)
        check_writable(target)
    return pairs


def process(pairs: list[tuple[Path, Path]], run: Callable[[Array], Result], threads: int, shown: bool) -> list[Facts]:
    """An image that fails has its reason under "error", and holds up no other.

    Decoding and encoding take longer than most templates do, so other threads do them meanwhile.
    """
    outcomes, in_flight, last = [], min(threads, MOST_IN_FLIGHT), clock()
    writes: deque[Future[None]] = deque()
    coloured: list[str] = []
    with ThreadPoolExecutor(in_flight) as pool, Progress(len(pairs), shown) as progress:
        reads = deque(pool.submit(read_as_cells, source) for source, _ in pairs[:in_flight])
        for number, (source, target) in enumerate(pairs):
            reads.extend(
                pool.submit(read_as_cells, later) for later, _ in pairs[number + in_flight : number + in_flight + 1]
            )
            try:
                cells, bits, had_colour = reads.popleft().result()
                coloured += [source.name] * had_colour
                result = run(cells)
            except InputError as error:
                outcomes.append(
                    {"image": source, "error": str(error) if str(source) in str(error) else f"{source}: {error}"}
                )
            else:
                outcomes.append(facts_of(result, source, target))
                if result.ended_by != "limit":
                    writes.append(pool.submit(write_cells, target, result.output, bits))
            while len(writes) > in_flight:
                writes.popleft().result()
            before, last = last, clock()
            progress.advance(1, last - before, f"image {number + 1:,} of {len(pairs):,}")
    for write in writes:
        write.result()
    if coloured:
        log.warning("Took the brightness of %s in colour: %s.", counted(len(coloured), "image"), listed(coloured))
    return outcomes


def facts_of(result: Result, source: Path, target: Path) -> Facts:
    height, width = result.output.shape
    names = "template", "steps", "time", "settled", "ended_by", "thresholded", "seconds"
    facts = {
        "image": source,
        "output": None if result.ended_by == "limit" else target,
        "height": height,
        "width": width,
    }
    return facts | {name: getattr(result, name) for name in names}
