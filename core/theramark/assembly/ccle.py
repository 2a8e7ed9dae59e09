"""The Cancer Cell Line Encyclopedia's drug screen and layers, from the publisher's own files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import httpx

from theramark.errors import InputError
from theramark.readers.source import ReadOptions, Role

PUBLISHER = "https://data.broadinstitute.org"
TERMS_URL = "https://depmap.org/portal/ccle/terms_and_conditions"
TERMS = (
    "These files belong to the Cancer Cell Line Encyclopedia (CCLE) and come from the Broad "
    f"Institute, under its terms: {TERMS_URL}. Read them before you use or pass on the data. "
    "Credit Barretina et al., Nature 2012 (drug screen), Ghandi et al., Nature 2019 (proteins and "
    "annotations) and Li et al., Nature Medicine 2019 (metabolites)."
)

# The largest is under 3 MB.
_MAX_BYTES = 50 * 1024**2
_TIMEOUT_SECONDS = 30
_WAY_OUT = "Try again later, or get the file from depmap.org and add it yourself."


@dataclass(frozen=True)
class PublishedFile:
    """`name` is the layer's name, or the file's key in `read_panel`. `heading` is in its header."""

    name: str
    role: Role
    address: str
    heading: str
    options: ReadOptions = field(default_factory=ReadOptions)

    @property
    def filename(self) -> str:
        return PurePosixPath(self.address).name


_SCREEN = "ccle_legacy_data/pharmacological_profiling"
FILES = (
    # The doses, not the published ActArea: they give the curves too, and any other summary.
    PublishedFile(
        "response",
        "response",
        f"{_SCREEN}/CCLE_NP24.2009_Drug_data_2015.02.24.csv",
        "Doses (uM)",
        ReadOptions(layout="doses", summary="active_area"),
    ),
    PublishedFile(
        "rppa",
        "layer",
        "ccle/CCLE_RPPA_20181003.csv",
        "Akt_pS473",
        ReadOptions(orientation="lines-in-rows", kind="protein", transform="none"),
    ),
    PublishedFile(
        "metabolomics",
        "layer",
        "ccle/CCLE_metabolomics_20190502.csv",
        "CCLE_ID",
        ReadOptions(orientation="lines-in-rows", kind="other", scale="log", transform="none"),
    ),
    PublishedFile("samples:0", "samples", "ccle/Cell_lines_annotations_20181226.txt", "CCLE_ID"),
    PublishedFile(
        "drugs:0", "drugs", f"{_SCREEN}/CCLE_NP24.2009_profiling_2012.02.20.csv", "Target(s)"
    ),
    PublishedFile("features:0", "features", "ccle/CCLE_RPPA_Ab_info_20181226.csv", "Target_Genes"),
)


def download(
    folder: Path,
    *,
    base_url: str = PUBLISHER,
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Save `FILES` in `folder`: all of them or, after an error, none. Progress runs from 0 to 1."""
    folder.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(dir=folder, prefix=".download-") as scratch,
        httpx.Client(timeout=_TIMEOUT_SECONDS, follow_redirects=True) as client,
    ):
        for done, file in enumerate(FILES):
            url, path = f"{base_url.rstrip('/')}/{file.address}", Path(scratch) / file.filename
            try:
                for share in _save(client, url, path):
                    progress((done + share) / len(FILES))
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise InputError(f"{url} could not be fetched: {error}. {_WAY_OUT}") from error
            _check_header(url, path, file.heading)
        for file in FILES:
            (Path(scratch) / file.filename).replace(folder / file.filename)


def _save(client: httpx.Client, url: str, path: Path) -> Iterator[float]:
    """Stream to disk, yielding the share that has arrived."""
    with client.stream("GET", url) as response, path.open("wb") as saved:
        if response.status_code != httpx.codes.OK:
            raise InputError(
                f"{url} answered {response.status_code} {response.reason_phrase}. {_WAY_OUT}"
            )
        expected = int(response.headers.get("content-length", 0)) or _MAX_BYTES
        for chunk in response.iter_bytes():
            if max(expected, saved.tell() + len(chunk)) > _MAX_BYTES:
                raise InputError(
                    f"{url} is over {_MAX_BYTES // 1024**2} MB, so it is not the expected file. "
                    + _WAY_OUT
                )
            saved.write(chunk)
            yield min(response.num_bytes_downloaded / expected, 1)
    yield 1


def _check_header(url: str, path: Path, heading: str) -> None:
    with path.open("rb") as saved:
        header = saved.readline(100_000)
    if heading.encode() not in header:
        sent = "a web page" if header.lstrip().startswith(b"<") else "something else"
        raise InputError(f'{url} sent {sent} in place of a table with "{heading}". {_WAY_OUT}')
