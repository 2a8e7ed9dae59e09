import pytest

from tests.core.analyses.curves.screens import read


@pytest.fixture(scope="session")
def ccle_file(data):
    return data / "ccle" / "CCLE_NP24.2009_Drug_data_2015.02.24.csv"


@pytest.fixture(scope="session")
def ccle(ccle_file):
    return read(ccle_file)
