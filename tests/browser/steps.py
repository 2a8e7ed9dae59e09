"""What a user does on the pages."""

from playwright.sync_api import expect

from tests.client import ADMIN, PASSWORD


def ready(element):
    """The element, once its page's scripts have run."""
    element.wait_for(state="attached")
    element.page.wait_for_load_state()
    return element


def press(page, name):
    ready(page.get_by_role("button", name=name, exact=True)).click()


def log_in(page, name=ADMIN, password=PASSWORD):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def add_file(page, role, path):
    ready(page.locator(f"#add-{role}")).set_input_files(path)
    card = page.get_by_role("article", name=path.name)
    expect(card.locator(".corner, .error, .asks").first).to_be_visible()
    expect(page.locator("#tray")).to_be_empty()
    return card


def create_panel(page, name):
    page.get_by_label("Name of the panel").fill(name)
    press(page, "Create the panel")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def start_run(page, title, model=None, reference=None, **advanced):
    page.get_by_role("link", name=f"Set up: {title}").click()
    if reference:
        ready(page.get_by_label("Reference screen")).select_option(reference)
        page.wait_for_url("**reference=*")
    ready(page.get_by_text("Advanced")).click()
    if model:
        page.get_by_role("radio", name=model).check()
    for label, value in advanced.items():
        page.get_by_label(label, exact=True).fill(str(value))
    page.get_by_text("Advanced").focus()
    expect(page.locator("run-estimate")).to_contain_text("Takes")
    press(page, "Start")
    return verdict(page)


def verdict(page):
    heading = page.locator("#verdict h1")
    expect(heading).to_be_visible(timeout=240_000)
    return heading.inner_text()


def drawn(page, name):
    """A figure, scrolled to and ready for the mouse."""
    plot = page.locator(f"#block-{name} .plot")
    plot.scroll_into_view_if_needed()
    expect(plot.locator(".nsewdrag").first).to_be_attached()
    return plot


def point_at(page, element, across=0.5, down=0.5):
    element.evaluate("element => element.scrollIntoView({block: 'center'})")
    box = element.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3)


def click_in_figure(page, element, **where):
    # Plotly clicks what it last hovered over, and throttles hovering: rest, aim again, rest.
    for _ in range(2):
        point_at(page, element, **where)
        page.wait_for_timeout(400)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def share(page):
    press(page, "Share")
    press(page, "Create a link")
    return page.get_by_label("Share link").last.input_value()
