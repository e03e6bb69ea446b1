"""What someone who knows Python writes to do each job. Huey and organize both call these."""

import csv
import os
import shutil
import smtplib
import threading
from contextlib import contextmanager
from email.message import EmailMessage

import jinja2

DURABLE = bool(os.environ["DURABLE"])
PAGE = jinja2.Environment(autoescape=True).from_string(
    "<html><body><table>\n<tr>{% for cell in head %}<th>{{ cell }}</th>{% endfor %}</tr>\n"
    "{% for row in rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>\n{% endfor %}"
    "</table></body></html>"
)
_thread = threading.local()


def move(path):
    shutil.move(path, os.path.join("out", os.path.basename(path)))
    _sync("out")


def html(path):
    with _converting(path, ".html") as (rows, output), open(output, "w", encoding="utf-8") as file:
        file.write(PAGE.render(head=rows[0], rows=rows[1:]))


def xlsx(path):
    import openpyxl

    with _converting(path, ".xlsx") as (rows, output):
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        book.save(output)


def pdf(path):
    from reportlab.platypus import LongTable, SimpleDocTemplate

    with _converting(path, ".pdf") as (rows, output):
        SimpleDocTemplate(output).build([LongTable(rows, repeatRows=1)])


def mail(path):
    message, name = EmailMessage(), os.path.basename(path)
    message["From"], message["To"], message["Subject"] = "from@example.com", "to@example.com", name
    message.set_content("See the attachment.")
    with open(path, "rb") as file:
        message.add_attachment(file.read(), maintype="application", subtype="octet-stream", filename=name)
    if not hasattr(_thread, "connection"):
        _thread.connection = smtplib.SMTP("127.0.0.1", int(os.environ["MAIL_PORT"]), "localhost")
    _thread.connection.send_message(message)
    os.unlink(path)


@contextmanager
def _converting(path, extension):
    with open(path, newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    name = os.path.basename(path).removesuffix(".csv") + extension
    temporary = os.path.join("out", f".{name}.tmp")
    yield rows, temporary
    _sync(temporary)
    os.replace(temporary, os.path.join("out", name))
    _sync("out")
    os.unlink(path)


def _sync(path):
    if DURABLE:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
