"""Addresses of views."""

from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

from theramark.analyses.page import View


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
