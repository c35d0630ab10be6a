"""A job of the plan, and the limits on what it may ask for."""

from dataclasses import dataclass, field

STAGES = ("pretrain", "evaluate")


@dataclass(frozen=True)
class Job:
    stage: str  # one of STAGES
    cells: list[int]  # positions in the plan
    after: str  # the job that it waits for, if any
    seconds: float  # estimated
    memory_mb: int
    gpu: bool = False
    minutes: int = 0  # asked for at the first attempt
    continued: bool = False  # whether it stops when its time is up, and leaves the rest to the next job
    disk_mb: float = 0.0  # that its checkpoints will take
    method_seconds: dict[str, float] = field(default_factory=dict)  # each method's share of `seconds`


@dataclass(frozen=True)
class Limits:
    """The most that a job may ask for. None is no limit."""

    minutes: int | None = None
    memory_mb: int | None = None


def least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit), default=None)
