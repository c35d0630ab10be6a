"""A suite's MLflow experiment, and the runs in it that came from one store of results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from timesurl.bench.cells import Plan
from timesurl.bench.store import Store
from timesurl.errors import InputError
from timesurl.tracking.artifacts import artifact_location
from timesurl.tracking.contents import FORMAT_TAG, FORMAT_VERSION, ID_TAG, OWNER_TAG
from timesurl.tracking.owners import CLAIM_TAG, Claim, find_owner, read_claims, wrote_unclaimed_runs

EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}  # training runs, not traces
PAGE = 1000


@dataclass(frozen=True)
class Experiment:
    client: MlflowClient
    name: str
    id: str
    owner: str  # what marks our runs
    project: str  # the same, for people to read
    shared: bool  # whether other stores track into it too

    @classmethod
    def open(cls, client: MlflowClient, plan: Plan) -> "Experiment":
        """Create or restore it if need be, and leave the claim of the plan's store on it."""
        if client.get_experiment_by_name(plan.name) is None:
            despite_a_race(lambda: _create(client, plan.name))
        found = client.get_experiment_by_name(plan.name)
        assert found is not None
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        root = Store(plan.results).root
        mine, claims = Claim.of(root), read_claims(found.tags)
        owner, owners = find_owner(mine, claims) or uuid4().hex, set(claims)
        # Runs of format 2 name their store's id as their owner, and no claim goes with them.
        newest = client.search_runs([found.experiment_id], _owned_by(mine.store), max_results=1)
        if newest and mine.store not in claims:
            owners.add(mine.store)
            if wrote_unclaimed_runs(root, last_written=newest[0].info.start_time / 1000):
                owner = mine.store
        if claims.get(owner) != mine:
            client.set_experiment_tag(found.experiment_id, CLAIM_TAG + owner, mine.text)
        project = "/".join(Path(plan.results).absolute().parts[-2:])
        return cls(client, plan.name, found.experiment_id, owner, project, bool(owners - {owner}))

    def runs(self, stage: str) -> list[Run]:
        """Ours, the superseded ones among them."""
        return self._search(stage, _owned_by(self.owner))

    def ownerless_runs(self, stage: str) -> list[Run]:
        """Those of format 1, which named no owner."""
        return self._search(stage, f"tags.`{OWNER_TAG}` IS NULL")

    def _search(self, stage: str, condition: str) -> list[Run]:
        pages = self._pages(f"tags.stage = '{stage}' and {condition}")
        runs = [run for page in pages for run in page if ID_TAG in run.data.tags]
        for version in {run.data.tags.get(FORMAT_TAG, "1") for run in runs}:
            if not version.isdecimal() or int(version) > FORMAT_VERSION:
                raise InputError(
                    f"the MLflow experiment {self.name} has runs of format {version}, which needs a newer "
                    "release of timesurl. They are left as they are."
                )
        return runs

    def _pages(self, search: str) -> Iterator[list[Run]]:
        token = None
        while True:
            page = self.client.search_runs([self.id], search, max_results=PAGE, page_token=token)
            yield page
            if not (token := page.token):
                return


def despite_a_race(write: Callable[[], object]) -> None:
    """When two writers create one thing at once, a server refuses one of them, who then finds it there."""
    try:
        write()
    except MlflowException:
        write()


def _create(client: MlflowClient, name: str) -> None:
    if client.get_experiment_by_name(name) is None:
        client.create_experiment(name, artifact_location(), EXPERIMENT_KIND)


def _owned_by(owner: str) -> str:
    return f"tags.`{OWNER_TAG}` = '{owner}'"
