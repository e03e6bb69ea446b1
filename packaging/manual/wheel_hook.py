"""Builds the manual whenever Hatch builds a wheel, so that every installation has it."""

import os

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from mkdocs.commands.build import build
from mkdocs.config import load_config


class ManualHook(BuildHookInterface):
    def initialize(self, version, build_data):
        config = load_config(os.path.join(self.root, "mkdocs.yml"))
        build(config)
        if version != "editable":  # A checkout reads it where it is.
            build_data["force_include"][config.site_dir] = "dispatcher_gui/bundled/manual"
