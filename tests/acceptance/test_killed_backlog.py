import sys

from tests.support.homes import wait_for

_NOTE_AND_HANG_ON_THE_THIRD = """
import os, sys, time
with open(sys.argv[1], "a") as log:
    print(sys.argv[2], file=log)
while sys.argv[2] == "2" and not os.path.exists(sys.argv[1] + ".killed"):
    time.sleep(0.05)
"""


def test_a_kill_in_a_backlog_of_commands_leaves_only_the_running_one_in_doubt(home):
    log, script = home.write("log", ""), home.write("note.py", _NOTE_AND_HANG_ON_THE_THIRD)
    args = [sys.executable, "-S", str(script), str(log), "{{ stem }}"]
    home.profile("in", targets=[{"type": "command", "args": args}])
    for number in range(6):
        home.drop(f"in/{number}.txt")
    running = home.start("run")
    wait_for(lambda: "2" in log.read_text())
    running.kill()
    home.write("log.killed", "")
    home.once()
    assert log.read_text().split() == [*"012345"]
    assert home.states() == ["done", "done", "error", "done", "done", "done"]
