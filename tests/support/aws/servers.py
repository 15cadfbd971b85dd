"""moto on loopback, and clients of it."""

import logging
from contextlib import contextmanager

import boto3
import httpx

from tests.support.aws.assembly import REGION


@contextmanager
def moto():
    """Gives its URL. Its state is the process's, so only one may run at a time."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    try:
        yield url
    finally:
        httpx.post(f"{url}/moto-api/reset", trust_env=False)
        server.stop()


def client(service, url, key="testing", secret="testing"):
    return boto3.Session(key, secret, region_name=REGION).client(service, endpoint_url=url)
