"""Graph's sites, drives and drive items."""

import re
import time
from base64 import urlsafe_b64decode
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import quote

from tests.support.graph.answers import Answer, Refusal, selected, written

HOST = "example.sharepoint.com"
LIBRARY = "/sites/Finance/Shared Documents"
ONEDRIVE = "/personal/dispatch_example_com/Documents"
_LIBRARIES = [
    *(f"/sites/Finance/{name}" for name in ("Shared", "SiteAssets", "Templates")),
    *(LIBRARY, ONEDRIVE, "/sites/Finance/Payroll/Slips", "/Shared Documents"),
]
_ON_CONFLICT = "@microsoft.graph.conflictBehavior"
_numbers = count(1)


@dataclass(eq=False)
class DriveItem:
    name: str
    parent: "DriveItem | None"
    data: bytes | None = None
    """None for a folder."""
    modified: str = field(default_factory=lambda: written(time.time()))
    id: str = field(default_factory=lambda: f"01ITEM{next(_numbers)}")
    version: int = 1
    is_open: bool = False
    size_error: int = 0
    """Users report that a file's listed size can differ from its content's."""
    children: dict = field(default_factory=dict)

    def described(self):
        kind = {"folder": {"childCount": len(self.children)}} if self.data is None else {"file": {}}
        times = {"fileSystemInfo": {"lastModifiedDateTime": self.modified}}
        return {
            "id": self.id,
            "name": self.name,
            "size": len(self.data or b"") + self.size_error,
            "eTag": self.tag,
            **kind,
            **times,
        }

    @property
    def tag(self):
        return f'"{{{self.id}}},{self.version}"'

    def at(self, path, make=False):
        item = self
        for name in filter(None, path.split("/")):
            if make and name.lower() not in item.children:
                DriveItem(name, item).link()
            if not (item := item.children.get(name.lower())):
                raise Refusal(404, "itemNotFound")
        return item

    def link(self):
        if re.search(r'["*:<>?/\\|]|[. ]$', self.name):
            raise Refusal(400, "invalidRequest", "The provided name cannot contain any illegal characters.")
        self.parent.children[self.name.lower()] = self
        return self

    def unlink(self):
        if self.is_open:
            raise Refusal(423, "resourceLocked")
        del self.parent.children[self.name.lower()]

    def walk(self, path=""):
        yield path.lstrip("/"), self
        for child in [*self.children.values()]:
            yield from child.walk(f"{path}/{child.name}")


class Drives:
    def __init__(self, cloud):
        self._cloud, self.links, self.ignores_ranges = cloud, {}, False
        self.on_taken_name = None
        """What a move onto a taken name does, whatever it asks for. The reference doesn't say."""
        self.roots = {library: DriveItem("root", None) for library in _LIBRARIES}

    def put(self, path, data, library=LIBRARY):
        folder, _, name = path.rpartition("/")
        with self._cloud.lock:
            return DriveItem(
                name, self.roots[library].at(folder, True), data, written(time.time() - 3600)
            ).link()

    def contents(self, library=LIBRARY):
        with self._cloud.lock:
            return {path: item.data for path, item in self.roots[library].walk() if item.data is not None}

    def _by_id(self, id):
        for root in self.roots.values():
            for _, item in root.walk():
                if item.id == id:
                    return item
        raise Refusal(404, "itemNotFound")

    def answer(self, request):
        sites = [library.rpartition("/")[0].lower() for library in _LIBRARIES]
        if request.path.endswith("/drive"):
            return {"id": f"b!{_LIBRARIES.index(ONEDRIVE)}"}
        if shared := re.fullmatch("/shares/u!(.+)/driveItem", request.path):
            if not (link := self.links.get(urlsafe_b64decode(shared[1] + "==").decode())):
                raise Refusal(403, "accessDenied")
            return link.described() | {"parentReference": {"driveId": f"b!{_LIBRARIES.index(LIBRARY)}"}}
        if site := re.fullmatch(r"/sites/[^,/]+,(\d+)/drives", request.path):
            numbers = [number for number, path in enumerate(sites) if path == sites[int(site[1])]]
            return request.page(
                [{"id": f"b!{n}", "webUrl": f"https://{HOST}{quote(_LIBRARIES[n])}"} for n in numbers]
            )
        if site := re.fullmatch("/sites/([^:/]+)(?::(/.+))?", request.path):
            path = (site[2] or "").lower()
            if path not in sites or ("-my." in site[1]) != path.startswith("/personal/"):
                raise Refusal(404, "itemNotFound")
            return {"id": f"{site[1]},{sites.index(path)}"}
        address = r"/drives/b!(\d+)/(?:root|items/(\w+))(?::(/[^:]+):?)?(?:/(children|content|createUploadSession))?"
        drive, id, path, action = re.fullmatch(address, request.path).groups("")
        top = self._by_id(id) if id else self.roots[_LIBRARIES[int(drive)]]
        if request.method == "PUT":  # the reference gives a simple upload no conditions
            return self._store(top, path, request.body, "replace")
        if action == "createUploadSession":
            on_conflict = request.json["item"].get(_ON_CONFLICT, "fail")
            if not path:
                _require_version(request, top)
                top, path = top.parent, top.name
            return self._cloud.open_upload(320 * 1024, lambda data: self._store(top, path, data, on_conflict))
        return self._of_item(request, top.at(path), action)

    def _of_item(self, request, item, action):
        _require_version(request, item)
        match request.method, action:
            case "GET", "":
                return selected(request, item.described())
            case "GET", "children":
                return request.page(
                    [selected(request, child.described()) for child in item.children.values()]
                )
            case "GET", "content":
                return Answer(
                    302, headers={"Location": f"{self._cloud.content_url}/download/{item.id}?tempauth=x"}
                )
            case "POST", "children":
                _make_room(item, request.json["name"], request.json[_ON_CONFLICT])
                return Answer(201, DriveItem(request.json["name"], item).link().described())
            case "DELETE", "":
                item.unlink()
                return Answer(204)
            case "PATCH", "":
                change = request.json
                parent = (
                    self._by_id(change["parentReference"]["id"])
                    if "parentReference" in change
                    else item.parent
                )
                _make_room(parent, change["name"], self.on_taken_name or request.query[_ON_CONFLICT])
                item.unlink()
                item.parent, item.name, item.version = parent, change["name"], item.version + 1
                item.modified = change.get("fileSystemInfo", {}).get(
                    "lastModifiedDateTime", written(time.time())
                )
                return item.link().described()
        raise AssertionError("no such request")

    def _store(self, top, path, data, on_conflict):
        folder, _, name = path.rpartition("/")
        parent = top.at(folder, make=True)
        if not (item := parent.children.get(name.lower())):
            return Answer(201, DriveItem(name, parent, data).link().described())
        _make_room(parent, name, on_conflict)
        item.data, item.version, item.modified = data, item.version + 1, written(time.time())
        return item.link().described()

    def download(self, request):
        data = self._by_id(request.path.rpartition("/")[2]).data
        if self.ignores_ranges or not (
            span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
        ):
            return Answer(200, data)
        start, end = int(span[1]), min(int(span[2]), len(data) - 1)
        if start > end:
            raise Refusal(416, "invalidRange")
        return Answer(206, data[start : end + 1], {"Content-Range": f"bytes {start}-{end}/{len(data)}"})


def _require_version(request, item):
    if request.headers.get("If-Match", item.tag) != item.tag:
        raise Refusal(412, "resourceModified")


def _make_room(parent, name, on_conflict):
    if other := parent.children.get(name.lower()):
        if on_conflict != "replace":
            raise Refusal(409, "nameAlreadyExists")
        other.unlink()
