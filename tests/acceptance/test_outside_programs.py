"""The limits on a conversion bind the programs that it starts, such as Ghostscript."""

import psutil

from tests.support.homes import wait_for

ENDLESS = "%!PS\n{} loop\n"
SWELLING = "%!PS\n/all 30 array def 0 1 29 { all exch 10000000 string put } for {} loop\n"


def converting(home, program):
    """The command, and its Ghostscript."""
    running = home.start("convert", home.write("a.ps", program), home / "a.pdf")

    def ghostscript():
        assert running.process.poll() is None, running.output
        return [each for each in psutil.Process(running.process.pid).children(True) if each.name() == "gs"]

    return running, wait_for(ghostscript)[0]


def assert_ends(program):
    def has_ended():
        try:
            return program.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        wait_for(has_ended, 15)
    finally:
        if not has_ended():
            program.kill()


def test_a_program_that_hangs_ends_with_its_conversion(home):
    home.settings(limits={"conversion_time": "5s"})
    running, ghostscript = converting(home, ENDLESS)
    running.wait_to_say("conversion_time")
    assert_ends(ghostscript)


def test_a_programs_memory_counts(home):
    home.settings(limits={"conversion_memory": "200MB", "conversion_time": "20s"})
    assert (
        "conversion_memory"
        in home.run("convert", home.write("a.ps", SWELLING), home / "a.pdf", status=1).output
    )
