"""Trials of what has no items to deliver: a purge, and a schedule's ticks."""

from tests.support.crashing.sources import drop, tree
from tests.support.crashing.targets import Folder
from tests.support.crashing.trials import check_records, new_scene, text_of


def purge_trial(stops, seed=0):
    """What is in error keeps its bytes, and a kept original isn't taken again for having been forgotten."""
    with new_scene(3, seed) as scene:
        home, machine, out = scene.home, scene.machine, Folder(scene)
        source = {"path": str(scene.files / "in"), "after": "keep"}
        for label, text in (texts := scene.items | {"bad": text_of(1) + "more"}).items():
            drop(scene.files / "in" / f"{label}.txt", text)
        home.profile("p", source, [out.table | {"filename": "{{ mistake if stem == 'bad' else name }}"}])
        machine.run("run", "--once")
        home.settings(keep_days=0)
        machine.sync()
        runs = [machine.run("run", "--once", stop=stop) for stop in stops]
        home.profile("p", source, [out.table])
        with home.office() as office:
            assert len(office.resubmit(packet.id for packet in home.packets())) == 1
        assert machine.run("run", "--once").status == 0
        assert sorted(text for text, _ in out.arrivals()) == sorted(texts.values())
    return runs


def schedule_trial(stops, seed=0):
    """Each tick that was accepted is delivered, and none twice."""
    with new_scene(0, seed) as scene:
        home, machine, out = scene.home, scene.machine, scene.files / "out"
        target = {"type": "folder", "path": str(out), "filename": "{{ name }}.txt"}
        home.profile("p", {"type": "schedule"}, [target], cron="* * * * * ?")
        runs = [machine.run("run", stop=stop, until=lambda output: "Delivered" in output) for stop in stops]
        machine.run("run", until=lambda output: "Delivered" in output)
        assert machine.run("run", "--once").status == 0
        ticks, packets = tree(out), home.packets()
        assert all(name[-10:-4].isdecimal() for name in ticks), (
            f"a tick ran twice, or left litter: {[*ticks]}"
        )
        assert [packet.state for packet in packets] == ["done"] * len(ticks)
        check_records(home, packets)
    return runs


CHORES = {"purge": purge_trial, "schedule": schedule_trial}
