"""The recipes in profiles/, and the demo that shows them."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from dispatcher_gui.app import demo, recipes
from dispatcher_gui.model.bundled import RECIPES
from tests.support.homes import TrialHome, dispatcher

by_key = {recipe.key: recipe for recipe in recipes.recipes()}


def assert_gave_what_it_says(home, chosen):
    assert set(home.states()) == {"done"}
    assert [
        pattern for recipe in chosen for pattern in recipe.gives if not any(home.root.glob(pattern))
    ] == []
    assert len(home.names(demo.MAIL_FOLDER)) == sum(recipe.mails for recipe in chosen)


@pytest.mark.parametrize("recipe", demo.demo_recipes(), ids=lambda recipe: recipe.key)
def test_a_recipe_dispatches_its_samples(recipe, tmp_path):
    assert recipe.gives or recipe.mails
    with demo.demo_home(tmp_path, [recipe]):
        home = TrialHome(tmp_path)
        with home.home_service() as home_service:
            demo.dispatch_samples(home_service)
    assert_gave_what_it_says(home, [recipe])


def test_every_recipe_is_valid_beside_all_the_others(home):
    for recipe in by_key.values():
        recipes.install(recipe, home.model)
    with home.home_service() as home_service:
        assert (home_service.profiles.broken, sorted(home_service.profiles.good)) == ({}, sorted(by_key))


def test_installing_changes_nothing_that_the_home_has(home):
    home.write("settings.toml", '# ours\n[shares]\n"//office/templates" = "elsewhere"\n')
    home.write("templates/stock.tml", "ours")
    ours = home.profile("html-reports").read_text()
    recipes.install(by_key["task-packets"], home.model)
    assert recipes.install(by_key["html-reports"], home.model, enabled=False) == "html-reports-2"

    settings = (home / "settings.toml").read_text()
    shares = tomllib.loads(settings)["shares"]
    assert settings.startswith("# ours")
    assert (shares["//office/templates"], shares["//office/logs"]) == ("elsewhere", "shares/logs")
    assert (
        (home / "templates/stock.tml").read_text(),
        (home / "profiles/html-reports.toml").read_text(),
    ) == ("ours", ours)
    assert not (home / "elsewhere").exists() and not (home / "stock").exists()
    with home.home_service() as home_service:
        assert home_service.profiles.good["html-reports-2"].settings.enabled is False


def test_the_demo_uses_the_terminal_where_there_is_no_display_and_leaves_the_users_home_alone(tmp_path):
    options = ["--no-window"] if sys.platform == "win32" else []  # Windows always has a display
    said = dispatcher("--home", tmp_path / "mine", "demo", *options, env={"TMPDIR": str(tmp_path)}).stdout
    (scratch,) = tmp_path.iterdir()
    assert str(scratch) in said and all(recipe.name in said for recipe in demo.demo_recipes())
    assert "0041.pdf: " in said and len(said.splitlines()) < 40
    assert_gave_what_it_says(TrialHome(scratch), demo.demo_recipes())


def test_the_demo_refuses_a_folder_that_is_in_use(home):
    assert "new or empty" in dispatcher("demo", "--folder", home.root, status=2).stderr


def test_the_built_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    def python(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, cwd=tmp_path)

    python(
        "build", "--wheel", "--no-isolation", "--skip-dependency-check", "--outdir", tmp_path, RECIPES.parent
    )
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    python("pip", "--python", tmp_path / "env", "install", "--quiet", "--no-deps", "--no-index", wheel)
    # A folder that a .pth file names has its own .pth files ignored, so the checkout stays out of sight.
    libraries = sysconfig.get_path("purelib")
    lines = [libraries]
    if sys.platform == "win32":  # what pywin32's own .pth file does
        lines += [rf"{libraries}\win32", rf"{libraries}\win32\lib", "import pywin32_bootstrap"]
    Path(paths["purelib"], "libraries.pth").write_text("\n".join(lines))
    # pip puts the language for scans outside the libraries' folder.
    shutil.copytree(Path(sys.prefix, "share", "tessdata"), tmp_path / "env" / "share" / "tessdata")

    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    where = "from dispatcher_gui.model import bundled; print(bundled.RECIPES)"
    found = dispatcher("-c", where, command=[Path(paths["scripts"], "python")], **outside).stdout
    assert Path(found.strip()).is_relative_to(tmp_path)
    dispatcher(
        "demo", "--no-window", "--folder", "shown", command=[Path(paths["scripts"], "dispatcher")], **outside
    )
    assert_gave_what_it_says(TrialHome(tmp_path / "shown"), demo.demo_recipes())
