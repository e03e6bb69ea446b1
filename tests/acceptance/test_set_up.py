"""The set-up scripts, with stand-ins for the system's package manager."""

import importlib.util
import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


@pytest.fixture
def system(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("system", ROOT / "packaging/system.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.POLICY, module.as_root = str(tmp_path / "policy"), list
    programs = {
        "dpkg-query": "echo 'installed libnew libold (= 1), libolder'; echo 'config-files server'",
        "apt-get": f'"{module.POLICY}"; echo "$? $*" >> "{tmp_path}/calls"',
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return module


def test_only_what_is_missing_is_installed_and_no_service_may_start_meanwhile(system, tmp_path):
    system.provide(["libnew", "libold", "server"])
    last = (tmp_path / "calls").read_text().splitlines()[-1]
    assert last.startswith("101 ") and last.endswith("--no-install-recommends server")
    assert not (tmp_path / "policy").exists()


def test_the_administrators_own_policy_stays(system, tmp_path):
    (tmp_path / "policy").write_text("theirs")
    system.provide(["server"])
    assert (tmp_path / "policy").read_text() == "theirs"


def test_what_may_not_be_installed_is_named(system, tmp_path, capsys):
    system.as_root = lambda: None
    system.provide(system.listed("tests"))
    assert re.search("apt-get install .*postgresql", capsys.readouterr().out)
    assert not (tmp_path / "calls").exists()


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "packaging/constraints.txt").read_text().splitlines()[1:]
    pins = dict(re.fullmatch(r"([a-z0-9-]+)==([\w.]+)", line).groups() for line in lines)
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    here = [need for need in needs if need.marker is None or need.marker.evaluate()]
    unpinned = [
        str(need) for need in here if pins.get(canonicalize_name(need.name), "0") not in need.specifier
    ]
    assert unpinned == [], "run packaging/pin.py"
