"""Tables 2, 3 and 4: imputation, forecasting and anomaly detection."""

from typing import TYPE_CHECKING

from timesurl.report import drawing, examples, notes, tabulation
from timesurl.report.drawing import Plot, Section
from timesurl.report.scores import Scores
from timesurl.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ETT = ("ETTh1", "ETTh2", "ETTm1")
_PAPERS_APPENDIX = ("Electricity", "Weather")


def imputation(scores: Scores) -> Section:
    note = (
        "These figures are not comparable with the published ones. The authors' imputation code does not "
        "run, so the masks, windows and read-out are this project's own."
    )
    tables = _error_tables(
        scores.task.table, "Table 2. Imputation", scores, scores.datasets, [note], comparable=False
    )
    return Section(scores.task.title, tables, _error_plot(scores) + examples.imputation(scores))


def forecasting(scores: Scores) -> Section:
    extra = [name for name in scores.datasets if name in _PAPERS_APPENDIX]
    main = [name for name in scores.datasets if name not in extra]
    kind, remarks = "Univariate", []
    if scores.options.get("multivariate"):
        kind, remarks = "Multivariate", ["The published figures are univariate, so they do not apply here."]
    tables = _error_tables(scores.task.table, f"Table 3. {kind} forecasting", scores, main or extra, remarks)
    if main and extra:
        title = f"Table 3, appendix. {kind} forecasting on {' and '.join(extra)}"
        summary, detail = _error_tables(f"{scores.task.table}-appendix", title, scores, extra, remarks)
        summary.appendix = True
        tables += [summary, detail]
    return Section(
        scores.task.title, tables, _error_plot(scores, logarithmic=True) + examples.forecast(scores)
    )


def anomaly(scores: Scores) -> Section:
    comparisons = [scores.compare(name, [name]) for name in scores.datasets]
    remarks = [
        "The adjusted scores count a labelled segment as wholly found after one timely alarm. That flatters "
        "weak detectors, so read them beside plain F1, AUC-PR and VUS-PR."
    ]
    if "KPI-7" in scores.datasets:
        remarks.append("KPI-7 is 7 of KPI's 29 ids. It is not KPI, and no published figure applies to it.")
    remarks += notes.conditions(scores, scores.datasets) + notes.credits(scores, scores.datasets)
    table = tabulation.leaderboard(
        scores.task.table, "Table 4. Anomaly detection", scores, comparisons, ranked=False
    )
    table.findings = notes.controls_ahead(scores, comparisons)
    table.notes += remarks
    detail = tabulation.matrix(f"{scores.task.table}-metrics", "Table 4 by metric", scores, scores.datasets)
    detail.notes = remarks
    return Section(scores.task.title, [table, detail], examples.detection(scores))


def _error_tables(
    name: str, title: str, scores: Scores, datasets: list[str], remarks: list[str], comparable: bool = True
) -> list[Table]:
    """The means with their ranks, and the paper's form of table, with every setting."""
    setting = scores.task.setting
    ett = [dataset for dataset in datasets if dataset in _ETT]
    comparisons = scores.comparisons(" + ".join(ett), ett) if len(ett) > 1 else []
    comparisons += [block for dataset in datasets for block in scores.comparisons(dataset, [dataset])]
    findings = notes.controls_ahead(scores, comparisons, reported=comparable)
    remarks = [
        *remarks,
        "Errors are on the scale standardised by the training span; lower is better.",
        *notes.conditions(scores, datasets),
        *notes.credits(scores, datasets),
    ]
    summary = tabulation.leaderboard(
        f"{name}-summary", f"{title}: mean error", scores, comparisons, comparable=comparable
    )
    summary.findings, summary.notes = findings, summary.notes + remarks
    detail = tabulation.matrix(name, f"{title} by {setting.lower()}", scores, datasets, setting, comparisons)
    detail.findings, detail.notes = findings, remarks
    return [summary, detail]


def _error_plot(scores: Scores, logarithmic: bool = False) -> list[Plot]:
    setting, error = scores.task.setting, scores.metric.label
    datasets = [name for name in scores.datasets if scores.compare(name, [name]).units]

    def draw(figure: "Figure") -> None:
        handles = {}
        for axes, dataset in zip(drawing.panels(figure, len(datasets), 3, 3.2, 2.9), datasets, strict=True):
            units = scores.units([dataset])
            places = [float(value) for _, value in units]
            for method in scores.methods:
                if any(unit in scores.means(method) for unit in units):
                    errors = [scores.means(method).get(unit, float("nan")) for unit in units]
                    style = drawing.line_style(method, scores.methods)
                    [handles[method]] = axes.plot(places, errors, marker="o", markersize=3, **style)
            if logarithmic:
                drawing.log_scale(axes, "x")
            if 0 < 10 * axes.dataLim.ymin < axes.dataLim.ymax:
                drawing.log_scale(axes, "y")
            axes.set_xticks(places, [value for _, value in units])
            axes.set(title=dataset, xlabel=setting, ylabel=error)
        drawing.side_legend(figure, handles)

    caption = f"Measured {error} against {setting.lower()}, averaged over seeds. Controls are dashed."
    return [Plot(f"error-{setting.lower().replace(' ', '-')}", caption, draw)] if datasets else []
