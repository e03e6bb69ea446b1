from tests.contract.source_rig import SourceRig


class Folder(SourceRig):
    def source(self):
        (self.home / "in").mkdir(exist_ok=True)
        return {"type": "folder", "path": "in"}

    def put(self, label, text):
        self.home.drop(f"in/{label}.txt", text)

    def fate(self, label):
        places = {"in/processed": "done", "in/failed": "failed"}
        return next(
            (fate for at, fate in places.items() if (self.home / at / f"{label}.txt").exists()), "waiting"
        )

    def go_down(self):
        (self.home / "in").rename(self.home / "away")

    def come_back(self):
        (self.home / "away").rename(self.home / "in")


class KeptFolder(SourceRig):
    def source(self):
        return {"type": "folder", "path": "in", "after": "keep"}

    put = Folder.put


class EmptiedFolder(SourceRig):
    def source(self):
        return {"type": "folder", "path": "in", "after": "delete"}

    put = Folder.put
