"""MLflow's own server, on this machine only, with a first page that shows a suite's best methods."""

import json
import logging
import os
import socket
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Request, Response
from mlflow import MlflowClient

from timesurl.bench.suite.settings import tracking_file
from timesurl.errors import InputError, unknown
from timesurl.tracking.artifacts import ARTIFACTS
from timesurl.tracking.connection import connection, store_uri
from timesurl.tracking.saved_views import first_view

HOST = "127.0.0.1"
ASSISTANT = "/ajax-api/3.0/mlflow/assistant"
LANDING = Path(__file__).with_name("landing.js")


def serve(port: int, suite: str | None, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. Without a `suite`, it opens the one that has the newest run."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None
    with connection() as client:
        first_page = _first_page(client, suite)
    uri = store_uri()
    if file := tracking_file():
        os.chdir(file.parent)  # the artifacts' addresses are relative to it
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # its workers take gigabytes
    announce(f"MLflow is at http://{HOST}:{port}. Press Ctrl+C to stop it.")
    try:
        app = _adapted_app(uri, first_page)
    except (ImportError, AttributeError, TypeError, OSError) as error:
        announce(
            f"This version of MLflow cannot be adapted ({error}), so this is its plain interface, with its "
            f"chat assistant switched on. The scores are at http://{HOST}:{port}/{first_page}"
        )
        listener.close()
        options = [f"--backend-store-uri={uri}", f"--host={HOST}", f"--port={port}", "--workers=1"]
        os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options])
    else:
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _first_page(client: MlflowClient, suite: str | None) -> str:
    experiments = {experiment.name: experiment for experiment in client.search_experiments()}
    if suite and suite not in experiments:
        raise InputError(
            f"MLflow has no runs of this suite: {unknown('suite', suite, experiments.keys() - {'Default'})}"
        )
    ids = [one.experiment_id for name, one in experiments.items() if suite in (name, None)]
    if not (newest := client.search_runs(ids, max_results=1)):
        return "#/experiments"
    chosen = client.get_experiment(newest[0].info.experiment_id)
    view = f"&viewStateShareKey={key}" if (key := first_view(chosen.tags)) else ""
    return f"#/experiments/{chosen.experiment_id}/runs?workflowType=machine_learning{view}"


def _adapted_app(uri: str, first_page: str) -> Any:
    """MLflow's server with our script in its page. It has no public way to add one."""
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")
    # The page asks for a cloud address of each artifact before it fetches the local file.
    logging.getLogger("mlflow.server.handlers").addFilter(lambda entry: "presigned" not in entry.getMessage())
    from mlflow.server import app, constants
    from mlflow.server.fastapi_app import create_fastapi_app

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = "mlflow-artifacts:/"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = ARTIFACTS
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    script = f"<script>(() => {{\n{LANDING.read_text()}\nland({json.dumps(first_page)});\n}})()</script>"
    page = (Path(app.static_folder or "") / "index.html").read_text(encoding="utf-8")
    app.view_functions["serve"] = lambda: page.replace("<head>", f"<head>{script}", 1)
    server = create_fastapi_app(app)

    @server.middleware("http")
    async def without_assistant(request: Request, answer: Any) -> Response:
        """MLflow's chat assistant can run programs, and a login node's other users can reach the port."""
        if request.scope["path"].startswith(ASSISTANT):
            return Response(status_code=404)
        return await answer(request)

    return server
