"""Opens a connection to Postgres."""

from typing import Annotated, Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row
from psycopg.types.json import JsonbDumper, set_json_dumps
from pydantic import Field, SecretStr
from pydantic_core import from_json, to_json

from satchel.base import aws
from satchel.base.errors import Unavailable
from satchel.base.log import logger
from satchel.base.services import Services
from satchel.base.settings import Section

Row = dict[str, Any]
Connection = psycopg.Connection[Row]

SESSION_SETTINGS = {
    "TimeZone": "UTC",
    "jit": "off",
    # Plans are prepared once and kept. One made while a table was tiny must not scan it when big.
    "enable_seqscan": "off",
    "random_page_cost": "1.1",
}


class DatabaseSettings(Section):
    section = "database"
    url: SecretStr
    iam_auth: bool = False
    """Sign in with a token made from the AWS credentials, as Aurora allows."""
    pooled: bool = False
    """The URL is a pooler's, such as RDS Proxy. The role must then carry `SESSION_SETTINGS`."""
    connect_seconds: Annotated[int, Field(ge=2)] = 20
    """A paused Aurora takes about 15 s to wake, and the gateway waits 29 s."""


def conninfo(services: Services, **overrides: str) -> str:
    """Good for one attempt: an IAM token lasts only 15 minutes."""
    settings = services.settings(DatabaseSettings)
    parts: dict[str, Any] = conninfo_to_dict(settings.url.get_secret_value()) | overrides
    if settings.iam_auth:
        port = int(parts.get("port", 5432))
        parts["password"] = aws.database_token(services, parts["host"], port, parts["user"])
    if not settings.pooled:  # poolers refuse options at start-up
        options = (f"-c {name}={value}" for name, value in SESSION_SETTINGS.items())
        parts["options"] = " ".join([*options, parts.get("options", "")])
    parts |= {"connect_timeout": settings.connect_seconds, "client_encoding": "UTF8"}
    return make_conninfo(**parts)


class JsonLoader(Loader):
    def load(self, data: Buffer) -> Any:
        """Most of the JSON in a page is empty metadata."""
        return {} if (text := bytes(data)) == b"{}" else from_json(text)


def connect(services: Services) -> Connection:
    try:
        connection = psycopg.connect(
            conninfo(services), autocommit=True, row_factory=dict_row, prepare_threshold=None
        )
    except psycopg.OperationalError as error:
        logger.warning("The database took no connection", cause=str(error))
        raise Unavailable(
            "The database is not taking connections now.", code="database_unavailable"
        ) from error
    set_json_dumps(to_json, connection)
    for name in ("json", "jsonb"):
        connection.adapters.register_loader(name, JsonLoader)
    connection.adapters.register_dumper(dict, JsonbDumper)
    return connection
