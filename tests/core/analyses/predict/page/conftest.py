import pytest

from tests.core.analyses.predict.page.runs import planted_panel, run


@pytest.fixture(scope="package")
def result():
    return run(planted_panel())


@pytest.fixture(scope="package")
def page(result):
    return result.page()


@pytest.fixture(scope="package")
def by_tissue():
    return run(planted_panel(), by_tissue=True, permutations=199)
