"""The HTML pages, in a real headless Chromium."""

import shlex

import pytest
from pages import CHROMIUM, HOSTILE, column, opened, plotted

from results import other, row, saved, wrong
from support import convrig, record, records

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")


def page_of(tmp_path, *result_rows):
    convrig("report", saved(tmp_path / "r.jsonl", *result_rows), "-o", tmp_path / "r.html", status=(0, 1, 3))
    return tmp_path / "r.html"


def open_row(page, index):
    page.click(f"tr[data-row='{index}']")
    page.wait_for_selector(".reproduction")


@pytest.fixture
def small(tmp_path):
    backward = record(dir="bwd_data", name="b")
    return page_of(
        tmp_path,
        *(row(record(name="a", count=2), time_us=950, floor_us=95), other(time_us=999), wrong()),
        row(backward, "", None, status="unsupported", verdict="unchecked", default=False),
        row(record(k=8, name="c"), time_us=12000, floor_us=100),
        row(record(k=10, name="d"), time_us=9, floor_us=3),
    )


def test_findings_come_first_and_the_plots_hold_the_results(browser, small):
    with opened(browser, small) as page:
        assert page.locator("#findings > li").first.inner_text().startswith("1 kernel gave wrong results")
        tops = [page.locator(part).bounding_box()["y"] for part in ("#findings", "#plots", "#grid")]
        assert tops == sorted(tops)
        flops = 2 * 2 * 4 * 8 * 64 * 9
        assert plotted(page, 0)["fwd"][0]["y"] == pytest.approx(flops / 12000 / 1e6)
        assert plotted(page, 1) == {"roofline": [100, 190, 3], "best kernel": [11900, 1710, 6]}


def test_sorting_goes_by_value_and_leaves_empty_cells_last(browser, small):
    with opened(browser, small) as page:
        page.get_by_role("button", name="Time").click()
        assert column(page, "Time") == ["12.0 ms", "950 us", "9.00 us", ""]
        page.get_by_role("button", name="Time").click()
        assert column(page, "Time") == ["9.00 us", "950 us", "12.0 ms", ""]
        page.get_by_role("button", name="Layer").click()
        assert column(page, "Layer") == ["a", "b", "c", "d"]


def test_filtering_by_words_and_by_facets(browser, small):
    with opened(browser, small) as page:
        page.fill("#filter", "FWD 4>8")
        assert (column(page, "Layer"), page.inner_text("#shown")) == (["c"], "1 of 4")
        page.fill("#filter", "")
        page.get_by_label("Verdict").select_option("wrong")
        assert column(page, "Layer") == ["a"]
        page.get_by_label("Direction").select_option("bwd_data")
        assert column(page, "Layer") == []


def test_a_row_opens_to_every_kernel_and_lines_that_state_its_problem(browser, small):
    with opened(browser, small, permissions=["clipboard-read", "clipboard-write"]) as page:
        open_row(page, 0)
        assert page.locator(".detail tbody td:first-child").all_text_contents() == ["bad", "first", "second"]
        tools = page.locator(".reproduction > span").all_text_contents()
        assert tools == ["convrig", "MIOpenDriver", "ckProfiler", "benchdnn", "PyTorch"]
        own, *lines, script = page.locator(".reproduction pre").all_text_contents()
        assert records(convrig("convert", *shlex.split(own)[2:]).stdout) == [record()]
        for line in lines:
            assert records(convrig("convert", "--cmd", line).stdout) == [record()]
        assert script == convrig("convert", "--cmd", lines[0], "--to", "torch").stdout.strip()
        page.get_by_role("button", name="Copy").first.click()
        assert page.evaluate("navigator.clipboard.readText()") == own
        page.locator("tr[data-row='0']").press("Enter")
        assert page.locator(".detail").count() == 0


def test_a_dot_leads_to_its_row(browser, small):
    with opened(browser, small) as page:
        canvas = page.locator("canvas").first
        place = canvas.evaluate("c => Chart.getChart(c).getDatasetMeta(0).data[0].getCenterPoint()")
        canvas.click(position=place)
        assert "4>8" in page.locator(".detail p").first.inner_text()


def test_hostile_names_are_shown_as_text(browser, tmp_path):
    names = {"device": HOSTILE, "library": HOSTILE}
    problem = record(name=HOSTILE, origin=HOSTILE)
    path = page_of(tmp_path, row(problem, HOSTILE, **names), wrong(problem, HOSTILE + "2", message=HOSTILE, **names))
    convrig("compare", tmp_path / "r.jsonl", tmp_path / "r.jsonl", "-o", tmp_path / "c.html")
    for one in (path, tmp_path / "c.html"):
        with opened(browser, one) as page:
            open_row(page, 0)
            assert column(page, "Layer") == [HOSTILE]
            assert HOSTILE + "2" in page.locator(".detail td").all_text_contents()
            assert HOSTILE in page.text_content("#subtitles")
            assert page.locator("img").count() == 0
            assert page.title() != "owned"


def test_a_narrow_dark_page_does_not_scroll_sideways(browser, small):
    with opened(browser, small, viewport={"width": 375, "height": 700}, color_scheme="dark") as page:
        open_row(page, 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"


def test_the_verdict_is_in_sight_at_every_width(browser, tmp_path):
    sizes = {"input": [16, 112, 112], "filter": [3, 7, 7], "stride": [1, 2, 2], "groups": 4}
    problem = record(
        dir="bwd_weight", dtype="bf16", n=128, c=1024, k=2048, name="backbone.stages.3.blocks.11.dwconv", **sizes
    )
    kernel = "eng57_k2=5_k5=4_k14=4_k22=3@f32+nhwc"
    path = page_of(tmp_path, row(problem, kernel, floor_us=20), row(problem, kernel, 200, backend="my_kernels"))
    with opened(browser, path) as page:
        open_row(page, 0)
        assert column(page, "cudnn/my_kernels") == ["0.500x"]
        for width in (800, 1300, 1920, 500):
            page.set_viewport_size({"width": width, "height": 900})
            page.wait_for_function("() => new Promise(done => requestAnimationFrame(() => done(true)))")
            verdict, card = page.locator("tr[data-row] > td").last.bounding_box(), page.locator("#grid").bounding_box()
            assert verdict["x"] + verdict["width"] <= card["x"] + card["width"] + 1 <= width
            assert width < 800 or page.get_by_role("button", name="Type").is_visible()
            assert (page.locator("#grid > table > thead th[hidden]").count() == 0) == (width >= 1300)


def test_each_device_has_a_view_of_its_own(browser, tmp_path):
    with opened(browser, page_of(tmp_path, row(), row(kernel="elsewhere", device="Other", time_us=7))) as page:
        page.select_option("#view", index=1)
        open_row(page, 0)
        assert (page.inner_text("h1"), column(page, "Time")) == ("Other", ["7.00 us"])
        assert page.locator(".detail tbody td").first.inner_text() == "elsewhere"


def test_a_comparison_puts_regressions_first(browser, tmp_path):
    problems = [record(k=k) for k in (6, 8, 10)]
    a = saved(tmp_path / "a.jsonl", *map(row, problems))
    b = saved(tmp_path / "b.jsonl", *(row(p, time_us=t) for p, t in zip(problems, (100, 50, 200), strict=True)))
    convrig("compare", a, b, "-o", tmp_path / "c.html", status=1)
    with opened(browser, tmp_path / "c.html") as page:
        assert column(page, "Change") == ["slower", "faster", "same"]
        assert plotted(page, 0)["slower"] == [{"x": 100, "y": 2, "row": 0}]


def test_a_compared_row_opens_to_every_kernel_of_both_sides(browser, tmp_path):
    def side(name, time_us):
        kernels = [other(time_us=time_us), row(record(k=8)), other(kernel="slow", time_us=900, ran_as="nhwc"), row()]
        return saved(tmp_path / name, *kernels, other(kernel="slow", time_us=800, ran_as="nhwc"))

    convrig("compare", side("a.jsonl", 50), side("b.jsonl", 60), "-o", tmp_path / "c.html")
    with opened(browser, tmp_path / "c.html") as page:
        open_row(page, 0)
        lines = [one.split("\t") for one in page.locator(".detail tbody tr").all_inner_texts()]
        assert [(*one[:3], one[-1]) for one in lines] == [
            (letter, *kernel)
            for letter, best in (("A", "50.0 us"), ("B", "60.0 us"))
            for kernel in (
                ("second", best, "best"),
                ("first", "100 us", "compared; default"),
                ("slow", "800 us", "ran as nhwc"),
            )
        ]


def test_all_of_5000_problems_can_be_reached(browser, tmp_path):
    with opened(browser, page_of(tmp_path, *(row(record(k=k), time_us=k) for k in range(1, 5001)))) as page:
        assert page.inner_text("#shown") == "5000 of 5000, the first 100 shown"
        page.get_by_role("button", name="Time").click()
        open_row(page, 4999)
        assert "4>5000" in page.locator(".detail p").first.inner_text()
        page.click("#more")
        assert len(column(page, "Time")) == 200
