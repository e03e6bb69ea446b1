"""Whether waiting a little longer will get packets any further."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, and_, or_, select

from dispatcher_gui.ledger.schema import Stage, deliveries, lanes, memos, outages, packets
from dispatcher_gui.model.packets import State

_p, _d = packets.c, deliveries.c


def will_move(
    connection: Connection, profiles: Sequence[str], roots: Sequence[int] | None, horizon: float, asked: float
) -> bool:
    """True while these profiles' packets, or just these `roots`, have work in hand or due before `horizon`.

    A destination that is down counts until it has been tried since `asked`.
    """
    in_hand = select(_p.id).where(_p.profile.in_(profiles), *_among(_p.root, roots))
    prompt = and_(_p.stage == Stage.SETTLING.value, _p.due.is_(None))
    # A profile that stops on errors plans nothing until what came before has ended, which its deliveries decide.
    before = packets.alias().c
    strict = select(memos.c.scope).where(memos.c.key == "on_error", memos.c.value == "stop")
    earlier = select(before.id).where(
        before.profile == _p.profile, before.stage == Stage.SENDING.value, before.root < _p.root
    )
    held = and_(("profile " + _p.profile).in_(strict), earlier.exists())
    new = and_(_p.stage == Stage.NEW.value, or_(_p.due.is_(None), _p.due <= horizon), ~held)
    active = or_(_p.stage.in_([Stage.PLANNING.value, Stage.CLOSING.value]), new, prompt)

    other = deliveries.alias().c
    blockers = select(other.id).where(
        other.lane == _d.lane,
        other.finished.is_(None),
        other.state == State.WAITING.value,
        other.line == _d.line,
        other.due > horizon,
    )
    down = select(outages.c.place).where(outages.c.place == lanes.c.destination, outages.c.tried >= asked)
    moving = or_(
        and_(_d.state == State.RUNNING.value, _d.holder.is_not(None)),
        and_(_d.state == State.QUEUED.value, ~blockers.exists()),
        and_(_d.state == State.WAITING.value, _d.due <= horizon),
        and_(_d.state == State.WAITING.value, _d.due.is_(None), ~down.exists(), ~blockers.exists()),
    )
    mine = lanes.c.profile.in_(profiles), _d.finished.is_(None), *_among(_d.root, roots)
    sending = select(_d.id).join(lanes).where(*mine, moving)
    # One statement, so that a packet can't slip from one half to the other unseen.
    either = or_(in_hand.where(_p.stage.is_not(None), active).exists(), sending.exists())
    return bool(connection.scalar(select(either)))


def _among(column: Any, roots: Sequence[int] | None) -> list[Any]:
    return [] if roots is None else [column.between(min(roots, default=0), max(roots, default=0))]
