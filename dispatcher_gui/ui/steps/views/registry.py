"""Which view shows each kind of sample."""

from dispatcher_gui.ui.steps.views.base import FileSampleView, SampleView
from dispatcher_gui.ui.steps.views.pages import PagesView
from dispatcher_gui.ui.steps.views.report import ReportView
from dispatcher_gui.ui.steps.views.table import TableSampleView

VIEWS: dict[str, type[SampleView]] = {
    "pages": PagesView,
    "report": ReportView,
    "table": TableSampleView,
    "other": FileSampleView,
}
