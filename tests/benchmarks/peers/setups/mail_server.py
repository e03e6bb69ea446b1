"""A mail server that only counts: mail_server.py DISTANCE_MS [PORT].

It prints its port. Each reply leaves DISTANCE_MS after its command came, and the command COUNT gives the counts.
"""

import asyncio
import json
import sys
import time

import uvloop

DISTANCE = int(sys.argv[1]) / 1000
REPLIES = {
    b"EHLO": b"250-localhost\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
    b"DATA": b"354 Go on\r\n",
    b"QUIT": b"221 Goodbye\r\n",
}
OK = b"250 OK\r\n"
counts = {"mails": 0, "recipients": 0, "bytes": 0, "last": 0}


class Session(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread, self.in_message = transport, b"", False
        self.reply(b"220 localhost\r\n")

    def data_received(self, data):
        self.unread += data
        replies = b""
        while True:
            item, end, rest = self.unread.partition(b"\r\n.\r\n" if self.in_message else b"\r\n")
            if not end:
                break
            self.unread = rest
            replies += self.answer(item)
        if replies:
            self.reply(replies)

    def answer(self, item):
        if self.in_message:
            self.in_message = False
            counts.update(mails=counts["mails"] + 1, bytes=counts["bytes"] + len(item), last=time.monotonic())
            return OK
        if item == b"COUNT":
            return json.dumps(counts).encode() + b"\r\n"
        verb = item[:4].upper()
        self.in_message = verb == b"DATA"
        counts["recipients"] += verb == b"RCPT"
        return REPLIES.get(verb, OK)

    def reply(self, data):
        if DISTANCE:
            asyncio.get_running_loop().call_later(DISTANCE, self.write, data)
        else:
            self.write(data)

    def write(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)


async def serve(port="0"):
    server = await asyncio.get_running_loop().create_server(Session, "127.0.0.1", int(port), backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[2:]))
