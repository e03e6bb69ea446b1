"""Which view shows each kind of sample."""

from dispatcher_gui.ui.steps.views.base import FileSampleView, SampleView

VIEWS: dict[str, type[SampleView]] = {
    "pages": FileSampleView,
    "table": FileSampleView,
    "other": FileSampleView,
}
