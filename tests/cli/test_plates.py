"""Plate files and their maps on the command line and in Python."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import theramark
from tests.core.readers.layouts.plates.mapped import LAYOUT, PLATE_LIST, WELLS, plate_files, write
from theramark.errors import InputError
from theramark.readers.source import ReadOptions, option_text
from theramark.runs.result import Result
from theramark_cli.main import main

MAPS = "--plate-map plates/map.csv --plate-map list.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Result, "report_html", lambda *_: "")
    found = plate_files(Path("plates"))
    write(Path("plates/map.csv"), LAYOUT)
    write(Path("plates/.DS_Store"), "")
    write(Path("list.csv"), PLATE_LIST)
    return found


def theramark_command(words):
    return CliRunner().invoke(main, shlex.split(words), catch_exceptions=False)


def test_a_run_on_a_folder_records_each_file_and_repeats():
    read = "--read response.left_out=P1:A2,P2"
    done = theramark_command(f"run curves --response plates {MAPS} {read} --out out")
    assert done.exit_code == 0, done.output
    inputs = json.loads(Path("out/run.json").read_text("utf-8"))["inputs"]
    assert [(each["role"], each["filename"]) for each in inputs] == [
        *(("response", f"P{at}.csv") for at in (1, 2, 3)),
        *(("plate_map", name) for name in ("map.csv", "list.csv")),
    ]
    summaries = Path("out/summaries.csv").read_text("utf-8")
    assert ("SIM-002" in summaries, "SIM-003" in summaries) == (False, True)
    again = theramark_command("reproduce out/run.json --inputs . --out again")
    assert again.exit_code == 0, again.output
    assert Path("again/summaries.csv").read_text("utf-8") == summaries


def test_advice_with_an_empty_list_can_be_pasted():
    command = f"run curves --response plates/P1.csv --response plates/P2.csv {MAPS} --out out"
    command += " --read response.left_out=P9"
    asked = theramark_command(command)
    assert 'P1.csv (with 1 more file) has no "P9"' in asked.output
    advice = re.search(r"Use (--read \S+)", asked.output)[1]
    assert theramark_command(f"{command} {advice}").exit_code == 0


@pytest.mark.parametrize("names", [(), ("P1:A1", "P2"), ("Run 1, left", 'the "old" one')])
def test_a_list_survives_being_typed(names):
    assert ReadOptions(left_out=option_text(names)).left_out == names


def test_python_takes_lists_and_data_frames(files):
    expected = theramark.read_panel(WELLS).response
    wells = WELLS.assign(row=WELLS["Well"].str[0], at=WELLS["Well"].str[1:].astype(int))
    frames = {
        plate: own.pivot(index="row", columns="at", values="Signal").rename_axis(None)
        for plate, own in wells.groupby("Plate")
    }
    for response in (files, frames):
        panel = theramark.read_panel(response, plate_map=[LAYOUT, "list.csv"])
        pd.testing.assert_frame_equal(panel.response, expected)


def test_a_layer_settles_that_files_are_named_after_lines():
    plate_files(Path("screen"), WELLS.assign(Plate=WELLS["Cell line"] + "_rep1"))
    with pytest.raises(InputError, match=r'"line_column": "Plate"'):
        theramark.read_panel("screen", plate_map=LAYOUT)
    layer = pd.DataFrame({"EGFR": [1.5, 2, 4], "MYC": [3, 1.5, 2]}, PLATE_LIST["Cell line"])
    panel = theramark.read_panel("screen", plate_map=LAYOUT, layers={"rna": layer})
    pd.testing.assert_frame_equal(panel.response, theramark.read_panel(WELLS).response)


def test_a_maps_fault_is_told_of_the_map():
    write(Path("list.csv"), Path("plates/P1.csv").read_text("utf-8"))
    done = theramark_command(f"run curves --response plates {MAPS} --out out")
    assert "list.csv looks like drug responses" in done.output
