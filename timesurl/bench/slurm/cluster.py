"""The limits within which a run's jobs are planned."""

from contextlib import suppress
from itertools import product

from timesurl.bench.jobs import STAGES, Job, Limits, least
from timesurl.bench.slurm.commands import Destination
from timesurl.bench.slurm.overrides import Overrides
from timesurl.bench.slurm.requests import resources
from timesurl.bench.slurm.site import Site, read_site
from timesurl.bench.suite.settings import Settings
from timesurl.errors import TimesURLError

_ENDLESS_MINUTES = 10**7


class Cluster:
    """What SLURM allows the run's "cpu" and "gpu" jobs. Without SLURM, only `max_hours` limits a job."""

    def __init__(self, settings: Settings, on_slurm: bool, overrides: Overrides | None = None) -> None:
        self.on_slurm, self.overrides = on_slurm, overrides or Overrides()
        self.limits = dict.fromkeys(("cpu", "gpu"), Limits(settings.max_minutes))
        self.slurm = {kind: settings.slurm_options(gpu=kind == "gpu") for kind in self.limits}
        self._sites: dict[Destination, Site] = {}
        if not on_slurm:
            return
        # A piece of work can become a job of either stage, so it must suit both.
        for kind, stage in product(["cpu"] if settings.device == "cpu" else self.limits, STAGES):
            endless = Job(stage, [], "", 0, memory_mb=1, gpu=kind == "gpu", minutes=_ENDLESS_MINUTES)
            with suppress(TimesURLError):  # the check meets it again, and names it
                request = self.overrides.request(stage, "", resources(endless, {}, self.slurm, attempt=1))
                site, before = self.site(request.destination).limits, self.limits[kind]
                users = request.minutes if request.minutes != _ENDLESS_MINUTES else None
                self.limits[kind] = Limits(
                    least(before.minutes, site.minutes, users), least(before.memory_mb, site.memory_mb)
                )

    def site(self, destination: Destination) -> Site:
        if destination not in self._sites:
            self._sites[destination] = read_site(destination)
        return self._sites[destination]
