"""Colours, icons and the style sheet, in light and dark."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap, QPixmapCache
from PySide6.QtWidgets import QApplication

from dispatcher_gui.model.bundled import RESOURCES

ICONS = RESOURCES / "icons"
_ARROWS, _ARROW_SIZE = ("up", "down", "left", "right"), 16
APPEARANCES = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}
# These read well on both backgrounds, so text that has them needs no repainting when the theme changes.
RED, AMBER, GREY, BLUE = map(QColor, ("#e2483d", "#bd7a06", "#7a8596", "#3b82f6"))


@dataclass(frozen=True)
class ThemeColours:
    """The colours of one theme, which the style sheet refers to by name."""

    window: str
    page: str
    field: str
    hover: str
    line: str
    edge: str
    text: str
    muted: str
    accent: str
    chosen: str
    bad: str
    bad_wash: str
    good: str
    note_wash: str


# fmt: off
LIGHT = ThemeColours("#f3f4f6", "#ffffff", "#ffffff", "#e9ebef", "#e1e4e9", "#c3c9d2", "#1c2430", "#5f6b7b",
                "#2563eb", "#dde8fd", "#c22f25", "#fdeceb", "#157a50", "#eef3fe")
DARK = ThemeColours("#1b1e24", "#23272e", "#1b1e24", "#31363f", "#343a44", "#4a525f", "#e6e9ee", "#9ba5b4",
               "#3b78f0", "#2b4068", "#ff8a80", "#44282a", "#5fd3a0", "#26324a")
# fmt: on


@cache
def icon(name: str) -> QIcon:
    path = str(ICONS / f"{name}.svg")
    loaded = QIcon(path)
    loaded.addFile(path, mode=QIcon.Mode.Selected)  # Otherwise Qt would fade it in a selected row.
    if (
        name in _ARROWS
    ):  # Qt's own disabled look is a grey that is no fainter than theirs on a dark background.
        loaded.addPixmap(_faded(loaded.pixmap(_ARROW_SIZE)), QIcon.Mode.Disabled)
    return loaded


def _faded(picture: QPixmap) -> QPixmap:
    faded = QPixmap(picture)
    faded.fill(Qt.GlobalColor.transparent)
    with QPainter(faded) as painter:
        painter.setOpacity(0.35)
        painter.drawPixmap(0, 0, picture)
    return faded


def tinted(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def fixed_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QApplication.font().pointSizeF() - 0.5)
    return font


@cache
def _sheet() -> Template:
    return Template((RESOURCES / "window.qss").read_text("utf-8"))


def apply(appearance: str) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours = DARK if appearance == "dark" or (appearance == "system" and system_is_dark) else LIGHT
    size = app.font().pointSizeF()
    sizes = {"large": f"{size + 3}pt", "huge": f"{size + 10}pt"}
    sheet = _sheet().substitute(asdict(colours), icons=ICONS.as_posix(), **sizes)
    if sheet != app.styleSheet():
        if not app.styleSheet():
            app.setStyle("Fusion")
        app.setPalette(_palette(colours))
        QPixmapCache.clear()  # It holds disabled icons that were faded towards the other background.
        app.setStyleSheet(sheet)


def _palette(colours: ThemeColours) -> QPalette:
    palette, role = QPalette(QColor(colours.window), QColor(colours.window)), QPalette.ColorRole
    for roles, colour in (
        ((role.Base,), colours.page),
        ((role.AlternateBase, role.ToolTipBase), colours.window),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText, role.HighlightedText), colours.text),
        ((role.PlaceholderText,), GREY.name()),
        ((role.Highlight,), colours.chosen),
        ((role.Link, role.Accent), colours.accent),
        ((role.Mid,), colours.line),
    ):
        for member in roles:
            palette.setColor(member, QColor(colour))
    for member in role.Text, role.WindowText, role.ButtonText:
        palette.setColor(QPalette.ColorGroup.Disabled, member, GREY)
    return palette
