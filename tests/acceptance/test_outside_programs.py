"""The limits on a conversion bind the programs that it starts, such as Ghostscript."""

from contextlib import suppress

import psutil

from tests.support.homes import wait_for

ENDLESS = "%!PS\n{} loop\n"
SWELLING = "%!PS\n/all 30 array def 0 1 29 { all exch 10000000 string put } for {} loop\n"


def converting(home, program):
    """The command, and its Ghostscript. On a busy machine, a short limit may pass before that has started."""
    for limit in 3, 15, 45:
        home.settings(limits={"conversion_time": limit})
        running = home.start("convert", home.write("a.ps", program), home / "a.pdf")

        def ghostscript(running=running):
            with suppress(psutil.NoSuchProcess):
                started = psutil.Process(running.process.pid).children(recursive=True)
                return [each for each in started if each.name() == "gs"]

        wait_for(lambda running=running: running.process.poll() is not None or ghostscript())
        if found := ghostscript():
            return running, found[0]
    raise AssertionError(running.output)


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
    running, ghostscript = converting(home, ENDLESS)
    running.wait_to_say("conversion_time")
    assert_ends(ghostscript)


def test_a_programs_memory_counts(home):
    home.settings(limits={"conversion_memory": "200MB", "conversion_time": "100s"})
    assert (
        "conversion_memory"
        in home.run("convert", home.write("a.ps", SWELLING), home / "a.pdf", status=1).output
    )
