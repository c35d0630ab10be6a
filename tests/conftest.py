import os

# One thread is fastest for tiny inputs, and leaves cores to the workflows that tests start.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(name, "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Tests write to no store but their own.
os.environ.pop("MLFLOW_TRACKING_URI", None)
