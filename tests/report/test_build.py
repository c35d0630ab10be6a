"""The files of a whole build, read by the programs that users open them with."""

import csv
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from tests.report.synthetic import AWKWARD, UCR, UEA, YAHOO_REASON, accuracy, done, everything, grid, suite
from timesurl.report.build import build, section
from timesurl.report.scores import by_task
from timesurl.report.summary import headline
from timesurl.tasks.metrics import Metric
from timesurl.tasks.table import TASKS, Task

TABLES = ["table1", "table2", "table3", "table4", "table5", "transfer"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    build(everything(), folder)
    return folder


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_every_table_and_figure_is_written(folder):
    figures = [
        "ranks-ucr",
        "ranks-ucr-paper",
        "pairwise",
        "accuracy-time",
        "error-horizon",
        "error-mask-ratio",
    ]
    figures += ["example-forecast", "example-imputation", "example-detection", "universums"]
    assert files(folder) >= {f"tables/{name}.{suffix}" for name in TABLES for suffix in ("csv", "md", "tex")}
    for name in figures:
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_summary_file_holds_the_headline(folder):
    assert (folder / "summary.txt").read_text("utf-8").splitlines() == headline(everything())


@pytest.mark.parametrize(
    ("methods", "datasets", "names"),
    [
        (3, UCR + UEA, ["ranks-ucr"]),
        (3, UCR[:4] + UEA, ["ranks-all"]),
        (3, UCR[:6], []),
        (2, UCR, []),
    ],
)
def test_a_rank_plot_needs_three_methods_and_enough_sets_to_test(methods, datasets, names):
    cells = grid({f"m{i}": [i / 10] * len(datasets) for i in range(methods)}, datasets)
    assert [plot.name for plot in section(by_task(suite(cells))["classification"]).plots] == names


def test_metrics_hold_every_finished_value_and_no_formula(folder):
    with (folder / "metrics.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["task", "dataset", "setting", "method", "seed", "metric", "value"]
    values = [v for cell in everything().cells for metrics in cell.metrics.values() for v in metrics.values()]
    assert [float(row[-1]) for row in rows] == values
    assert {row[3] for row in rows} >= {f"'{AWKWARD[0]}", AWKWARD[1]}


def test_a_rebuild_removes_its_stale_files_and_no_others(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tables/table1-edited.tex").write_text("mine")
    for earlier in ("tables/table3-appendix-summary.md", "figures/ranks-ucr-complete.png"):
        (tmp_path / earlier).touch()
    build(suite([]), tmp_path)
    assert files(tmp_path) == {"metrics.csv", "report.html", "summary.txt", "tables/table1-edited.tex"}


def test_a_suite_with_nothing_finished_says_so_in_every_table(tmp_path):
    cells = [replace(cell, status="pending", reason="") for cell in everything().cells]
    build(suite(cells), tmp_path)
    for name in TABLES:
        assert "| pending |" in (tmp_path / f"tables/{name}.md").read_text("utf-8")
    assert not list(tmp_path.glob("figures/*"))


def test_one_cell_gives_only_its_own_table(tmp_path):
    build(suite([accuracy("Beef", "mine", 0.5)]), tmp_path)
    assert {path.stem for path in tmp_path.glob("*/*")} == {"table1", "table1-summary", "table1-datasets"}


@pytest.mark.parametrize("setting", ["", "Level"])
def test_a_new_task_gets_tables_and_a_rank_plot_that_a_rebuild_removes(setting, tmp_path, monkeypatch):
    metric = Metric("loss", "Loss", higher_is_better=False, digits=1)
    task = Task(
        "denoising", "Denoising", "noise", "long", "imputation", "denoising", (metric,), setting=setting
    )
    monkeypatch.setitem(TASKS, task.name, task)
    cells = [
        done(
            task.name,
            name,
            method,
            {level: {"loss": loss} for level in (("low", "high") if setting else ("",))},
        )
        for name in "ABCDEFG"
        for method, loss in {"mine": 2, "timesurl": 1, "raw": 3}.items()
    ]
    build(suite(cells), tmp_path)
    tables = {"noise", "noise-summary", "noise-paired", "noise-datasets"}
    assert {path.stem for path in tmp_path.glob("*/*")} == {*tables, "ranks-noise-all"}
    text = (tmp_path / "tables/noise.md").read_text("utf-8")
    assert "| 7 data sets | Avg. Loss | **1.0** | 2.0 | 3.0 |\n| 7 data sets | Avg. Rank | **1.00** |" in text
    build(suite([]), tmp_path)
    assert files(tmp_path) == {"metrics.csv", "report.html", "summary.txt"}


def test_the_page_marks_capped_scores_and_credits_the_versions_that_computed_them(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert (
        "0.1000†" in page
        and "† A cap on training steps" in page
        and "ETTh1: at most 1,500 of 6,000 steps" in page
    )
    assert "<dt>Scores computed with</dt><dd>torch 2.11, not recorded for " in page
    assert "<dt>Hardware</dt><dd>NVIDIA H100, not recorded for " in page
    assert "<dt>Results collected with</dt><dd>timesurl 0.1.0, torch 2.13</dd>" in page


def test_without_own_methods_the_page_opens_with_the_claims(tmp_path):
    build(suite(grid({"timesurl": [0.9], "timesurl-no-mixing": [0.8]}, UEA, task="ablation")), tmp_path)
    opening = (tmp_path / "report.html").read_text("utf-8").split("<h2")[1]
    assert opening.startswith(">The paper's claims: 1 inconclusive, 14 not run")
    assert "+0.100 (no interval)" in opening and 'href="#table5"' in opening


def test_names_stay_text_in_markdown(folder):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse((folder / "tables/table1-datasets.md").read_text("utf-8"))
    assert {part.content for token in tokens for part in token.children or () if part.type == "text"} >= set(
        AWKWARD
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_latex_tables_compile_and_fit_the_page(columns, folder, tmp_path):
    body = "".join(path.read_text("utf-8") for path in sorted(folder.glob("tables/*.tex")))
    preamble = rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert not any(fault in run.stdout for fault in ("Overfull", "too large", "multiply defined"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_loads_alone_in_a_browser(folder, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    url = (tmp_path / "report.html").as_uri()
    shutil.copy(folder / "report.html", tmp_path)
    flags = ["gpu", "quic", "background-networking", "component-update", "sync"]
    requests, problems = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{flag}" for flag in flags]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.goto(url)
        opening, folded = page.inner_text("h2"), page.inner_text("body")
        page.click("#standings a[href='#table1-summary']")
        assert page.is_visible("#table1-summary table")
        orders = []
        for _ in range(2):
            page.click("#table1-summary button:text-is('Accuracy')")
            cells = page.locator("#table1-summary tbody").first.locator("td:nth-child(5)").all_inner_texts()
            orders.append([float(cell.split()[0]) for cell in cells])
        targets = page.eval_on_selector_all("a", "all => all.map(a => document.querySelector(a.hash)?.id)")
        page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
        text = page.inner_text("body")
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        injected = page.locator("main script, b").count()
        browser.close()
    assert [request for request in requests if not request.startswith("data:")] == [url]
    assert not problems and not injected and all(targets)
    assert opening == "Where your methods rank" and "Alrash" not in folded
    assert len(orders[0]) == 6 and orders[0] == sorted(orders[0]) == orders[1][::-1]
    assert len(widths) == len(list(folder.glob("figures/*.png"))) and all(widths)
    assert all(part in text for part in [*AWKWARD, YAHOO_REASON, "The loss is <nan>", "Alrash/TimesURL#7"])


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("published", {"numpy", "jinja2"}),
        ("report.summary", {"jinja2", "matplotlib", "pandas", "scipy"}),
        ("report.build", {"torch", "mlflow", "aeon", "matplotlib", "scipy", "timesurl.bench"}),
    ],
)
def test_imports_stay_light(module, unwanted):
    code = f"import sys, timesurl.{module}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
