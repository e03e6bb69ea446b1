# PyInstaller's recipe. packaging/build_app.py runs it, in an environment where Dispatcher is installed.
import sys
from pathlib import Path

sys.path += [SPECPATH, str(Path(SPECPATH).parent)]

import contents
import finishing
import notices
import recognition
import windows_libraries

found = Analysis(
    ["start.py"],
    hiddenimports=contents.imported_by_name(),
    datas=contents.data() + recognition.data(),
    excludes=contents.UNUSED_MODULES,
    module_collection_mode=contents.AS_FILES,
)
binaries, datas = contents.trimmed(found.binaries, found.datas)
notices.check(found.pure, binaries)
windows_libraries.check(binaries)

code = PYZ(found.pure)
shared = {"exclude_binaries": True, "upx": False}
if sys.platform == "win32":
    shared["icon"] = finishing.icon(Path(workpath, "dispatcher.ico"))
programs = [EXE(code, found.scripts, name="dispatcher", console=True, **shared)]
if sys.platform == "win32":  # where a program has either a console or none
    programs.append(EXE(code, found.scripts, name="dispatcher-window", console=False, **shared))
libraries = recognition.without_jbig(binaries, Path(workpath))
app = Path(COLLECT(*programs, libraries, datas, name="dispatcher", upx=False).name)

notices.write(app / "licences", found.pure, binaries)
finishing.add_desktop_files(app)
