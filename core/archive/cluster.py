"""Running jobs on a Ray cluster. Its workers need Hearsight, and the files under the same paths."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from core.archive.job import Job, Row
from core.engine import Engine
from core.errors import HearsightError
from core.settings import Settings

_RETRIES = 3
# What decides a result. Folders and secrets stay each machine's own.
_TRAVELLING = {
    *("violence_threshold", "scene_recipe", "preset", "flow", "denoise", "weights"),
    *("max_gb", "max_hours", "max_megapixels"),
}


def deciding(settings: Settings) -> str:
    return settings.model_dump_json(include=_TRAVELLING)


@cache
def _engine(settings: str) -> Engine:
    """One per worker process, which Ray keeps between jobs."""
    return Engine(Settings(**json.loads(settings), threads=1))


def _run(job: Job, settings: str) -> Row:
    return job.run(_engine(settings))


def on_cluster(jobs: Sequence[Job], settings: Settings, address: str) -> Iterator[Row]:
    """Each job's row, once, as it finishes. Ray gives a lost worker's job to another."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
    except (ConnectionError, ValueError) as error:
        raise HearsightError(f"No Ray cluster answers at {address}: {error}") from error
    task: Any = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run)
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    try:
        while True:
            room = 2 * max(1, int(ray.cluster_resources().get("CPU", 1))) - len(running)
            for job in islice(waiting, max(0, room)):
                running[task.remote(job, deciding(settings))] = job
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise HearsightError(f"A worker cannot analyse: {error.cause}") from error
            except ray.exceptions.RayError:
                yield job.row(error=f"Its worker stopped {_RETRIES + 1} times in a row.")
    finally:
        ray.shutdown()
