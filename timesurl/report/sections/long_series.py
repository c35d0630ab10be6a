"""Tables 2, 3 and 4: imputation, forecasting and anomaly detection."""

from typing import TYPE_CHECKING

from timesurl import published
from timesurl.report.comparisons import comparisons, main, parts
from timesurl.report.figures import drawing, examples
from timesurl.report.figures.drawing import Plot, Section
from timesurl.report.scores import Scores, listing
from timesurl.report.table import Column, Table, without_spread
from timesurl.report.tables import companions, layouts, notes
from timesurl.report.tables.notes import Rank

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAPERS_ALARMS = {"f1_adjusted": "F1", "precision_adjusted": "Prec.", "recall_adjusted": "Rec."}


def imputation(scores: Scores) -> Section:
    table, *more = _error_tables(scores, "Table 2", "Multivariate time series imputation results")
    text = f"Not comparable with the paper's figures. {published.NOT_COMPARABLE[scores.task.name]}"
    table.notes.append(notes.note(Rank.PROTOCOL, text))
    return Section(scores.task.title, table, more, [], _error_plot(scores) + examples.imputation(scores))


def forecasting(scores: Scores) -> Section:
    kind = "Multivariate" if scores.options.get("multivariate") else "Univariate"
    table, *more = _error_tables(scores, "Table 3", f"{kind} forecasting results")
    if scores.options.get("multivariate"):
        table.notes.append(
            notes.note(Rank.PROTOCOL, "The paper's figures are univariate, so they do not apply.")
        )
    plots = _error_plot(scores, logarithmic=True) + examples.forecast(scores)
    return Section(scores.task.title, table, more, [], plots)


def anomaly(scores: Scores) -> Section:
    metrics = [metric for metric in scores.metrics if metric.name in _PAPERS_ALARMS]
    shown = [(dataset, metric) for dataset in scores.datasets for metric in metrics]
    table = layouts.by_method(
        scores,
        "Time series anomaly detection results",
        [Column(dataset, _PAPERS_ALARMS[metric.name]) for dataset, metric in shown],
        [list(map(without_spread, layouts.scored(scores, scores.units([d]), metric))) for d, metric in shown],
    )
    table.number, table.findings = "Table 4", notes.controls_ahead(scores)
    table.legend = f"Methods that are not in the paper come last. {layouts.BEST}"
    text = (
        "As in the paper, one timely alarm counts as finding a whole anomaly, which flatters weak detectors."
    )
    rest = f"{scores.task.table}-summary has plain F1, AUC-PR and VUS-PR."
    table.notes.append(notes.note(Rank.PROTOCOL, f"{text} {rest}"))
    more = [companions.summary(scores), *companions.paired(scores), *companions.against_published(scores)]
    return Section(scores.task.title, table, more, [], examples.detection(scores))


def _error_tables(scores: Scores, number: str, title: str) -> list[Table]:
    """The paper's table, its appendix if the suite has data sets for both, and their companions."""
    tables = []
    for suffix, (key, units) in zip(("", "-appendix"), parts(scores).items(), strict=False):
        table = layouts.by_setting(scores, scores.task.table + suffix, title, units, main(scores, key, units))
        table.findings = notes.controls_ahead(scores, [key])
        if suffix:
            table.title += f" on {listing(table.datasets)}"
        else:
            table.number = number
        tables.append(table)
    each = [
        block
        for name in scores.datasets
        if name not in parts(scores)
        for block in comparisons(scores, name, scores.units([name]))
    ]
    return [
        *tables,
        companions.summary(scores, each),
        *companions.paired(scores),
        *companions.against_published(scores),
        companions.by_dataset(scores),
        *companions.published_by_dataset(scores),
    ]


def _error_plot(scores: Scores, logarithmic: bool = False) -> list[Plot]:
    setting, error = scores.task.setting, scores.metric.label
    points = {
        dataset: found
        for dataset in scores.datasets
        if (
            found := [
                (m, unit) for m in scores.methods for unit in scores.shared([m], scores.units([dataset]))
            ]
        )
    }

    def draw(figure: "Figure") -> None:
        import seaborn as sns

        colours, dashes = drawing.colours(scores.methods), drawing.dashes(scores.methods)
        grid = drawing.panels(figure, len(points), 3, 3.4, 2.9)
        for axes, (dataset, found) in zip(grid, points.items(), strict=True):
            methods = [method for method, _ in found]
            sns.lineplot(
                x=[float(unit[1]) for _, unit in found],
                y=[scores.means(method)[unit] for method, unit in found],
                hue=methods,
                style=methods,
                palette=colours,
                dashes=dashes,
                estimator=None,
                marker="o",
                markersize=4,
                legend=False,
                ax=axes,
            )
            if logarithmic:
                drawing.log_scale(axes, "x")
            if 0 < 10 * axes.dataLim.ymin < axes.dataLim.ymax:
                drawing.log_scale(axes, "y")
            ticks = {float(value): value for _, (_, value) in found}
            axes.set_xticks(list(ticks), list(ticks.values()))
            axes.set(title=dataset, xlabel=setting)
        figure.supylabel(error, fontsize="medium")
        drawing.side_legend(
            figure, drawing.line_keys([m for m in scores.methods if scores.means(m)], scores.methods)
        )

    caption = f"Measured {error} against {setting.lower()}, averaged over seeds. Controls are dashed."
    return [Plot(f"error-{setting.lower().replace(' ', '-')}", caption, draw)] if points else []
