"""The manual's examples, keys, commands and links. The tutorial and the plug-ins have tests of their own."""

import re
import shlex
import sys
import tomllib
from contextlib import suppress
from dataclasses import replace

import pytest
import typer
from lxml import etree
from pydantic import TypeAdapter

from dispatcher_gui.cli.commands import program
from dispatcher_gui.engine.profiles import connector_types, parse_profile, parse_settings
from dispatcher_gui.formats import registry
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.model import plugins, task_xml
from dispatcher_gui.model.account_settings import AccountSettings
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.job_settings import ApiSettings
from dispatcher_gui.model.jobs import ProcessMessage, Result
from dispatcher_gui.model.mail_settings import MailSettings, OAuthSettings
from dispatcher_gui.model.profiles import OutputSettings, ProfileSettings, TargetSettings
from dispatcher_gui.model.questions import Question
from dispatcher_gui.model.settings import Limits, RetrySettings, Settings
from dispatcher_gui.model.table_settings import FileSourceSettings
from dispatcher_gui.steps.fields.settings import FieldRule
from dispatcher_gui.system.context import Context
from tests.support.conversions import SPOOL, convert, file, template, text_of
from tests.support.homes import dispatcher, wait_for
from tests.support.jobs import OUTER, TOKEN, Service
from tests.support.manual import PAGES, ROOT, Page, page, spans
from tests.support.rabbitmq import Queue

PROGRAM = typer.main.get_command(program)
PACKETS, JOBS = page("packets"), page("jobs")
KEYS_OF = {
    ("settings", "Settings"): [Settings],
    ("settings", "Retries"): [RetrySettings],
    ("settings", "Limits"): [Limits],
    ("profiles", "A profile"): [ProfileSettings],
    ("profiles", "Targets"): [TargetSettings],
    ("folders", "The keys"): ["sources.folder", "sources.packets"],
    ("profiles", "Joining, splitting and duplicates"): [ProfileSettings],
    ("schedules", "Schedules"): [ProfileSettings],
    ("data-types", "Options"): [OutputSettings],
    ("data-types", "Reading keys"): [FileSourceSettings],
    ("mail", "The server"): [MailSettings],
    ("microsoft-365", "The account"): [AccountSettings],
    ("mail", "OAuth2"): [OAuthSettings],
    ("mail", "The `email` target"): ["targets.email"],
    ("mail", "The `mailbox` source"): ["sources.mailbox"],
    ("remote-folders", "Addresses"): ["sources.remote", "targets.remote"],
    ("databases", "Connecting"): ["sources.sql-queue", "sources.sql-query", "targets.sql"],
    ("databases", "A queue table"): ["sources.sql-queue"],
    ("databases", "Writing to a table"): ["targets.sql"],
    ("web", "Keys that both take"): ["sources.http", "targets.http"],
    ("web", "Fetching"): ["sources.http"],
    ("message-queues", "The server"): ["sources.amqp", "targets.amqp"],
    ("alerts", "The `notify` target"): ["targets.notify"],
    ("finishing", "The keys"): [OutputSettings],
    ("finishing", "The `decrypt` step"): ["steps.decrypt"],
    ("document-steps", "Reading fields"): [FieldRule],
    ("document-steps", "Splitting"): ["steps.split"],
    **{("table-steps", name): [f"steps.{name.lower()}"] for name in ("Columns", "Rows", "Totals", "Check")},
    ("table-steps", "A table from a report"): ["steps.table"],
    ("jobs", "The service"): [ApiSettings],
    ("README", "Questions"): [Question],
    ("jobs", "Modules"): ["targets.module"],
}
"""What the table of keys under each heading describes."""


def for_each(pages):
    return pytest.mark.parametrize("each", pages, ids=lambda each: each.name)


def written_with(*languages):
    return [each for each in PAGES if any(map(each.examples, languages))]


# Settings and profiles


@for_each([each for each in written_with("toml") if each != page("plugins")])
def test_each_example_is_a_valid_profile_or_valid_settings(each, home):
    for keys in map(tomllib.loads, each.examples("toml")):
        if {*keys} <= {*Settings.model_fields}:
            parse_settings(keys)
        else:
            rest = {
                "source": {"type": "folder", "path": "in"},
                "targets": [{"type": "folder", "path": "out"}],
            }
            whole = keys if "source" in keys else rest | keys
            parse_profile("example", whole, Context(home.model, Settings(), SPOOL))


def key_tables(each):
    for heading, rows in each.tables():
        if next(iter(rows[0])) in ("key", "`[retry]`", "`[limits]`"):
            yield heading, rows


def stated_default(cell, field):
    """`None` where the default is given in words, or is worked out when it is needed."""
    if field.default in (None, "") or not re.fullmatch(r"`[^`]+`|\d+|true|false", cell):
        return None
    value = cell.strip("`")
    with suppress(tomllib.TOMLDecodeError):
        value = tomllib.loads(f"value = {value}")["value"]
    return TypeAdapter(field.rebuild_annotation()).validate_python(value)


@for_each(
    [each for each in PAGES if any(key_tables(each)) and each.path.stem not in ("connectors", "window")]
)
def test_the_tables_give_real_keys_and_their_real_defaults(each):
    for heading, rows in key_tables(each):
        for model in KEYS_OF[each.path.stem, heading]:
            model = plugins.load(*model.split(".")).settings_model if isinstance(model, str) else model
            fields = {field.alias or name: field for name, field in model.model_fields.items()}
            for row in rows:
                keys = [re.search(r"\w+", span)[0] for span in spans(next(iter(row.values())))]
                assert {*keys} <= {*fields}, heading
                defaults = re.findall(r"(?:`[^`]*`|[^,])+", row.get("default", ""))
                for key, cell in zip(keys, defaults, strict=True) if len(keys) == len(defaults) else ():
                    assert stated_default(cell.strip(), fields[key]) in (None, fields[key].default), key


def test_every_source_target_and_extension_is_listed():
    for heading in "Sources", "Targets":
        listed = {name for row in page("profiles").table(heading) for name in spans(row["`type`"])}
        assert listed == {*connector_types(heading.lower())}
    for row in page("data-types").table("Data types"):
        for name, extensions in zip(spans(row["type"]), row["extensions"].split("; "), strict=True):
            assert {registry.type_of(file(f"a.{end}", "")) for end in extensions.split(", ")} == {name}


def test_the_readme_s_profile_files_a_pdf_and_mails_once_it_can(home, mail_server):
    home.write("profiles/invoices.toml", *PAGES[0].examples("toml"))
    home.drop("inbox/20260301.csv", page("tutorial").examples("csv")[0])
    home.once()
    assert (home.names("filed/2026"), home.states()) == (["20260301.pdf"], ["waiting"])
    home.settings(mail=mail_server.settings())
    home.once()
    assert (len(mail_server.mails), home.states()) == (1, ["done"])


# Commands


def options_of(command):
    return {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}


def faults_in(words):
    """The commands and options that don't exist, among the words after `dispatcher`."""
    command, words = PROGRAM, iter(words)
    for word in words:
        if word == "--home":
            next(words)
        elif word.startswith("--"):
            if word not in options_of(command):
                yield word
        elif hasattr(command, "commands") and word not in ("…", "COMMAND"):
            command = command.commands.get(word)
            if not command:
                yield word
                return


def command_lines(each):
    """Whole ones, and those that the prose gives without the program's name."""
    lines = [line for block in each.examples("sh") + each.examples("console") for line in block.splitlines()]
    for line in lines + each.spans:
        if whole := re.search(r"(?:^|\$ |\| |sudo |/)dispatcher (?!/)(.*)", line):
            yield whole[1]
        elif line.partition(" ")[0] in PROGRAM.commands and re.match(r"\w+ [-\[a-zA-Z]", line):
            yield line


@for_each([each for each in PAGES if any(command_lines(each))])
def test_each_command_line_has_real_commands_and_options(each):
    lines = {line: shlex.split(re.sub(r"[\[\]]", "", line), comments=True) for line in command_lines(each)}
    assert {line: faults for line, words in lines.items() if (faults := [*faults_in(words)])} == {}


def test_every_command_is_in_the_manual():
    written = {tuple(line.split()[:n]) for each in PAGES for line in command_lines(each) for n in (1, 2)}
    written |= {(span,) for span in page("commands").spans}
    for _, rows in JOBS.tables():
        written |= {("job", name) for row in rows for name in spans(row.get("`dispatcher job`", ""))}
    real = {(name,) for name in PROGRAM.commands}
    for name, group in PROGRAM.commands.items():
        real |= {(name, below) for below, each in getattr(group, "commands", {}).items() if not each.hidden}
    assert real - written == set()
    assert {pair for pair in written - real if pair[0] == "job" and pair[1] != "…"} == set()


def test_the_schedule_s_example_prints_what_is_shown():
    typed, _, shown = page("schedules").examples("console")[0].partition("\n")
    assert dispatcher(*shlex.split(typed)[2:]).stdout == shown


def test_the_json_has_the_keys_that_are_listed(home):
    home.profile("in", targets=[{"type": "folder", "path": "out", "if_exists": "error"}])
    home.drop("in/a.txt")
    home.drop("out/a.txt")
    home.once()
    home.profile("review", targets=[{"type": "folder", "path": "out"}], steps=[{"type": "approve"}])
    home.drop("review/b.txt")
    home.once()
    listed = {
        spans(row["command"])[0]: {*spans(row["with `--json`"])} for row in page("commands").table("Looking")
    }
    assert {*home.json("list")[0]} == listed["list"]
    shown, held = home.json("show", "1"), home.json("show", "2")["held"]
    keys = {*shown, *shown["events"][0], *shown["deliveries"][0], *held}
    assert keys == listed["list"] | listed["show ID"]
    assert {*home.json("status")} == listed["status"]
    assert {*home.json("notifications")[0]} == listed["notifications"]


# XML, templates and Python


def test_each_xml_example_is_what_the_product_reads_or_writes():
    found = [each for page_ in PAGES for each in page_.examples("xml")]
    for text in found:
        root = etree.fromstring(text)
        match etree.QName(root).localname:
            case "Packet":
                etree.XMLSchema(file=RESOURCES / "packet.xsd").assertValid(root)
                task_xml.parse(text.encode())
            case "table":
                written = convert(file("a.csv", "part,Unit price\nbolt,0.10\n"), "xml")
                assert text_of(written).endswith(text)
            case name:
                etree.XMLSchema(file=RESOURCES / "jobs.xsd").assertValid(root)
                job_messages.read({"process": ProcessMessage, "result": Result}[name], root)
    assert found


def test_the_example_packet_mails_files_and_discards(home, mail_server, tmp_path):
    (share := tmp_path / "exchange").mkdir()
    (share / "count.csv").write_text("part,count\nbolt,4\n")
    home.settings(mail=mail_server.settings(), shares={"//office/exchange": str(share)})
    home.run("submit", home.write("order.xml", *PACKETS.examples("xml")), "--wait")
    assert [path.relative_to(share).as_posix() for path in share.rglob("*.*")] == ["counts/count.xls"]
    assert len(mail_server.mails) == 1


def test_the_builder_s_example_makes_the_example_packet():
    exec(*PACKETS.examples("python"), names := {})
    (shown,) = task_xml.parse(PACKETS.examples("xml")[0].encode())
    assert task_xml.write(replace(names["packet"].build(), date=shown.date)) == task_xml.write(shown)


def test_the_example_template_lays_out_a_table():
    source = file("parts.csv", "part,due,Unit price\nbolt,2025-03-04,0.10\nnut,2025-03-05,1200.25\n")
    made = text_of(convert(source, "htm", template(*page("templates").examples("jinja"))))
    assert "<td>bolt</td><td>04 Mar 2025</td><td>$0.10</td>" in made
    assert "Total: $1,200.35" in made


def test_each_filter_gives_what_is_shown():
    rows = [row for row in page("templates").table("Filters") if row["example"].startswith('`"')]
    for row in rows:
        value = row["example"][1:].partition(" |")[0]
        examples = [value + span.removeprefix(value) for span in spans(row["example"])]
        assert [render("{{ " + example + " }}", {}) for example in examples] == spans(row["gives"])
    assert rows


def test_the_soap_and_upload_examples_start_jobs_for_the_catalog_s_profile(home):
    home.write("profiles/packages.toml", page("catalog").examples("toml")[0])
    home.write("setup.zip", OUTER)
    with Service(home) as service:
        home.monitor()
        script, curl = (
            JOBS.examples(language)[0].replace("http://127.0.0.1:8470", service.url)
            for language in ("python", "sh")
        )
        printed = dispatcher("-c", script, command=[sys.executable], env={"TOKEN": TOKEN}, cwd=home.root)
        service.wait_for(printed.stdout.split()[0], state="done")
        reply = service.web.post(shlex.split(curl)[-1], content=OUTER).raise_for_status()
        service.wait_for(reply.json()["jobId"], state="done")


def test_the_example_module_passes_its_notes_to_ours(home, tmp_path):
    first, second = Queue(tmp_path), Queue(tmp_path)
    home.profile("packages", {"type": "manual"}, [{"type": "module"} | first.settings()])
    script = JOBS.examples("python")[1].replace('"identify"', repr(first.name))
    with Service(home) as service:
        home.monitor()
        service.module(first, "-c", script.replace('"archives"', repr(second.name)))
        service.module(second, "-m", "dispatcher_gui", "job", "archive-module", "--queue", second.name)
        service.wait_for(service.start("packages", b"By Example Ltd", "readme.txt"), state="done")
        wait_for(lambda: "Printer tools" in home.run("job", "catalog").stdout)


def test_no_python_example_is_left_without_a_test():
    counts = {each.path.stem: len(each.examples("python")) for each in written_with("python")}
    assert counts == {"jobs": 2, "packets": 1, "plugins": 5}


# Links and files


def leads_somewhere(link, origin):
    name, _, anchor = link.partition("#")
    path = origin.path.parent / name if name else origin.path
    return path.exists() and (not anchor or anchor in Page(path).anchors)


@for_each(PAGES)
def test_each_link_leads_to_a_file_and_a_heading(each):
    assert [link for link in each.links if "://" not in link and not leads_somewhere(link, each)] == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in PAGES[0].links}
    assert [each.name for each in PAGES if each.name.startswith("docs/") and each.name not in linked] == []


@for_each(PAGES)
def test_each_named_file_of_the_project_exists(each):
    words = r"(?<![\w/.])((?:dispatcher_gui|tests|packaging|resources|profiles|docs)[/\\][\w/\\.-]*)"
    named = {name.replace("\\", "/").rstrip(".") for name in re.findall(words, each.text)}
    named |= {
        name.replace(".", "/") for name in re.findall(r"-m ((?:tests|dispatcher_gui)[\w.]*)", each.text)
    }
    named -= {f"profiles/{name}.toml" for name in ("NAME", "invoices", "packages", "scans")}  # in a home
    assert [name for name in named if not any((ROOT / f"{name}{end}").exists() for end in ("", ".py"))] == []


def test_the_architecture_names_real_folders_and_all_the_main_ones():
    named = {span for span in page("architecture").spans if re.fullmatch(r"[\w/]+(/|\.py)", span)}
    starts = ROOT, ROOT / "dispatcher_gui", ROOT / "dispatcher_gui/engine"
    assert [name for name in named if not any((start / name).exists() for start in starts)] == []
    folders = {f"{path.parent.name}/" for start in starts[1:] for path in start.glob("*/__init__.py")}
    assert folders - named == set()
