"""F1: opens the installed manual in the browser, at the page for what has the focus."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QStackedWidget, QTabBar, QTabWidget, QWidget

from dispatcher_gui.model.bundled import MANUAL

PAGES = {
    "ui.main_window": "index",
    "ui.profiles": "window",
    "ui.history_dialog": "history",
    "ui.profiles.questions": "recipes",
    "ui.profiles.welcome": "index",
    "ui.forms.template_file": "templates",
    "ui.profiles.transfer": "history",
    "ui.packets": "window",
    "ui.packets.approval": "runs",
    "ui.packets.filters": "did-they-get-it",
    "ui.packets.resend_dialog": "did-they-get-it",
    "ui.packets.catalog": "catalog",
    "ui.packet_builder": "packets",
    "ui.activity": "window",
    "ui.outputs": "runs",
    "ui.steps": "steps-tab",
    "ui.pages": "pointing",
    "ui.forms.conditions": "conditions",
    "ui.forms.patterns": "conditions",
    "ui.forms.schedule": "schedules",
    "ui.settings": "settings",
    "ui.settings.conversions": "conversions",
    "ui.settings.service_page": "service",
    "ui.settings.account": "microsoft-365",
    "ui.settings.sign_in_dialog": "microsoft-365",
    "model.account_settings": "microsoft-365",
    "model.mail_settings": "mail",
    "connectors": "connectors",
    "connectors.amqp": "message-queues",
    "connectors.command": "programs",
    "connectors.folder": "folders",
    "connectors.http": "web",
    "connectors.jobs": "jobs",
    "connectors.mail": "mail",
    "connectors.notify": "alerts",
    "connectors.printer": "printing",
    "connectors.remote": "remote-folders",
    "connectors.schedule": "schedules",
    "connectors.sql": "databases",
    "connectors.task_packets": "packets",
    "steps": "steps",
    "steps.check": "table-steps",
    "steps.columns": "table-steps",
    "steps.decrypt": "finishing",
    "steps.fields": "document-steps",
    "steps.ocr": "scans",
    "steps.reports": "table-steps",
    "steps.rows": "table-steps",
    "steps.split": "document-steps",
    "steps.totals": "table-steps",
}
"""The name of the manual's page for each part of `dispatcher_gui`."""

GUIDES = {
    "file-and-mail": "file-and-mail",
    "month-end-invoices": "month-end",
    "month-end-report": "month-end",
    "payslips": "payslips",
    "price-list": "price-list",
    "delivery-notes": "name-scans",
    "report-to-excel": "report-to-excel",
    "bank-file": "bank-file",
}
"""The name of the manual's page for each recipe that has one of its own."""


def set_subject(widget: QWidget, subject: object) -> None:
    """Has F1 go by this class, such as a form's settings model, and not by the widget's own."""
    widget.setProperty("manual_subject", getattr(subject, "__module__", ""))


def set_recipe(dialog: QWidget, key: str) -> None:
    """Has F1 in this dialog open the recipe's guide, if it has one."""
    dialog.setProperty("manual_guide", GUIDES.get(key))


def open_manual(window: QWidget) -> None:
    focus = QApplication.focusWidget() or window
    if isinstance(focus, QTabBar) and isinstance(tabs := focus.parentWidget(), QTabWidget):
        focus = tabs.currentWidget() or window
    if isinstance(focus, QStackedWidget):
        focus = focus.currentWidget() or window
    page = window.property("manual_guide") or _page_for(focus)
    QDesktopServices.openUrl(QUrl.fromLocalFile(file_of(page)))


def file_of(page: str) -> Path:
    return next(MANUAL.rglob(f"{page}.html"), MANUAL / "index.html")


def _page_for(widget: QWidget | None) -> str:
    """The page of the innermost widget that has one."""
    while widget:
        module = str(widget.property("manual_subject") or type(widget).__module__)
        parts = module.removeprefix("dispatcher_gui.").split(".")
        for length in range(len(parts), 0, -1):
            if page := PAGES.get(".".join(parts[:length])):
                return page
        widget = widget.parentWidget()
    return "index"
