"""A mail server that hangs, drips or hangs up at each step of a session."""

import asyncio

import pytest

from tests.support import mail
from tests.support.faults import ends_well

STEPS = {
    "greeting": "220 mail.example.com",
    "hello": "250-PIPELINING",
    "encryption": "220 Ready",
    "login": "235",
    "sender": "250 OK",
    "recipient": "250 OK",
    "data": "354",
    "body": "354",
    "end": "250 Stored",
}


class Faltering(mail._Session):
    """Fails once, in the way that `server.fault` says, where it would have given that step's reply."""

    async def push(self, status):
        step, how = self.script.fault or (None, None)
        reply = status.decode() if isinstance(status, bytes) else status
        if (
            not step
            or not reply.startswith(STEPS[step])
            or (step == "recipient" and not self.envelope.rcpt_tos)
        ):
            return await super().push(status)
        self.script.fault = None
        if step == "body":
            await super().push(status)
        while how != "hangs up":
            self.transport.write(b"2" if how == "drips" else b"")
            await asyncio.sleep(0.2)
        self.transport.abort()
        raise asyncio.CancelledError


@pytest.mark.parametrize("how", ["hangs", "drips", "hangs up"])
def test_each_mail_arrives_and_a_repeat_has_the_same_id(home, tmp_path, monkeypatch, how):

    monkeypatch.setattr(mail, "_Session", Faltering)
    with mail.MailServer(security="starttls", login=("dispatch", "sesame"), folder=tmp_path) as server:
        server.hang_up_after_each = True
        home.settings(
            mail=server.settings(timeout="500ms"), retry={"wait": "10ms", "backoff": 1, "attempts": 50}
        )
        home.profile("in", targets=[{"type": "email", "to": "{{ stem }}@example.com"}], poll="50ms")
        running = home.monitor()
        # A drip takes several time-outs to show, and is met by one rule for plain and encrypted replies.
        steps = ["greeting", "login", "end"] if how == "drips" else [*STEPS]
        for number, step in enumerate(steps, 1):
            said, server.fault = len(running.output), (step, how)
            home.drop(f"in/{step}.txt", step)
            running.wait_to_say(f"Delivered {step}.txt")
            if how != "hangs up" or number <= 4:
                assert f"The mail server 127.0.0.1:{server.port}" in running.output[said:], step
            assert server.fault is None, step
            assert "SMTPServer" not in running.output, running.output
        ends_well(home, running, len(steps))
    arrived = {(each.message["Message-ID"], each.attachments.popitem()[1].decode()) for each in server.mails}
    assert sorted(content for _, content in arrived) == sorted(steps)
    assert [each.recipients for each in server.mails].count(["end@example.com"]) >= 2
