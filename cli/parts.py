"""Commands that run the service."""

import gc
import os
import socket
from typing import Annotated

import typer

from cli import refuse_shadows
from cli.output import print_fields
from cli.reading import EnvSettings, assignments
from cli.server import connect
from core.common.errors import SetupError
from core.common.logs import configure_logging
from core.common.packages import OWN_PACKAGES
from core.common.settings import Settings

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
Slots = Annotated[
    int | None,
    typer.Option(min=1, max=1024, help="Job slots. By default, as many as the cores allow."),
]
Cores = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="The processes in which a job steps its environments."),
]
Supervised = Annotated[bool, typer.Option(hidden=True)]

CHILD_SETTINGS = {
    # A job's networks are too small to gain from threads, and its slot has one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # pandas imports Arrow. With this thread, a module that uses it could not be shared by forks.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    # Keeps the current folder, which may have an `api` or `core` of its own, off the import path.
    "PYTHONSAFEPATH": "1",
}


def _give_numba_a_cache(settings: Settings) -> None:
    """The data folder is its last resort, where neither the code's nor a home is writable."""
    if "NUMBA_CACHE_DIR" not in os.environ:
        os.environ["NUMBA_CACHE_DIR"] = str(settings.data_dir / "compiled")
        places = ("InTree", "UserWide", "UserProvided")
        os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = ",".join(f"{p}CacheLocator" for p in places)


def _set_up(supervised: bool = False, cores_per_job: int | None = None) -> Settings:
    os.environ.update(CHILD_SETTINGS)
    refuse_shadows(*(set(OWN_PACKAGES) - {"migrations"}))  # those are found by their path
    if cores_per_job:  # the worker that `serve` starts reads its settings anew
        os.environ["REINS_CORES_PER_JOB"] = str(cores_per_job)
    configure_logging()
    if supervised:
        from cli.supervisor import stop_with_supervisor

        stop_with_supervisor()
    settings = Settings.load()
    _give_numba_a_cache(settings)
    return settings


def _slots(given: int | None, settings: Settings) -> int:
    if given:
        return given
    from joblib import cpu_count  # it knows of affinity and of a container's quota

    return cpu_count() // settings.cores_per_job or 1


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def serve(
    host: Host = "127.0.0.1", port: Port = 8000, workers: Slots = None, cores_per_job: Cores = None
) -> None:
    """Run the API and a worker. Ctrl-C stops both; running jobs resume at the next start."""
    from cli.supervisor import supervise

    settings = _set_up(cores_per_job=cores_per_job)
    supervise(settings, _listen(host, port), _slots(workers, settings))


def api(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    listener: Annotated[int | None, typer.Option(hidden=True)] = None,
    supervised: Supervised = False,
) -> None:
    """Run the API alone."""
    settings = _set_up(supervised)
    gc.disable()  # until it has started: collections slow its imports down
    from api.main import run_api

    run_api(settings, socket.socket(fileno=listener) if listener else _listen(host, port))


def worker(
    workers: Slots = None, cores_per_job: Cores = None, supervised: Supervised = False
) -> None:
    """Run a worker alone."""
    settings = _set_up(supervised, cores_per_job)
    gc.disable()  # as for the API
    from worker.main import run_worker

    run_worker(settings, _slots(workers, settings))


def migrate() -> None:
    """Bring the database up to date. The other parts also do so when they start."""
    from core.store import schema
    from core.store.database import Database

    schema.migrate(Database(Settings.load()))
    print("The database is up to date.")


def check(
    env: Annotated[str, typer.Argument(help="A registered id; REINS_ENV_MODULES is read.")],
    env_kwargs: EnvSettings = None,
) -> None:
    """Play an environment here, with no server, and say what a job would find."""
    _set_up()
    from core.jobs.checkup import check_up

    findings, notes = check_up(env, assignments(env_kwargs or [], "--env-set"))
    print_fields(findings)
    print("", *notes, "Reins can train on it.", sep="\n")


def token() -> None:
    """Print the access token."""
    print(Settings.load().token())


def dashboard() -> None:
    """Print a link that signs a browser in, once."""
    print(connect().dashboard_link())


COMMANDS = (serve, api, worker, migrate, check, token, dashboard)
