"""Keeps code away from a database that has moved on too far for it."""

REVISION = "0002"
"""The newest revision of the schema that this code knows."""
RECHECK_SECONDS = 10

REQUIRE_SUPPORT = f"""
    SELECT refuse(503, 'code_too_old',
                  'This release of Satchel is too old for its database. It knows schema '
                  || '{REVISION}, and the database needs ' || oldest_revision
                  || ' or later. Install a newer release.')
    FROM code_support WHERE single AND oldest_revision > '{REVISION}'
"""
