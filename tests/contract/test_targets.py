"""What every target must do. To add one, put its rig in `targets/`: see `target_rig.py`."""

import json
import random
from collections import Counter
from contextlib import ExitStack

import msgspec
import pytest

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Unreachable
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.system.secrets import redact
from dispatcher_gui.targets.contract import FileTarget
from tests.contract.target_rig import discover
from tests.support.deliveries import deliver, fields_for, ship

RIGS = discover()


def where(condition):
    chosen = [rig for rig in RIGS if condition(rig)]
    return pytest.mark.parametrize("rig", chosen, indirect=True, ids=lambda rig: rig.__name__)


def having(ability):
    return where(lambda rig: getattr(rig, ability, False))


every_target = where(lambda rig: True)
file_targets = where(lambda rig: issubclass(rig.target, FileTarget))


@pytest.fixture
def rig(request, tmp_path):
    with ExitStack() as stack:
        yield request.param(tmp_path, stack)


def assert_all(kind, outcomes):
    assert outcomes
    assert all(isinstance(outcome, kind) for outcome in outcomes), outcomes


def assert_arrived(rig, files):
    assert Counter(map(repr, rig.received())) == Counter(map(repr, rig.expected(files)))


def assert_an_outage(rig):
    target = rig.open()
    outcomes = deliver(target, ship(target, rig.sample(1)))
    assert_all(Unreachable, outcomes)
    assert len(outcomes[0].why.split()) > 4
    with pytest.raises(DispatcherError) as raised:
        rig.open().test()
    assert not [secret for secret in rig.secrets if secret in redact(f"{outcomes} {raised.value}")]


@every_target
def test_it_describes_itself_for_the_form(rig):
    assert rig.target.title
    assert rig.target.__doc__
    assert [key for key, field in rig.target.settings_model.model_fields.items() if not field.title] == []


@every_target
def test_an_unknown_key_is_refused(rig):
    with pytest.raises(ValueError, match="no_such_key"):
        rig.open(rig.settings() | {"no_such_key": 1})


@every_target
def test_checking_planning_and_previewing_deliver_nothing(rig):
    target = rig.open()
    assert target.problems() == []
    assert target.address and target.destination and target.connections >= 1
    shipment = ship(target, rig.sample(1))
    assert all(isinstance(line, str) for line in target.describe(shipment).values())
    assert all(len(copy.read()) == copy.size for copy in target.copies(shipment))
    assert target.test()
    assert_arrived(rig, [])


@every_target
def test_replanning_gives_the_same_keys_and_recipients(rig):
    def identities():
        messages = rig.open().plan([Recipe.unchanged(rig.sample(1))], fields_for(rig.sample(1).name))
        return [(message.key, recipient) for message in messages for recipient in message.recipients]

    assert identities() == identities()
    assert len(set(identities())) == len(identities()) > 0


@every_target
def test_what_was_stored_is_enough_for_a_new_instance_to_deliver(rig):
    planner = rig.open()
    shipment = ship(planner, rig.sample(1))
    outcomes = deliver(rig.open(json.loads(json.dumps(planner.route_settings()))), shipment)
    assert_all(Done, outcomes)
    assert len(outcomes) == len(shipment.recipients)
    assert_arrived(rig, [rig.sample(1)])


@every_target
def test_nothing_that_is_stored_or_shown_holds_a_secret(rig):
    target = rig.open()
    shipment = ship(target, rig.sample(1))
    shown = [target.address, target.destination, target.route_settings(), shipment.request]
    shown += [target.describe(shipment), target.test(), deliver(target, shipment)]
    assert not [secret for secret in rig.secrets if secret in repr(shown)]


@every_target
def test_many_packets_each_arrive_once(rig):
    target, files = rig.open(), [rig.sample(number) for number in range(20)]
    assert_all(Done, deliver(target, *[ship(target, file) for file in files]))
    assert_arrived(rig, files)


@having("any_bytes")
@pytest.mark.parametrize("size", [0, 1, 65_537, 1_500_000])
def test_bytes_arrive_unchanged(rig, size):
    target = rig.open()
    file = rig.context.spool.hold("data.bin", random.Random(size).randbytes(size))
    assert_all(Done, deliver(target, ship(target, file)))
    assert_arrived(rig, [file])


@every_target
@pytest.mark.parametrize("stem", ["Größe_表", "a(2) {{x}} 100%", "r 10:30 'a' \"b\"", "n" * 250])
def test_any_name_is_delivered(rig, stem):
    target, sample = rig.open(), rig.sample(1)
    file = msgspec.structs.replace(sample, name=f"{stem}.{sample.name.rpartition('.')[2]}")
    assert_all(Done, deliver(target, ship(target, file)))
    assert_arrived(rig, [file])


@every_target
def test_closing_is_safe_at_any_time_and_it_connects_again(rig):
    target = rig.open()
    for number in 1, 2:
        target.close()
        target.close()
        assert_all(Done, deliver(target, ship(target, rig.sample(number))))
    assert_arrived(rig, [rig.sample(1), rig.sample(2)])


@having("connections")
def test_one_connection_serves_many_packets(rig):
    target = rig.open()
    assert_all(Done, deliver(target, ship(target, rig.sample(0))))
    before = rig.connections()
    assert_all(Done, deliver(target, *[ship(target, rig.sample(number)) for number in range(1, 6)]))
    assert rig.connections() - before < rig.requests_at_once


@having("go_down")
def test_an_outage_loses_nothing(rig):
    target = rig.open()
    first, second = [ship(target, rig.sample(number)) for number in (1, 2)]
    assert_all(Done, deliver(target, first))
    rig.go_down()
    assert_all(Unreachable, deliver(target, second))
    assert_an_outage(rig)
    rig.come_back()
    assert_all(Done, deliver(target, second))
    assert_arrived(rig, [rig.sample(1), rig.sample(2)])


@having("go_down")
def test_a_restart_between_packets_costs_no_attempt(rig):
    target = rig.open()
    assert_all(Done, deliver(target, ship(target, rig.sample(1))))
    rig.go_down()
    rig.come_back()
    assert_all(Done, deliver(target, ship(target, rig.sample(2))))
    assert_arrived(rig, [rig.sample(1), rig.sample(2)])


@having("refuse_login")
def test_a_refused_login_is_an_outage(rig):
    rig.refuse_login()
    assert_an_outage(rig)
    assert_arrived(rig, [])


@having("refuse_login")
def test_a_refused_login_is_tried_three_times_and_then_rested(rig):
    rig.refuse_login()
    rested = []
    for number in range(5):
        target = rig.open()
        [outcome] = deliver(target, ship(target, rig.sample(number)))
        rested.append("the next try is at" in outcome.why)
    assert rested == [False, False, False, True, True]


@having("lose_trust")
def test_nothing_goes_to_a_server_that_cannot_prove_who_it_is(rig):
    rig.lose_trust()
    assert_an_outage(rig)
    assert_arrived(rig, [])


@having("hang")
def test_a_server_that_never_answers_is_given_up_on(rig):
    rig.hang()
    target = rig.open()
    assert_all(Unreachable | Retry, deliver(target, ship(target, rig.sample(1))))


@having("turn_away")
def test_what_was_turned_away_for_now_arrives_on_the_retry(rig):
    target = rig.open()
    shipment = ship(target, rig.sample(1))
    rig.turn_away()
    assert_all(Retry, deliver(target, shipment))
    assert_all(Done, deliver(target, shipment))
    assert_arrived(rig, [rig.sample(1)])


@having("reject")
def test_a_refused_packet_does_not_stop_the_next(rig):
    target = rig.open()
    rig.reject()
    assert_all(Failed, deliver(target, ship(target, rig.sample(1))))
    assert_all(Done, deliver(target, ship(target, rig.sample(2))))
    assert_arrived(rig, [rig.sample(2)])


@every_target
def test_a_stored_file_that_has_gone_hurts_only_its_own_packet(rig):
    target = rig.open()
    good = ship(target, rig.sample(1))
    gone = File(rig.sample(2).name, 70_000, path=str(rig.folder / "gone"))
    outcomes = deliver(target, msgspec.structs.replace(ship(target, rig.sample(2)), files=(gone,)))
    assert all(isinstance(outcome, Failed | Retry) for outcome in outcomes) or not rig.any_bytes, outcomes
    assert_all(Done, deliver(target, good))
    assert not rig.any_bytes or rig.received() == rig.expected([rig.sample(1)])


@file_targets
def test_a_staged_file_is_hidden_and_lands_once_however_often_it_is_recovered(rig):
    target, files = rig.open(), [rig.sample(1), rig.sample(2)]
    intents = target.stage([ship(target, file) for file in files])
    assert_arrived(rig, [])
    for _ in range(3):
        assert_all(Done, rig.open().land(intents))
    assert_arrived(rig, files)


@file_targets
def test_staging_again_after_a_crash_leaves_one_file(rig):
    shipment = ship(rig.open(), rig.sample(1))
    rig.open().stage([shipment])
    assert_all(Done, deliver(rig.open(), shipment))
    assert_arrived(rig, [rig.sample(1)])
    assert not hasattr(rig, "litter") or rig.litter() == []


@having("litter")
def test_abandoning_leaves_nothing_behind(rig):
    target = rig.open()
    intents = target.stage([ship(target, rig.sample(1))])
    assert rig.litter()
    target.abandon(intents)
    target.abandon(intents)
    assert rig.litter() == []
    assert_arrived(rig, [])
