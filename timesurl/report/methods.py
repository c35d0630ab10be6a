"""What the report knows about the built-in methods: their role, and their name in published tables."""

PAPER = {
    "timesurl": "TimesURL",
    "ts2vec": "TS2Vec",
    "infots": "InfoTS",
    "tloss": "T-Loss",
    "tnc": "TNC",
    "tstcc": "TS-TCC",
    "tst": "TST",
    "dtw": "1NN-DTW (tsml)",  # the paper's own DTW column has wrong cells
    "cost": "CoST",
    "informer": "Informer",
    "logtrans": "LogTrans",
    "nbeats": "N-BEATS",
    "tcn": "TCN",
    "spot": "SPOT",
    "dspot": "DSPOT",
    "donut": "DONUT",
    "sr": "SR",
}
PUBLISHED_NAMES = {**PAPER, "minirocket": "MiniRocket"}

CONTROLS = {
    "untrained",
    "timesurl-plus-untrained",
    "minirocket",
    "last-value",
    "linear",
    "interpolation",
    "random",
}

REMOVED_PARTS = {
    "timesurl-no-mixing": "frequency mixing",
    "timesurl-no-instance-universum": "instance Universums",
    "timesurl-no-temporal-universum": "temporal Universums",
    "timesurl-no-universum": "the double Universums",
    "timesurl-no-reconstruction": "reconstruction",
}

PUBLISHED_MARK = " (published)"


def role(method: str) -> str:
    if method in PAPER:
        return "paper"
    if method in CONTROLS:
        return "control"
    if method in REMOVED_PARTS:
        return "ablation"
    if method == "timesurl-plus":
        return "addition"
    return "published" if method.endswith(PUBLISHED_MARK) else "own"
