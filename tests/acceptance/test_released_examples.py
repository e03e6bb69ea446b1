"""What 1.0.0 shipped and showed still runs: its recipes, packets, plug-ins and module clients. It comes from git."""

import io
import subprocess
import tomllib
import zipfile

import pytest

from dispatcher_gui.app import demo, recipes
from tests.support.homes import TrialHome
from tests.support.manual import ROOT, Page, page

RELEASE = "b8b097d"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    command = ["git", "archive", "--format=zip", RELEASE, "profiles", "docs"]
    archive = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder := tmp_path_factory.mktemp("released"))
    return folder


def test_its_recipes_are_valid_and_their_samples_and_packets_give_what_they_gave(
    released, tmp_path, monkeypatch
):
    monkeypatch.setattr(recipes, "RECIPES", released / "profiles")
    runnable = demo.demo_recipes()
    assert "task-packets" in [recipe.key for recipe in runnable]
    with demo.demo_home(tmp_path, runnable):
        home = TrialHome(tmp_path)
        home.run("run", "--once")
    assert set(home.states()) == {"done"}
    assert [name for recipe in runnable for name in recipe.gives if not any(home.root.glob(name))] == []
    assert len(home.names(demo.MAIL_FOLDER)) == sum(recipe.mails for recipe in runnable)
    for recipe in recipes.recipes():
        if recipe not in runnable:
            recipes.install(recipe, home.model)
    with home.home_service() as home_service:
        assert home_service.profiles.broken == {}


@pytest.mark.parametrize("language", ["python", "xml", "jinja", "toml"])
def test_its_examples_stand_unchanged_in_the_manual_whose_own_tests_run_them(released, language):
    old_pages = [Page(path) for path in (released / "docs").glob("*.md")]
    if language == "toml":  # The example package has gained a step, which the next test allows for.
        old_pages.remove(Page(released / "docs/plugins.md"))
    examples = [(old.path.stem, example) for old in old_pages for example in old.examples(language)]
    assert examples
    assert [example for stem, example in examples if example not in page(stem).examples(language)] == []


def test_its_plug_in_package_registers_in_the_same_way(released):
    old, new = (
        tomllib.loads(each.examples("toml")[0])["project"]["entry-points"]
        for each in (Page(released / "docs/plugins.md"), page("plugins"))
    )
    assert old == {group: new[group] for group in old}
