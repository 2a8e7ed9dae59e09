import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from theramark.readers.names.drugs import find_drugs
from theramark.readers.names.matching import LineMatcher, Match, describe_matches, table_directory

LYMPHOID = "KMH2_HAEMATOPOIETIC_AND_LYMPHOID_TISSUE"
CATALOGUE = pd.DataFrame(
    [
        ("ID-1", "SK-BR-3|SKBR3|SKBR3_BREAST", "Breast"),
        ("ID-2", "TT|TT_THYROID", "Thyroid"),
        ("ID-3", "T.T|TT_OESOPHAGUS", "Oesophagus"),
        ("ID-4", f"KM-H2|KMH2|{LYMPHOID}", "Lymphoid"),
        ("ID-5", "KMH-2|KMH2_THYROID", "Thyroid"),
        ("ID-6", "ZZ-1|ZZ1_LUNG", "Lung"),
        ("ID-7", "ZZ1|ZZ1_SKIN", "Skin"),
    ],
    columns=["id", "synonyms", "tissue"],
).set_index("id")


def matcher(lines, choices=None):
    return LineMatcher(lines, [table_directory(CATALOGUE)], [choices or {}])


def outcome(match):
    return match.match or (match.status, *(candidate.name for candidate in match.candidates))


@pytest.mark.parametrize(
    ("line", "row", "rule"),
    [
        ("SKBR3", "SKBR3", "same name"),
        ("SK-BR-3", "SKBR3", "case and punctuation"),
        ("sk br 3", "SKBR-3", "case and punctuation"),
        ("SK.BR.3", "SK\u2011BR\u20113", "case and punctuation"),
        ("SK-BR-3", "SKBR3_BREAST", "CCLE's tissue suffix"),
        ("22Rv1", "X22RV1", "R's X prefix"),
        ("X22RV1_PROSTATE", "22Rv1", "CCLE's tissue suffix and R's X prefix"),
        ("MCF-7", "BR:MCF7", "CellMiner's tissue prefix"),
        ("MCF7", "BR.MCF7", "CellMiner's tissue prefix"),
        ("ME.180", "ME-180", "case and punctuation"),
        ("H1975", "NCI-H1975", "the NCI prefix"),
        ("OVCAR-3", "NIHOVCAR3_OVARY", "the NIH prefix"),
        ("697", "X697", "R's X prefix"),
        ("NA", "na", "case and punctuation"),
    ],
)
def test_spellings_of_one_line_match_with_the_rule_shown(line, row, rule):
    (match,) = LineMatcher([line]).match([row, "HELA"])
    assert (match.status, match.match) == ("matched", row)
    assert rule in match.rule


def test_an_identifier_matches_through_a_table_in_both_directions():
    assert LineMatcher(["SKBR3"]).match(["ID-1"])[0].status == "absent"
    for line, row in (("sk-br-3", "ID-1"), ("ID-1", "SKBR3_BREAST")):
        (match,) = matcher([line]).match([row, "ID-2"])
        assert (match.match, match.rule) == (row, "another name or id that a file lists for it")


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("KMH-2", "KM-H2"),
        ("KMH-2", "KMH2"),
        ("TT_THYROID", "TT_OESOPHAGUS"),
        ("TT", "T.T"),
        ("TT", "TT_THYROID"),
        ("AB-C1", "ABC-1"),
        ("QQ1_LUNG", "QQ1_SKIN"),
        ("HCT116 p53+/+", "HCT116 p53-/-"),
        ("HCT116 p53", "HCT116 p53-/-"),
        ("MCF7", "MCF7_RESISTANT"),
        ("MCF7", "MCF7 (resistant)"),
        ("H157", "NCI-H157"),
        ("X-1", "1"),
    ],
)
def test_distinct_lines_are_never_merged(line, row):
    for one, other in ((line, row), (row, line)):
        assert LineMatcher([one]).match([other])[0].match is None
        assert matcher([one]).match([other])[0].match is None


def test_namesakes_each_find_their_own_row():
    lines = ["KMH-2", "KM-H2", "TT_THYROID", "T.T"]
    rows = ["ID-5", "ID-4", "ID-2", "ID-3"]
    assert [m.match for m in matcher(lines).match(rows)] == rows
    rows = ["KMH2_THYROID", LYMPHOID, "TT_THYROID", "TT_OESOPHAGUS"]
    assert [m.match for m in matcher(lines).match(rows)] == rows
    assert [m.match for m in LineMatcher(lines[:2]).match(["KM.H2", "KMH.2"])] == ["KMH.2", "KM.H2"]


def test_a_bare_tt_is_asked_about():
    (match,) = matcher(["TT"]).match(["ID-1", "ID-2", "ID-3"])
    assert outcome(match) == ("ambiguous", "ID-2", "ID-3")
    assert Match.model_validate_json(match.model_dump_json()) == match


def test_a_bare_name_is_asked_about_when_only_the_table_knows_its_namesake():
    assert outcome(LineMatcher(["ZZ1"]).match(["ZZ1_LUNG"])[0]) == "ZZ1_LUNG"
    assert outcome(matcher(["ZZ1"]).match(["ZZ1_LUNG"])[0]) == ("ambiguous", "ZZ1_LUNG")
    assert outcome(matcher(["ZZ1_LUNG"]).match(["ZZ1"])[0]) == ("ambiguous", "ZZ1")


def test_a_table_that_knows_one_namesake_does_not_overrule_one_that_knows_both():
    own = table_directory(pd.DataFrame({"tissue": ["skin"]}, index=["ZZ1"]))
    (match,) = LineMatcher(["ZZ1"], [own, table_directory(CATALOGUE)]).match(["ZZ1_LUNG"])
    assert match.status == "ambiguous"


def test_settling_a_line_in_the_table_settles_it_for_every_layer():
    settled = matcher(["TT"], {"TT": "ID-3"})
    assert outcome(settled.match(["ID-2", "ID-3"])[0]) == "ID-3"
    assert outcome(settled.match(["TT_THYROID", "TT_OESOPHAGUS"])[0]) == "TT_OESOPHAGUS"
    assert outcome(settled.match(["TT_THYROID"])[0]) == ("absent",)
    assert outcome(matcher(["TT"], {"TT": None}).match(["TT_THYROID"])[0]) == ("absent",)


def test_a_lab_table_of_identifiers_leads_on_through_a_catalogue():
    own = table_directory(pd.DataFrame({"synonyms": ["ID-1"]}, index=["flask 7"]))
    both = LineMatcher(["flask 7"], [own, table_directory(CATALOGUE)])
    assert both.table_matches[1][0].match == "ID-1"
    assert both.match(["SKBR3_BREAST"])[0].match == "SKBR3_BREAST"


def test_a_choice_overrides_any_rule_and_a_stale_one_is_ignored():
    choices = {"A": "B", "C": None, "D": "gone", "other": "D"}
    matches = LineMatcher("ABCD").match("ABCD", choices)
    assert [m.match for m in matches] == ["B", None, None, "D"]
    assert matches[1].rule == '"B" is matched to "A"'


def test_two_lines_never_take_one_row():
    lines = LineMatcher(["SKBR3", "SK-BR-3"])
    assert [outcome(m) for m in lines.match(["SKBR3"])] == ["SKBR3", ("absent",)]
    matches = lines.match(["SKBR3_BREAST"])
    assert [outcome(m) for m in matches] == [("ambiguous", "SKBR3_BREAST")] * 2
    assert describe_matches(matches) == "0 matched, 2 ambiguous, 0 absent"


NAMES = st.lists(
    st.sampled_from(
        [*CATALOGUE.index, *"|".join(CATALOGUE["synonyms"]).split("|"), "BR:SKBR3", "tt", "zz.1"]
    ),
    unique=True,
    min_size=1,
)


@settings(max_examples=60)
@given(NAMES, NAMES, st.randoms(use_true_random=False))
def test_matching_is_one_to_one_right_and_the_same_in_any_order(lines, rows, random):
    first = {m.line: m for m in matcher(lines).match(rows)}
    pairs = {line: m.match for line, m in first.items() if m.match}
    assert len(set(pairs.values())) == len(pairs)
    identity = {
        n: at for at, names in CATALOGUE["synonyms"].items() for n in [at, *names.split("|")]
    }
    for line, row in pairs.items():
        assert line not in identity or row not in identity or identity[line] == identity[row]
    random.shuffle(lines)
    random.shuffle(rows)
    table = table_directory(CATALOGUE.sample(frac=1, random_state=random.randrange(99)))
    assert {m.line: m for m in LineMatcher(lines, [table]).match(rows)} == first


def test_five_thousand_lines_match_five_thousand():
    matches = LineMatcher(f"AB-{n}" for n in range(5000)).match(f"AB{n}_LUNG" for n in range(5000))
    assert [m.match for m in matches] == [f"AB{n}_LUNG" for n in range(5000)]


def closest(names, others):
    return find_drugs(dict.fromkeys(names, ()), dict.fromkeys(others, ()))


def test_drug_spellings_are_proposed_between_panels():
    assert closest(["MLN-4924", "other"], ["MLN4924"]) == {"MLN-4924": ["MLN4924"], "other": []}
    both = ["MLN-4924", "MLN4924"]
    assert closest(both, both) == {name: [name] for name in both}


def test_a_drug_under_two_screen_ids_is_proposed_under_both():
    screened = ["Afatinib (1032)", "Afatinib (1377)"]
    assert closest(["afatinib"], screened) == {"afatinib": screened}


def test_enantiomers_are_not_proposed():
    assert closest(["(+)-JQ1"], ["(-)-JQ1", "(−)-JQ1"]) == {"(+)-JQ1": []}


def test_a_renamed_line_matches_where_the_table_still_gives_its_former_tissue():
    table = table_directory(pd.DataFrame({"tissue": ["lung"]}, index=["QQ1_FIBROBLAST"]))
    for line, status in (("QQ1_LUNG", "matched"), ("QQ1_SKIN", "ambiguous")):
        assert LineMatcher([line], [table]).match(["QQ1_FIBROBLAST"])[0].status == status
