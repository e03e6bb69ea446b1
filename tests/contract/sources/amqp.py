from tests.contract.source_rig import SourceRig
from tests.support.rabbitmq import PASSWORD, Queue
from tests.support.switchboard import Switchboard


class MessageQueue(SourceRig):
    password = PASSWORD

    def __init__(self, home, request):
        super().__init__(home, request)
        self.queue = Queue(home.root)
        self.line = Switchboard(self.queue.server.port)
        self.line.come_back()

    def source(self):
        timeout = "2s" if "hangs" in self.request.node.name else "60s"
        return self.queue.settings(self.line.port, type="amqp", timeout=timeout)

    def put(self, label, text):
        self.queue.put(text.encode(), message_id=label, content_type="text/plain")

    def go_down(self):
        self.line.go_down()

    def come_back(self):
        self.line.come_back()

    def hang(self):
        self.line.hang()

    def wrong_login(self):
        self.home.write("wrong", "not the one")
        return {"password": "file:wrong"}

    close = go_down
