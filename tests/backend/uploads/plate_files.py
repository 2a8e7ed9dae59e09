"""Simulated plates as a reader saves them, and the requests that upload them."""

import numpy as np

from tests.plate_screens import plate_map, read_plate
from theramark.plates import ROW_NAMES, SHAPES

KINDS = {"DMSO": "control", "blank": "blank", "positive control": "positive"}


def grid_text(seed, title="", size=96):
    """A plate of `plate_map()`. Simdrug-A's EC50 rises with the seed."""
    ec50s = {"Simdrug-A": 0.02 * 2 ** (seed % 8), "Simdrug-B": 1.0}
    values = read_plate(plate_map(size=size), "", ec50s, seed=seed)["Signal"].to_numpy(int)
    rows = np.reshape(values, SHAPES[size])
    lines = [title, "," + ",".join(str(at + 1) for at in range(rows.shape[1]))]
    lines += [",".join([ROW_NAMES[at], *map(str, row)]) for at, row in enumerate(rows)]
    return "\n".join([*lines, "", ""])


def plate_files(*numbers, seed=0):
    return [(f"plate{number}.csv", grid_text(seed + number)) for number in numbers]


def well_rows():
    """`plate_map()`, as the editor would send it."""
    return [
        {"well": well, "kind": KINDS[drug]}
        if drug in KINDS
        else {"well": well, "kind": "treated", "drug": drug, "dose": f"{dose:.6g}", "unit": "µM"}
        for well, drug, dose in plate_map().itertuples(index=False)
    ]


def line_rows(*numbers):
    return [{"plate": f"plate{number}", "cell_line": f"SIM-{number:03}"} for number in numbers]


def upload_plates(client, draft, files, **query):
    form = [("files", (name, text)) for name, text in files]
    address = f"/drafts/{draft['id']}/files"
    client.call("PUT", address, params={"role": "response", **query}, files=form)
    return client.settled(draft)


def draw(client, draft, rows):
    """In the place of the draft's map, if it has one."""
    old = next((file["id"] for file in draft["files"] if file["role"] == "plate_map"), None)
    client.call("POST", f"/drafts/{draft['id']}/plate-maps", {"rows": rows, "replaces": old})
    return client.settled(draft)


def mapped_draft(client, *numbers):
    draft = upload_plates(client, client.draft(), plate_files(*numbers))
    return draw(client, draft, well_rows() + line_rows(*numbers))
