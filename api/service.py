"""What the routes share."""

from typing import Annotated, Any

from fastapi import Depends, Request

from api.agent_cache import AgentCache
from api.monitoring import Monitor
from api.pool import Pool
from api.uploads import Spool
from api.watcher import Watcher
from core.broker.doorbell import Doorbell, make_celery
from core.common.settings import Settings
from core.envs import catalogue
from core.forks.server import ForkServer
from core.store.database import Database


class Service:
    def __init__(self, settings: Settings, forks: ForkServer) -> None:
        self.settings = settings
        self.token = settings.token()
        self.db = Database(settings)
        self.doorbell = Doorbell(make_celery(settings))
        self.watcher = Watcher(self.db)
        self.agents = AgentCache(self.db)
        self.pool = Pool(forks, settings)
        self.spool = Spool(settings)
        # From the pool, so that the API itself never imports users' modules.
        self.envs = self.pool.run_at_start(catalogue.ids)
        self.monitor = Monitor(self.db)

    def checks_of(self, env: Any) -> str:
        """The pool's line for whatever a client gave as an environment's id."""
        known = isinstance(env, str) and catalogue.spelling(env, self.envs)
        return f"checks of {known or 'other environments'}"


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]
