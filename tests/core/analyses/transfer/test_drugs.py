import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from theramark import InputError, Panel
from theramark.analyses.transfer.drugs import propose_drug_matches, settle_matches
from theramark.readers.names.drugs import (
    BUILT_IN,
    LISTED,
    NEAR,
    OTHER_NAMES,
    SAME,
    SPELLING,
    drug_key,
)


def screen(*drugs, synonyms=None):
    table = pd.DataFrame({"Synonyms": synonyms}, drugs) if synonyms else pd.DataFrame()
    return Panel(pd.DataFrame(0.0, ["L"], list(drugs)), "sensitive", drugs=table)


@pytest.mark.parametrize(
    ("drug", "other", "how"),
    [
        ("RAF265", "RAF265", SAME),
        ("plx-4720", "PLX4720", SPELLING),
        ("selumetinib", "AZD6244", BUILT_IN),
        ("17-AAG", "Tanespimycin", BUILT_IN),
        ("PF2341066", "crizotinib", BUILT_IN),
        ("MK-1775", "AZD1775", BUILT_IN),
        ("NVP-TAE684", "TAE684", NEAR),
        ("PD-0325901", "PD325901", NEAR),
        ("cytarabine hydrochloride", "Cytarabine", NEAR),
        ("afatinib", "Afatinib (1032)", NEAR),
        ("TG-100-115", "TG100115", NEAR),
    ],
)
def test_how_a_pair_matches(drug, other, how):
    found = propose_drug_matches(screen(drug), screen(other)).to_numpy().tolist()
    assert found == [[drug, other, how, True]]


@pytest.mark.parametrize(
    ("drug", "other"),
    [
        ("PLX4720", "PLX4032"),
        ("(+)-JQ1", "(-)-JQ1"),
        ("(±)-JQ1", "JQ1"),
        ("nutlin-3", "Nutlin-3a"),
        ("CIL55", "CIL55A"),
        ("irinotecan", "SN-38"),
        ("selumetinib:navitoclax (8:1 mol/mol)", "AZD6244"),
        ("erlotinib + citrate", "erlotinib"),
        ("a:b (1:12)", "a:b (11:2)"),
        ("taxol 1.0 uM", "taxol 10 uM"),
        ("Compound (1)", "Compound (2)"),
        ("Compound (1001)", "Compound (1002)"),
        ("JW-7-24", "JW-72-4"),
        ("NVP-231", "231"),
        ("zinc citrate", "zinc malate"),
    ],
)
def test_different_compounds_are_never_paired(drug, other):
    assert propose_drug_matches(screen(drug), screen(other)).empty


def test_listed_synonyms_count_unless_they_are_classes_components_or_blanks():
    ours = screen(
        *("X1", "X2", "X3", "aaa + bbb", "ccc_ddd"),
        synonyms=["Foo-1, MEKi", "MEKi; none", None, "aaa|bbb", "ccc, ddd"],
    )
    theirs = screen("foo1", "MEKi", "aaa", "ccc", "Y", synonyms=[None, None, None, None, "none"])
    assert propose_drug_matches(ours, theirs).to_numpy().tolist() == [["X1", "foo1", LISTED, True]]


def test_the_closest_name_wins_and_a_tie_waits_for_the_user():
    ours = screen("selumetinib", "AZD-6244", "afatinib", "BIBW2992")
    theirs = screen("AZD6244", "Afatinib (1032)", "Afatinib (1377)")
    found = propose_drug_matches(ours, theirs)
    assert found.query("certain")[["drug", "target_drug"]].values.tolist() == [
        ["AZD-6244", "AZD6244"]
    ]
    assert set(found.query("not certain")["drug"]) == {"afatinib", "BIBW2992"}


def test_no_code_stands_for_two_drugs():
    keys = [drug_key(name) for drug, codes in OTHER_NAMES.items() for name in (drug, *codes)]
    assert len(keys) == len(set(keys))


names = st.sets(st.text("aA1-+: ", min_size=1, max_size=3), min_size=1, max_size=8)


@given(names, names)
def test_certain_matches_are_one_to_one_and_the_same_both_ways(ours, theirs):
    forth = propose_drug_matches(screen(*ours), screen(*theirs)).query("certain")
    back = propose_drug_matches(screen(*theirs), screen(*ours)).query("certain")
    assert forth["drug"].is_unique
    assert forth["target_drug"].is_unique
    assert dict(forth[["drug", "target_drug"]].values) == dict(back[["target_drug", "drug"]].values)


def used(*confirmed):
    ours = screen("a", "b", "c=d", "selumetinib")
    theirs = screen("A", "B", "E", "AZD6244", "ARRY-142886")
    table = settle_matches(ours, ours.response.columns, theirs, confirmed)
    return dict(table[table["used"]][["drug", "target_drug"]].values)


def test_the_users_word_adds_replaces_and_undoes_matches():
    assert used() == {"a": "A", "b": "B"}
    assert used("selumetinib = AZD6244", "a=", "b=") == {"selumetinib": "AZD6244"}
    assert used("c=d=A") == {"c=d": "A", "b": "B"}


@pytest.mark.parametrize(
    ("confirmed", "message"),
    [
        (["a"], "TRAINING=TARGET"),
        (["E=selumetinib"], 'training screen has no drug "E"'),
        (["a=AZD624"], 'Did you mean "AZD6244"'),
        (["a=E", "b=E"], "share a drug"),
        (["a=E", "a=B"], "share a drug"),
        (["a=", "b="], "Confirm those.*selumetinib=AZD6244"),
    ],
)
def test_bad_matches_are_refused(confirmed, message):
    with pytest.raises(InputError, match=message):
        used(*confirmed)
