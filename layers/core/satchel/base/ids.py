"""Ids that the server makes."""

import os
from binascii import b2a_base64

URL_SAFE = bytes.maketrans(b"+/", b"-_")


def new_id() -> str:
    """21 characters of `A-Za-z0-9_-`. It never starts with `-`, which reads as a command's flag."""
    while (made := b2a_base64(os.urandom(16))[:21].translate(URL_SAFE).decode())[0] == "-":
        pass
    return made
