"""Each limit, with an input that just fits and one that is just too much. The large ones are scaled down."""

import base64
import json
from contextlib import closing

import pytest

from dispatcher_gui.model.settings import Settings
from tests.support.homes import TrialHome
from tests.support.jobs import Service, zipped
from tests.support.tasks import packet, source, to

COPY = packet(source("//pc/share/a.txt", to("folder", "//pc/share/out")))
UNPACKING, CONVERTING = {"unpack": True}, {"targets": [{"type": "folder", "path": "out", "convert": "asc"}]}


def outcomes(home):
    """The error of each file that came in, which is None if it is done."""
    home.once()
    arrived = [each for each in home.packets() if each.parent is None]
    assert {each.state for each in arrived} <= {"done", "error"}
    return {each.name.partition(".")[0]: each.error for each in arrived}


def assert_only_one_fits(home, limit):
    errors = outcomes(home)
    assert errors["fits"] is None
    assert limit in errors["over"] and "[limits]" in errors["over"]


def nested(levels):
    return zipped({"inner.zip": nested(levels - 1)} if levels > 1 else {"a.txt": "a"})


def of_size(size):
    return zipped({"a.txt": "a" * 40_000, "b.txt": "b" * (size - 40_000)})


def test_the_defaults_are_those_in_the_manual():
    limits = Settings().limits
    assert (limits.file, limits.packet) == (10 * 10**9, 16 * 10**6)
    assert (limits.conversion_time, limits.conversion_memory) == (600, 2 * 10**9)
    assert (limits.archive_members, limits.archive_depth, limits.archive_size) == (100_000, 10, 20 * 10**9)


@pytest.mark.parametrize("size", [1000, 100_000])
def test_a_file(home, size):
    home.settings(limits={"file": size})
    home.profile("in")
    home.drop("in/fits.txt", "a" * size)
    home.drop("in/over.txt", "a" * (size + 1))
    assert_only_one_fits(home, "file")
    assert (home.names("out"), home.names("in/failed")) == (["fits.txt"], ["over.txt"])


def test_a_file_that_a_packet_names(home):
    home.settings(limits={"file": 1000}, shares={"//pc/share": "share"})
    home.profile("in", {"type": "packets"})
    for name, size in ("fits", 1000), ("over", 1001):
        home.drop(f"share/{name}.txt", "a" * size)
        home.drop(f"in/{name}.xml", COPY.replace(b"a.txt", f"{name}.txt".encode()))
    assert_only_one_fits(home, "file")
    assert home.names("share/out") == ["fits.txt"]


def test_an_output_is_a_file_too(home):
    home.settings(limits={"file": 1000})
    home.write("templates/t.tml", "{{ 'a' * text | int }}")
    home.profile("in", targets=[{"type": "folder", "path": "out", "convert": "asc", "template": "t.tml"}])
    home.drop("in/fits.txt", "1000")
    home.drop("in/over.txt", "1001")
    assert_only_one_fits(home, "file")


def test_a_task_packet_at_its_full_size(home):
    home.settings(shares={"//pc/share": "share"})
    home.drop("share/a.txt")
    home.profile("in", {"type": "packets"})
    for name, size in ("fits", 16_000_000), ("over", 16_000_001):
        home.drop(f"in/{name}.xml", (COPY + b"<!--").ljust(size - 3) + b"-->")
    assert_only_one_fits(home, "packet")


@pytest.mark.parametrize("profile", [UNPACKING, CONVERTING], ids=["unpacked", "converted"])
def test_an_archive(home, profile):
    home.settings(limits={"archive_members": 12, "archive_size": 100_000})
    home.profile("in", **profile)
    kinds = {
        "members": (lambda count: zipped({f"{n}.txt": "a" for n in range(count)}), 12),
        "depth": (nested, 10),
        "size": (of_size, 100_000),
    }
    for kind, (archive, most) in kinds.items():
        home.drop(f"in/{kind} fits.zip", archive(most))
        home.drop(f"in/{kind} over.zip", archive(most + 1))
    errors = outcomes(home)
    for kind in kinds:
        assert errors[f"{kind} fits"] is None
        assert f"archive_{kind}" in errors[f"{kind} over"]
    assert len(home.names("out")) == (12 + 1 + 2 if profile is UNPACKING else 3)


def test_a_conversion_that_swells_fails_alone(home):
    home.settings(limits={"conversion_memory": "200MB"})
    home.write(
        "templates/t.tml",
        "{% set held = text | center(text | int) %}"
        "{% for a in range(99999 if size > 8 else 1) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
        "{{ held | length }}",
    )
    home.profile("in", targets=[{"type": "folder", "path": "out", "convert": "asc", "template": "t.tml"}])
    home.drop("in/fits.txt", "50000000")
    home.drop("in/over.txt", "200000000")
    assert_only_one_fits(home, "conversion_memory")


@pytest.mark.xdist_group("job limits")
class TestTheJobService:
    @pytest.fixture(scope="class")
    @staticmethod
    def service(tmp_path_factory):
        limits = {"api": {"max_message": 5000}, "limits": {"file": 100_000, "packet": 2000}}
        with closing(TrialHome(tmp_path_factory.mktemp("home"))) as home, Service(home, **limits) as service:
            home.profile("filing", {"type": "manual"})
            with home.engine():
                yield service

    FILE = json.dumps({"profile": "filing", "name": "a.txt", "content": "YQ=="}).encode()
    ENVELOPE = b'<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><listJobs><state>discarded</state></listJobs></Body></Envelope>'

    @pytest.mark.parametrize(
        ("path", "body", "most"),
        [
            ("/jobs", FILE, 5000),
            ("/soap", ENVELOPE, 5000),
            ("/jobs/upload?profile=filing&name=a.txt", b"", 100_000),
            ("/jobs/upload", COPY, 2000),
        ],
        ids=["json", "soap", "file", "packet"],
    )
    def test_sizes(self, service, path, body, most):
        def post(size):
            return service.web.post(
                path, content=body.ljust(size), headers={"Content-Type": "application/json"}
            )

        assert post(most).is_success
        assert post(most + 1).status_code == 413

    @pytest.mark.parametrize(
        ("message", "most"),
        [
            (lambda n: {"name": "n" * n}, 255),
            (lambda n: {"idempotencyKey": "k" * n}, 255),
            (lambda n: {"origin": {str(each): "" for each in range(n)}}, 100),
            (lambda n: {"origin": {"shop": "s" * n}}, 4096),
        ],
        ids=["name", "key", "facts", "fact"],
    )
    def test_fields(self, service, message, most):
        usual = {"profile": "filing", "name": "a.txt", "content": base64.b64encode(b"a").decode()}
        service.wait_for(service.web.post("/jobs", json=usual | message(most)).json()["jobId"], state="done")
        assert service.web.post("/jobs", json=usual | message(most + 1)).status_code == 400

    def test_a_page_of_jobs(self, service):
        assert [service.web.get(f"/jobs?limit={n}").status_code for n in (1000, 1001)] == [200, 400]
