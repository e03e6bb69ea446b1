"""The app's icon, and what puts it in a Linux desktop's menu."""

import shutil
import sys
from pathlib import Path

HERE = Path(__file__).parent
DRAWING = HERE.parent.parent / "resources" / "icons" / "dispatcher.svg"


def icon(path):
    """Makes the drawing into a Windows icon, with every size."""
    from PIL import Image
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(DRAWING))
    reader.setScaledSize(QSize(256, 256))
    reader.read().save(large := str(path.with_suffix(".png")))
    with Image.open(large) as picture:
        picture.save(path)
    return str(path)


def add_desktop_files(app):
    if sys.platform == "linux":
        for file in DRAWING, HERE / "dispatcher.desktop", HERE / "add-to-menu":
            shutil.copy(file, app)
