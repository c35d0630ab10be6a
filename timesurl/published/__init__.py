"""Figures that other people published, with their citations. Imports the standard library only.

A task that has such figures has a CSV file here: a row per (data set, setting, metric) and a column per
method.
"""

import csv
from functools import cache
from importlib.resources import files

ARCHIVE_SIZES = {"UCR": 128, "UEA": 30}
# The task in which a suite may rank methods from their published figures, without running them.
RANKED_TASK = "classification"
# The data sets whose results the paper leaves to its appendix, by task.
APPENDIX_SETS = {"forecasting": ("Electricity", "Weather")}
# The paper's Table 3 heads these methods "End-to-end Forecasting", and the rest "Representation Learning".
END_TO_END = ("Informer", "LogTrans", "N-BEATS", "TCN")
# Tasks whose published figures come from another protocol, with the reason.
NOT_COMPARABLE = {
    "imputation": "The authors' imputation code does not run, so the masks, windows and read-out are this "
    "project's own."
}
# A data set of the paper -> the part of it that is a data set of its own here, and what it holds.
EXCERPTS = {"KPI": ("KPI-7", "7 of KPI's 29 ids")}

_PAPER = "the TimesURL paper (Liu and Chen, AAAI 2024, arXiv 2312.15709)"
_APPENDIX = "the TimesURL paper's appendix (github.com/Alrash/TimesURL at 0bb8a0f)"
_TSML = "tsml-eval at b716654, default split"

TASK_CITATIONS = {
    "classification": f"Tables 4 and 5 of {_APPENDIX}",
    "imputation": f"Table 2 of {_PAPER}",
    "forecasting": f"Table 2 of {_APPENDIX}",
    "anomaly": f"Table 4 of {_PAPER}",
    "ablation": f"Table 5 of {_PAPER}",
    "transfer": f"Table 3 of {_APPENDIX}",
}

# The classification columns that come from elsewhere. Their results on equal-length or gap-filled variants
# of a data set are not carried, as those are other data.
METHOD_CITATIONS = {
    **{f"TS2Vec-B{n}": f"the TS2Vec paper (arXiv 2106.10466), batch size {n}" for n in (4, 8, 16)},
    **dict.fromkeys(["MiniRocket", "ROCKET", "HIVE-COTE 2", "1NN-DTW (tsml)"], _TSML),
    "MultiRocket-Hydra": f"{_TSML} (UCR) and aeon-toolkit/multiverse at 94419fc (UEA)",
    "MOMENT": "moment-research at 3ab637e",
    "TimesURL (Multiverse re-run)": "aeon-toolkit/multiverse at 027458c",
    "TS2Vec (Multiverse re-run)": "aeon-toolkit/multiverse at a6d07e5",
}

# Table 5 gives only the mean over all 30 UEA sets.
ABLATION_MEANS = {
    "timesurl": 0.752,
    "timesurl-no-mixing": 0.709,
    "timesurl-no-instance-universum": 0.720,
    "timesurl-no-temporal-universum": 0.717,
    "timesurl-no-universum": 0.716,
    "timesurl-no-reconstruction": 0.735,
}

CAVEATS = [
    "Nobody is known to have reproduced TimesURL's figures with one setting, and neither the paper nor its "
    "appendix gives hyper-parameters. A user of the authors' code reported 0.786 on UCR against the reported "
    "0.845, and an author replied that other settings had been used (Alrash/TimesURL#7). aeon's Multiverse "
    "measured 0.693 on 26 UEA sets against the reported 0.763, while its TS2Vec agreed (0.715 against "
    "0.716).",
    "The TS2Vec column on UCR (0.836) is, on all 128 sets, the best test score among three batch sizes. "
    "TS2Vec's default batch size gives 0.829.",
    "DTW's reported UEA mean (0.629) counts one missing result as zero; without that set it is 0.650. Its "
    "ERing (0.133) and Handwriting (0.286) figures are far from tsml-eval's (0.915 and 0.607), so the tables "
    "here compare DTW with tsml-eval.",
    "The reported ranks give every tied method the best rank. With ties averaged, as here, TimesURL's "
    "reported accuracies rank 1.533 on UEA and 2.133 on UCR instead of 1.367 and 1.844.",
    "TimesURL's reported ETTm1 errors at horizon 48 (MSE 0.0242, MAE 0.1765) cannot both be right: the "
    "square of an MAE is never above the MSE.",
    "The authors' imputation code draws its masks by thresholding normal noise, so ratios of 12.5 to 50 % "
    "hide 55 to 69 % of the values. It is not known whether the reported Table 2 came from that code.",
    "The reported transfer means (0.864 and 0.895) cover nine targets, but the mean without transfer (0.912) "
    "covers all ten.",
]


@cache
def figures(task: str) -> dict[tuple[str, str], dict[tuple[str, str], float]]:
    """(method, metric) -> (data set, setting) -> the published value."""
    found: dict[tuple[str, str], dict[tuple[str, str], float]] = {}
    path = files(__name__) / f"{task}.csv"
    for row in csv.DictReader(path.read_text("utf-8").splitlines()) if path.is_file() else ():
        unit, metric = (row.pop("dataset"), row.pop("setting")), row.pop("metric")
        for method, value in row.items():
            if value:
                found.setdefault((method, metric), {})[unit] = float(value)
    return found


def papers_methods(task: str) -> list[str]:
    """The methods of the paper's table for this task, in its order."""
    return list(dict.fromkeys(method for method, _ in figures(task) if method not in METHOD_CITATIONS))


def published_methods() -> list[str]:
    """The methods that a suite may rank from their published accuracies, without running them."""
    return sorted((method for method, _ in figures(RANKED_TASK)), key=str.casefold)
