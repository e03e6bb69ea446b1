"""The demo's scratch home."""

import pytest

from dispatcher_gui.app.demo import demo_home
from dispatcher_gui.model.errors import SetupError


def test_a_folder_that_cannot_be_made_is_a_set_up_error_that_names_it(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match=r"can't be made.*file"), demo_home(tmp_path / "file" / "below"):
        pass
