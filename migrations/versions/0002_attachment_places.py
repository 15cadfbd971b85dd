"""Finds attachments by the session and the author of the messages that carry them."""

from satchel_migrations.runner import run_folder

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_folder(revision)
