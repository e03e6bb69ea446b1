"""What a view of the sample is."""

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.samples.results import Sample
from dispatcher_gui.model.files import File
from dispatcher_gui.ui.outputs.viewer import FileViewer
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.widgets.layouts import column


class SampleView(QWidget):
    """The base of the widgets that show a sample. One adds or changes steps through `steps`."""

    def __init__(self, steps: StepList) -> None:
        super().__init__()
        self.steps, self.context = steps, steps.context

    def show_sample(self, sample: Sample, file: File) -> None:
        """Called with each new result. `file` is the whole sample, or the part that the user has selected."""
        raise NotImplementedError


class FileSampleView(SampleView):
    """A view of the beginning of any file, with nothing to point at."""

    def __init__(self, steps: StepList) -> None:
        super().__init__(steps)
        self._viewer = FileViewer(self.context)
        self._file: File | None = None
        self.setLayout(column(self._viewer))

    def show_sample(self, sample: Sample, file: File) -> None:
        if file != self._file:
            self._file = file
            self._viewer.show_file(lambda: file)
