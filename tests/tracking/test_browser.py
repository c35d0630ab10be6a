"""`timesurl ui` in a real browser, on a project that has been moved since it ran."""

import re
import shutil
import socket
import sys
from contextlib import chdir

import pytest

from tests.bench.conftest import fill_lab, forget_code
from tests.bench.helpers import TIMESURL, call
from tests.tracking.helpers import cells, run_suite, serving, write_sweep

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
WINDOW = {"width": 1280, "height": 800}
PATIENCE_MS = 120_000
CLUSTERING = "clustering: {datasets: [a], methods: [toy]}\n"


def run_project(folder, database):
    """A sweep, of which the width 4 is reused, and the width 3 has been dropped. Return its cells."""
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())
        fill_lab()
        with pytest.MonkeyPatch.context() as quick:
            quick.setattr("timesurl.tracking.update.build", lambda results, folder: None)
            shutil.copy(database, "theirs.db")
            quick.setenv("MLFLOW_TRACKING_URI", "sqlite:///theirs.db")
            write_sweep(widths=[4])
            run_suite(results="theirs")
            quick.delenv("MLFLOW_TRACKING_URI")
            shutil.copy(database, "mlflow.db")
            write_sweep(widths=[3], datasets="a")
            run_suite()
        write_sweep(widths=[4, 2, 6], more=f"{CLUSTERING}reuse: [theirs/suite/results.jsonl]")
        found = cells(run_suite())
    forget_code()
    return [cell for cell in found if cell.task == "classification"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, empty_database):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    folder = tmp_path_factory.mktemp("project")
    found = run_project(folder, empty_database)
    moved = shutil.move(folder, tmp_path_factory.mktemp("moved"))
    with serving(moved) as (address, _), playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield Site(browser, address, found, playwright.expect)


class Site:
    def __init__(self, browser, address, cells, expect):
        self.browser, self.address, self.cells, self.expect = browser, address, cells, expect
        self.page = self.fresh_page()

    def fresh_page(self):
        """Of a browser that remembers nothing."""
        page = self.browser.new_page(viewport=WINDOW)
        page.context.set_default_timeout(PATIENCE_MS)
        outside = re.compile(f"^(?!{re.escape(self.address)}|blob:|data:)")
        page.context.route(outside, lambda route: route.abort())
        return page

    def open_view(self, name):
        """From wherever an earlier test has left the page."""
        self.page.goto(f"{self.address}/#/experiments/1/runs")
        self.page.get_by_test_id("saved-views-trigger").click()
        self.page.get_by_role("menu").get_by_text(name, exact=True).click()
        self.expect(self.page.get_by_test_id("saved-views-trigger")).to_have_text(name)
        self.page.wait_for_url(re.compile("viewStateShareKey.*searchFilter"))
        return self.page


def column(page, name):
    """Its cells, from the top."""
    return page.locator(f".ag-cell[col-id='{name}']")


def names(page):
    return column(page, "attributes.`Run Name`").get_by_role("link")


def summary_names(site):
    """Best first, by the sum of each method's ranks, and then of its accuracies."""
    scores = {(cell.method, cell.dataset): cell.metrics[""]["accuracy"] for cell in site.cells}
    methods = dict.fromkeys(method for method, _ in scores)

    def behind(method):
        pairs = [(scores[method, data], scores[other, data]) for other in methods for data in "ab"]
        places = sum((mine < theirs) + (mine == theirs) / 2 for mine, theirs in pairs)
        return places, -sum(scores[method, data] for data in "ab")

    return [f"{method} classification summary" for method in sorted(methods, key=behind)]


def test_the_first_page_shows_one_task_with_its_best_method_first(site):
    page = site.page
    page.goto(site.address)
    site.expect(names(page)).to_have_text(summary_names(site))
    site.expect(column(page, "metrics.`mean_accuracy`")).to_have_text([re.compile(r"^0\.\d{1,3}$")] * 3)
    site.expect(column(page, "metrics.`mean_rank`").first).to_be_in_viewport(ratio=1)
    assert page.request.get(f"{site.address}/ajax-api/3.0/mlflow/assistant/config").status == 404


def test_reload_back_and_a_copied_address_keep_the_scores_the_search_and_the_charts(site):
    page, narrowed = site.page, [name for name in summary_names(site) if "width=6" not in name]
    page.goto(site.address)
    site.expect(names(page)).to_have_count(3)
    search = page.get_by_placeholder("metrics.rmse")
    search.fill(f"{search.input_value()} and params.width != '6'")
    search.press("Enter")

    def assert_kept():
        site.expect(names(page)).to_have_text(narrowed)
        site.expect(column(page, "metrics.`mean_accuracy`")).to_have_count(2)

    assert_kept()
    page.reload()
    assert_kept()
    page.get_by_role("link", name=narrowed[0]).click()
    page.get_by_role("tab", name="Artifacts").wait_for()
    page.go_back()
    assert_kept()
    page.locator("label:has(input[value=CHART])").click()
    page.wait_for_url(re.compile("CHART"))
    copied, other = page.url, site.fresh_page()
    other.goto(copied)
    site.expect(other.get_by_test_id("experiment-view-compare-runs-card").first).to_contain_text(
        "width vs. mean_accuracy"
    )
    other.close()


def test_a_comparison_with_a_reused_run_shows_only_what_differs(site):
    page = site.open_view("Classification: results")
    site.expect(names(page)).to_have_count(6)
    for width in (4, 6):
        row = page.get_by_role("row").filter(has_text=f"toy[width={width}] classification a ")
        row.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare").click()
    table = page.get_by_role("table").filter(has_text="random_state")
    site.expect(table.locator("tr.diff-row th")).to_have_text(["method", "width"])


def test_a_result_links_to_its_loss_curve(site):
    page = site.open_view("Classification: results")
    page.get_by_role("link", name="toy[width=6] classification a seed 0").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Loss curves").click()
    tab = opened.value
    tab.get_by_role("heading", name="toy[width=6] pretraining a seed 0").wait_for()
    site.expect(tab.get_by_test_id("experiment-view-compare-runs-card").first).to_contain_text("loss")
    tab.close()


def test_the_report_of_a_moved_project_opens(site):
    page = site.open_view("Report")
    page.get_by_role("link", name="suite report").click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").click()
    page.frame_locator("iframe").get_by_text("toy[width=6]").first.wait_for(state="attached")


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} cannot be used" in call(*TIMESURL, "ui", f"--port={port}", ok=False)
