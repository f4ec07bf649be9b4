"""Alembic's entry point. The server hands it a connection; its command line uses the server's settings."""

from alembic import context
from sqlalchemy import Connection

from halfweave.app.models.base import Base
from halfweave.app.settings import Settings
from halfweave.app.storage.database import Database


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(Settings().database).write() as session:
        run(session.connection())
