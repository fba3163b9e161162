"""Triggers by which the database itself keeps the ledger append-only.

SQLite drops a table's triggers when a migration rebuilds it, so a migration that alters `Entry` must `install` again.
"""

from typing import Any

MIGRATION = ("money", "0002_append_only")  # that installs them
_MESSAGE = "The ledger is append-only. Correct it with an adjustment."
_SQLITE_EVENTS = {
    "update": "UPDATE ON money_entry",
    "delete": "DELETE ON money_entry",
    # INSERT OR REPLACE removes the row that is in its way without firing the trigger above.
    "replace": "INSERT ON money_entry WHEN EXISTS (SELECT 1 FROM money_entry WHERE id = NEW.id OR key = NEW.key)",
}


def install(connection: Any) -> None:
    remove(connection)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name, event in _SQLITE_EVENTS.items():
                cursor.execute(
                    f"CREATE TRIGGER ledger_{name} BEFORE {event} BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
                )
        else:
            cursor.execute(
                "CREATE FUNCTION ledger_refuses() RETURNS trigger LANGUAGE plpgsql AS"
                f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END $$"
            )
            cursor.execute(
                "CREATE TRIGGER ledger_refuses BEFORE UPDATE OR DELETE OR TRUNCATE ON money_entry"
                " FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuses()"
            )


def remove(connection: Any) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name in _SQLITE_EVENTS:
                cursor.execute(f"DROP TRIGGER IF EXISTS ledger_{name}")
        else:
            cursor.execute("DROP FUNCTION IF EXISTS ledger_refuses CASCADE")
