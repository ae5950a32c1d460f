"""Opening the HTML pages in a real headless Chromium."""

import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium")

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"><!-- {views} &amp; \\ \u2028 ${1}"


@contextmanager
def opened(browser, path, **settings):
    """The page, offline. Whatever is done with it must log no error and ask for no other file."""
    context = browser.new_context(offline=True, **settings)
    page, troubles = context.new_page(), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
    page.goto(path.as_uri())
    yield page
    context.close()
    assert troubles == []


def column(page, title):
    index = page.locator("#grid th button").all_text_contents().index(title)
    return page.locator(f"#grid > table > tbody > tr:not(.detail) > td:nth-child({index + 1})").all_text_contents()


def plotted(page, index):
    script = "c => Object.fromEntries(Chart.getChart(c).data.datasets.map(d => [d.label, d.data]))"
    return page.locator("canvas").nth(index).evaluate(script)
