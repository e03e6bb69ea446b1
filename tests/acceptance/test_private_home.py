"""What Dispatcher stores is closed to other users, whatever the mode of the folder that it was given."""

import os

OWN = "ledger.db", "ledger.db-wal", "ledger.db-shm", "spool", "logs", "archive", "profiles", "settings.toml"


def test_a_home_that_was_open_to_all_keeps_only_its_inbox_and_targets_so(home):
    home.settings(keep_days=3)
    home.profile("in")
    home.drop("in/a.txt", "large " * 20_000)
    home.once()
    for path in home.root, *home.root.rglob("*"):
        path.chmod(0o777 if path.is_dir() else 0o666)
    home.monitor()
    assert [name for name in OWN if os.stat(home / name).st_mode & 0o077] == []
    assert {os.stat(home / name).st_mode & 0o777 for name in (".", "in", "out")} == {0o777}


def test_a_folder_that_a_link_leads_to_keeps_its_mode(home, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o755)
    (home / "archive").rmdir()
    (home / "archive").symlink_to(tmp_path / "shared")
    home.once()
    assert (tmp_path / "shared").stat().st_mode & 0o777 == 0o755
