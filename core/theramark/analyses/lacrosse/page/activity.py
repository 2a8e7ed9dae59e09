"""The section on the chosen LC's activity across cell lines and tissues."""

from theramark.analyses.lacrosse.page.findings import LC, Findings
from theramark.analyses.lacrosse.tables import TABLES
from theramark.figures.lcs import activity_figure
from theramark.figures.style import plain
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.sections import line_links
from theramark.wording import signed

# The groups on offer are the lines at least this many SDs from the mean.
_EXTREME = 1


def activity_section(findings: Findings, lc: LC) -> Section:
    data = findings.read("activities", lc).sort_values("activity", ascending=False, kind="stable")
    links = line_links(data["cell_line"])
    hover = [
        f"<b>{plain(line)}</b><br>{plain(tissue)}<br>Activity {signed(activity)}"
        for line, tissue, activity in data[["cell_line", "tissue", "activity"]].to_numpy(object)
    ]
    figure = activity_figure(data.assign(hover=hover, link=links))
    caption = (
        "One point for each cell line, and a bar at each tissue's median. Click one to open it."
    )
    chart = Chart("activity", f"Activity of {lc.name} by tissue", caption, figure, data, lasso=True)
    title = "Cell lines, most active first"
    listing = Listing.of("lines", TABLES["activities"], data, title=title, links=links)
    groups = {
        f"{lc.name} {word}": lines
        for word, sign in (("high", 1), ("low", -1))
        if (lines := data.loc[sign * data["activity"] >= _EXTREME, "cell_line"].tolist())
    }
    text = (
        f"How strongly each line shows {lc.name}. Activity is inferred from the responses as well "
        "as the features, so lines picked by it are bound to differ in response."
    )
    return Section("activity", "Activity", text, blocks=[chart, listing], groups=groups)
