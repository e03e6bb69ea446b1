"""Node-RED's flows: a listing at start and the watch node feed one chain of nodes for each action.

The stock flows use the csv and template nodes, write under the final name, and start any number of mails at once.
The tuned ones render in a function node, write under a temporary name, and keep four mails in flight.
"""

_PAGE = (
    "<html><body><table>\n<tr>{{#head}}<th>{{.}}</th>{{/head}}</tr>\n"
    "{{#payload}}<tr>{{#.}}<td>{{.}}</td>{{/.}}</tr>\n{{/payload}}</table></body></html>"
)
_ROWS = "msg.head = Object.keys(msg.payload[0]); msg.payload = msg.payload.map(Object.values); return msg;"
_RENDER = r"""
const escapes = {'&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;'};
const cell = (text, tag) => `<${tag}>${text.replace(/[&<>"]/g, sign => escapes[sign])}</${tag}>`;
const row = (cells, tag) => `<tr>${cells.map(text => cell(text, tag)).join('')}</tr>\n`;
msg.payload = '<html><body><table>\n' + row(Object.keys(msg.payload[0]), 'th')
  + msg.payload.map(record => row(Object.values(record), 'td')).join('') + '</table></body></html>';
return msg;"""
_NAMES = """
const name = msg.file || msg.payload, output = name.replace('.csv', '.html');
return {name, topic: name, from: 'from@example.com', src: `in/${name}`, dst: `out/${output}`,
        tmp: `out/.${output}.tmp`};"""
_GATE = """
const gate = context.get('gate') || {queue: [], busy: 0};
context.set('gate', gate);
if (msg.finished) gate.busy--; else gate.queue.push(msg);
if (gate.busy < 4 && gate.queue.length) { gate.busy++; return gate.queue.shift(); }"""


def flows(action, tuned, mail_port):
    first = "move" if action == "move" else "gate" if action == "mail" and tuned else "read"
    chain = {"move": [_move("move", "src")], "html": _html(tuned), "mail": _mail(tuned, mail_port)}[action]
    return [
        {"id": "tab", "type": "tab"},
        _node("start", "inject", "list", once=True, onceDelay=0.001, props=[]),
        _node("list", "fs-ops-dir", "each", path="in", filter="*", filterType="str", dir="payload"),
        _function("each", "return [msg.payload.map(payload => ({payload}))];", "names"),
        _node("watch", "watch", "added", files="in"),
        _function("added", "return msg.type === 'file' ? msg : null;", "names"),
        _function("names", _NAMES, first),
        _node("delete", "file", filename="src", filenameType="msg", overwriteFile="delete"),
        *chain,
    ]


def _html(tuned):
    parsing = {"spec": "rfc", "sep": ",", "hdrin": True, "multi": "mult", "temp": "", "skip": "0"}
    writing = {"filenameType": "msg", "overwriteFile": "true", "appendNewline": False, "encoding": "none"}
    reading = [_read("utf8", "csv"), _node("csv", "csv", "render", strings=False, **parsing)]
    if tuned:
        return [
            *reading,
            _function("render", _RENDER, "write"),
            _node("write", "file", "publish", filename="tmp", **writing),
            _move("publish", "tmp", "delete"),
        ]
    page = {"field": "payload", "fieldType": "msg", "syntax": "mustache", "template": _PAGE, "output": "str"}
    return [
        *reading,
        _function("render", _ROWS, "page"),
        _node("page", "template", "write", **page),
        _node("write", "file", "delete", filename="dst", **writing),
    ]


def _mail(tuned, port):
    server = {"server": "127.0.0.1", "port": port, "secure": False, "tls": False, "authtype": "NONE"}
    sending = [_read("", "mail"), _node("mail", "e-mail", name="to@example.com", **server)]
    if not tuned:
        return [*sending, _node("sent", "complete", "delete", scope=["mail"])]
    return [
        *sending,
        _node("sent", "complete", "delete", "release", scope=["mail"]),
        _function("gate", _GATE, "read"),
        _function("release", "return {finished: true};", "gate"),
    ]


def _node(name, kind, /, *wires, **settings):
    # Node-RED takes a node that has no position for a configuration node.
    return {"id": name, "type": kind, "z": "tab", "x": 1, "y": 1, "wires": [wires], **settings}


def _function(name, code, *wires):
    return _node(name, "function", *wires, func=code, outputs=1)


def _move(name, source, *wires):
    kinds = {"sourceFilenameType": "msg", "destFilenameType": "msg"}
    return _node(name, "fs-ops-move", *wires, sourceFilename=source, destFilename="dst", **kinds)


def _read(form, wire):
    source = {"filename": "src", "filenameType": "msg"}
    return _node("read", "file in", wire, format=form, encoding="none", allProps=True, **source)
