"""Ids that the server makes."""

import secrets


def new_id() -> str:
    """21 characters of `A-Za-z0-9_-`. It never starts with `-`, which reads as a command's flag."""
    while (made := secrets.token_urlsafe(16)[:21])[0] == "-":
        pass
    return made
