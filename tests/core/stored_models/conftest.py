import pytest

import theramark


@pytest.fixture(scope="package")
def ccle24(data):
    folder = data / "panels" / "ccle24"
    return theramark.read_panel(
        folder / "response.csv",
        higher_is="sensitive",
        layers={name: folder / f"{name}.csv" for name in ("rppa", "mutations")},
        samples=folder / "samples.csv",
    )
