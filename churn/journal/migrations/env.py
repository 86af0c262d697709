"""Runs the migrations inside the transaction that `churn.journal.setup` has begun."""

from alembic import context

from churn.journal.schema import REVISION_TABLE

context.configure(context.config.attributes["connection"], version_table=REVISION_TABLE)
context.run_migrations()
