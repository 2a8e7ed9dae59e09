"""Addresses of views, and what is left of a page's links outside the app."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import numpy as np

from theramark.pages.page import Chart, Listing, View

# A caption invites a click in a sentence of its own, which holds no name.
_INVITATION = re.compile(r"(?:^|(?<=\.) )Click [^.]*\.")


def address(view: View, link: str = "", panel_id: str | None = None) -> str | None:
    """Where a link leads from a view. A link that is only a query changes the names that it has.

    Any other leaves the page, which only those who may see the panel can do.
    """
    parts = urlsplit(link)
    if parts.path:
        return panel_id and urljoin(f"/panels/{panel_id}/", link)
    merged = {**view.query, **parse_qs(parts.query, keep_blank_values=True)}
    query = urlencode([(name, v) for name, values in merged.items() for v in values if v])
    return f"?{query}" + (f"#{parts.fragment}" if parts.fragment else "")


def stays_on_page(block: Chart | Listing) -> bool:
    """Whether its links only change the view, so that they work in a share link too."""
    return {link[0] for link in links_of(block)} == {"?"}


def links_of(block: Chart | Listing) -> Iterator[str]:
    if isinstance(block, Listing):
        links = [block.links]
    else:
        links = [trace.customdata for trace in block.figure.data]
    listed = (np.ravel(np.asarray(some, dtype=object)) for some in links if some is not None)
    return (link for some in listed for link in some if isinstance(link, str) and link)


def uninviting(caption: str) -> str:
    """The caption for a place where a click would do nothing."""
    return _INVITATION.sub("", caption).strip()
