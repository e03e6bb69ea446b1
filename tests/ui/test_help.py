"""F1 and the manual that it opens."""

import importlib
import re
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from PySide6.QtGui import QDesktopServices

from dispatcher_gui.app.recipes import recipes
from dispatcher_gui.ui.widgets import manual


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A strict build fails on any link that leads nowhere."""
    folder = tmp_path_factory.mktemp("manual")
    build(load_config(str(Path(__file__).parents[2] / "mkdocs.yml"), site_dir=str(folder), strict=True))
    return folder


def test_each_page_for_f1_exists_once_and_is_for_a_real_module(site):
    for module, page in manual.PAGES.items():
        importlib.import_module(f"dispatcher_gui.{module}")
        assert len([*site.rglob(f"{page}.html")]) == 1, page


def test_each_guide_for_f1_exists_and_is_for_a_real_recipe(site):
    assert {*manual.GUIDES} <= {recipe.key for recipe in recipes()}
    assert all((site / f"guides/{page}.html").exists() for page in manual.GUIDES.values())


def test_the_manual_loads_nothing_from_the_network_and_has_its_search_index(site):
    pages = [*site.rglob("*.html")]
    assert pages
    for page in pages:
        assert not re.search(r'<(script|link|img)[^>]+(src|href)="(https?:)?//', page.read_text("utf-8")), (
            page
        )
    assert "Restore this version" in (site / "search-index.js").read_text("utf-8")


def test_f1_opens_the_page_for_what_has_the_focus(home, open_window, site, monkeypatch):
    opened = []
    monkeypatch.setattr(manual, "MANUAL", site)
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(Path(url.toLocalFile()).stem))
    home.profile("report", {"type": "sql-query", "url": "sqlite:///a.db", "query": "SELECT 1"}, poll="1h")
    user = open_window()
    user.tab("Source Setup")
    user.find("Query").setFocus()
    user.keys("F1")
    user.menu("History…")
    user.find("Versions")
    user.keys("F1")
    user.finish("Close")
    user.menu("New from a recipe…")
    user.click("Payslips")
    user.find("Folder to watch")
    user.keys("F1")
    assert opened == ["databases", "history", "payslips"]
