from contextlib import nullcontext

from alembic import context

from core.common.settings import Settings
from core.store.database import Database
from core.store.schema import VERSION_TABLE
from core.store.tables import metadata

# `reins migrate` brings a connection. The `alembic` command, which drafts revisions, has none.
given = context.config.attributes.get("connection")
with nullcontext(given) if given else Database(Settings.load()).engine.connect() as connection:
    context.configure(
        connection, target_metadata=metadata, version_table=VERSION_TABLE, render_as_batch=True
    )
    with context.begin_transaction():
        context.run_migrations()
