"""A profile that splits a table of balances, mails each customer a statement and files it."""

import time

import openpyxl
from sqlalchemy import update

from dispatcher_gui.ledger.maintenance import retention
from dispatcher_gui.ledger.schema import deliveries, events, packets

DAY = 86400
CUSTOMERS = (
    "Account,Firm,Email,Password\n"
    "0107,Müller Yard,yard@example.com,Kestrel-77\n0003,Mill,mill@example.com,Osprey-88\n"
)
BALANCES = "account,amount\n0107,120.50\n0003,8.00\n"
STEPS = [
    {"type": "split", "by": "account"},
    {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"row.account": "Account"}},
]
MAIL = {
    "name": "mail",
    "type": "email",
    "to": ["{{ customer.Email }}"],
    "cc": ["sales@example.com"],
    "bcc": ["audit@example.com"],
    "subject": "Statement for {{ customer.Firm }}",
    "body": "Your balance is {{ row.amount }}.",
}
FILED = {"name": "filed", "type": "folder", "path": "out"}


def set_up(home, mail_server, targets=(MAIL, FILED), settings=None, **keys):
    """The file becomes packet 1, with 2 for account 0107 and 3 for account 0003."""
    home.settings(mail=mail_server.settings(), **settings or {})
    home.write("customers.csv", CUSTOMERS)
    home.profile("statements", **{"steps": STEPS, "targets": [*targets]} | keys)
    home.drop("statements/march.csv", BALANCES)


def make_older(home, seconds):
    """As if all that is in the ledger had happened that much earlier."""

    def move(connection):
        for column in packets.c.accepted, packets.c.finished, deliveries.c.finished, events.c.at:
            connection.execute(update(column.table).values({column.name: column - seconds}))

    with home.home_service() as service:
        service.ledger.db.write(move)


def expire(home):
    with home.home_service() as service:
        assert retention.expire_some(service.ledger, time.time())


def exported_rows(path):
    """Of every sheet, each as a dict."""
    sheets = [[*sheet.values] for sheet in openpyxl.load_workbook(path)]
    return [dict(zip(heading, row, strict=True)) for heading, *rows in sheets for row in rows]
