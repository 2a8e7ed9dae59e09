"""Addresses of views."""

from urllib.parse import parse_qs, urlencode, urlsplit

from theramark.analyses.page import View


def address(view: View, link: str = "") -> str:
    """Where a link leads from a view. A link that is only a query changes the names that it has."""
    parts = urlsplit(link)
    if parts.path:
        return link
    merged = {**view.query, **parse_qs(parts.query, keep_blank_values=True)}
    query = urlencode([(name, v) for name, values in merged.items() for v in values if v])
    return f"?{query}" + (f"#{parts.fragment}" if parts.fragment else "")
