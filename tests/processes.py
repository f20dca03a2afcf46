"""Other processes for tests. They are forked from one that has done the slow imports and nothing else."""

import multiprocessing
from contextlib import contextmanager
from multiprocessing import forkserver

IMPORTED = [
    "pytest",
    "distributed",
    "raresift.cli",
    "raresift.front",
    "raresift.core.loops.cells",
    "raresift.estimators.tan_classifier",
]


def _start_server():
    forkserver.set_forkserver_preload(IMPORTED)
    forkserver.ensure_running()


def started(script, **names):
    """A process that runs the script in the current folder, with these names defined."""
    _start_server()
    process = multiprocessing.get_context("forkserver").Process(target=exec, args=(script, names))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


@contextmanager
def dask_client(**options):
    """A real scheduler with two worker processes, on loopback."""
    import dask
    import distributed

    _start_server()
    settings = {"multiprocessing-method": "forkserver", "profile.enabled": False}
    with (
        dask.config.set({f"distributed.worker.{name}": value for name, value in settings.items()}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        distributed.Client(cluster, **options) as client,
    ):
        yield client
