"""MLflow's own server, on this machine only, with a first page that shows a suite's runs."""

import json
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from timesurl.bench.settings import tracking_file, tracking_uri
from timesurl.bench.tracking import MlflowClient, connection
from timesurl.errors import InputError, unknown

HOST = "127.0.0.1"
# A fresh browser starts in MLflow's mode for language models, whose pages show traces and no runs.
LANDING = """<script>
if (!localStorage.getItem("mlflow.workflowType_v1"))
  localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
if (!location.hash) location.replace(%s);
</script>"""


def serve(port: int, suite: str | None, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. Without a `suite`, it opens the one that has the newest run."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None
    with connection() as client:
        route = _route(client, suite)
    app = _mlflow_app(LANDING % json.dumps(route))
    import uvicorn

    announce(f"MLflow is at http://{HOST}:{port}. Press Ctrl+C to stop it.")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _route(client: MlflowClient, suite: str | None) -> str:
    experiments = {experiment.name: experiment for experiment in client.search_experiments()}
    if suite and suite not in experiments:
        raise InputError(
            f"MLflow has no runs of this suite: {unknown('suite', suite, experiments.keys() - {'Default'})}"
        )
    ids = [one.experiment_id for name, one in experiments.items() if suite in (name, None)]
    if not (newest := client.search_runs(ids, max_results=1)):
        return "#/experiments"
    return f"#/experiments/{newest[0].info.experiment_id}/runs?workflowType=machine_learning"


def _mlflow_app(script: str) -> Any:
    uri = tracking_uri()
    if file := tracking_file():
        uri = f"sqlite:///{file.absolute()}"
        os.chdir(file.parent)  # the artifacts' addresses are relative to it
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # its workers take gigabytes
    import uvicorn  # noqa: F401  (MLflow checks for it, to switch its protection on)
    from flask import Response, request
    from mlflow.server import app, constants
    from mlflow.server.fastapi_app import create_fastapi_app

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = "mlflow-artifacts:/"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = "mlartifacts"
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"

    @app.before_request
    def first_page() -> Response | None:
        if request.path != "/":
            return None
        page = (Path(app.static_folder or "") / "index.html").read_text(encoding="utf-8")
        return Response(page.replace("<head>", f"<head>{script}", 1), mimetype="text/html")

    return create_fastapi_app(app)
