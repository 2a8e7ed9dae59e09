"""Simulated readings, written out as plate readers write theirs."""

import numpy as np

from tests.core.readers.layouts.plates.mapped import write
from theramark.plates import ROW_NAMES, SHAPES, well_name
from theramark.readers.formats.container import pack
from theramark.readers.layouts.plates.readings.files import read_plates
from theramark.readers.source import ReadOptions, Source


def counts(seed, size=96):
    return np.random.default_rng(seed).integers(200, 90_000, SHAPES[size])


def lettered(values, *titles, corner="", right=(), letters=ROW_NAMES):
    header = [corner, *range(1, values.shape[1] + 1)]
    rows = [[letter, *row, *right] for letter, row in zip(letters, values.tolist(), strict=False)]
    return [*([title] for title in titles), header, *rows, []]


def by_well(*reads):
    return [
        [well_name(*place), *(read[place].item() for read in reads)]
        for place in np.ndindex(reads[0].shape)
    ]


def gen5(name, **reads):
    rows = [["Software Version", "3.11"], ["Plate Number", name], [], ["Layout"]]
    rows += lettered(np.full((8, 12), "SPL1"), right=["Well ID"])
    rows += [["Results"], ["", *range(1, 13)]]
    for row in range(8):
        for at, (label, values) in enumerate(reads.items()):
            rows.append(["" if at else ROW_NAMES[row], *values[row].tolist(), label])
    return [*rows, []]


def softmax(name, reads, wavelengths="0"):
    """`reads` has the plates of each time, one for each wavelength. Reduced values follow."""
    about = ["Plate:", name, 1.3, "PlateFormat", "Endpoint", "Absorbance", "Raw", "FALSE", 1]
    plate = next(iter(reads.values()))
    numbers = [*range(1, plate[0].shape[1] + 1), ""]
    rows = [["##BLOCKS= 1"], [*about, *[""] * 5, len(plate), wavelengths, 1, 12, 96]]
    rows.append(["", "Temperature(°C)", *numbers * len(plate)])
    for time, plates in reads.items():
        for at in range(len(plate[0])):
            cells = [cell for values in plates for cell in [*values[at].tolist(), ""]]
            rows.append([*(["", ""] if at else [time, 24.5]), *cells])
        rows.append([])
    rows += [["", "", *numbers], *(["", "", *row] for row in counts(99).tolist())]
    return [*rows, ["~End"]]


def softmax_in_time(name, values):
    wells, raw = zip(*by_well(values), strict=True)
    return [
        ["Plate:", name, 1.3, "TimeFormat", "Endpoint", "Luminescence", "Raw", "FALSE"],
        *(["", "Temperature(°C)", *wells], ["", 25, *raw], []),
        *(["", "", *wells], ["", "", *(value - 100 for value in raw)], ["~End"]),
    ]


def envision(number, barcode, values, *, repeat=1, bare=False):
    rows = []
    for title, read in (
        ("Calculated results: Calc 1: Crosstalk = a correction", values - 7),
        ("Results for US LUM(1) - channel 1 (CPS)", values),
    ):
        rows += [["Plate information"], ["Plate", "Repeat", "Barcode", "Measured height"]]
        rows += [[number, repeat, barcode, 14.6], []]
        rows += [[title], *read.tolist(), []] if bare else lettered(read, title)
    return rows


def tecan(**labels):
    rows = [["Application: Tecan i-control"], ["Plate", "", "Greiner 96 Flat"], []]
    for label, block in labels.items():
        rows += [[f"Label: {label}"], ["Mode", "", "Luminescence"], ["", "Temperature: 23 °C"]]
        rows += [*block, [], ["End Time:", "10:02:11"]]
    return rows


def source_of(folder, files, **options):
    """`files` is one file's content or, if its keys have endings, that of several by name."""
    path, name = folder / "upload", "run.csv"
    if isinstance(files, dict) and all("." in key for key in files):
        own = [write(folder / f"file{at}", content) for at, content in enumerate(files.values())]
        pack(list(zip(files, own, strict=True)), path)
        name = "plates.zip"
    else:
        write(path, files)
    return Source("response", path, name, ReadOptions(**options))


def plates_in(folder, files, **options):
    return read_plates(source_of(folder, files, **options))


def assert_plates(found, expected):
    assert list(found.sizes) == list(expected)
    for name, values in expected.items():
        wells = found.wells[found.wells["plate"] == name]
        read = np.full(SHAPES[found.sizes[name]], np.nan)
        read[wells["plate_row"], wells["plate_column"]] = wells["value"]
        assert not wells.duplicated(["plate_row", "plate_column"]).any()
        np.testing.assert_array_equal(read, values)
