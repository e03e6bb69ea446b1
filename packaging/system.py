"""Installs the system's libraries and the test servers where it may, and otherwise names them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

LIST = Path(__file__).with_name("debian-packages.txt")
POLICY = "/usr/sbin/policy-rc.d"

# Debian starts a server as it installs it, unless the policy program says 101. The tests start their own.
# A policy that is already there is the administrator's, and stays. Nor are the new servers left to start at boot.
_INSTALL = """
policy=$1; shift
if [ ! -e "$policy" ]; then
    trap 'rm -f "$policy"' EXIT
    trap 'exit 1' INT TERM HUP
    printf '#!/bin/sh\\nexit 101\\n' > "$policy" && chmod 755 "$policy" || exit 1
fi
enabled() { find /etc/systemd/system -type l -path '*.wants/*' 2>/dev/null; }
before=$(enabled)
export DEBIAN_FRONTEND=noninteractive
apt-get -qq -o DPkg::Lock::Timeout=300 update
apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@"
status=$?
enabled | grep -vxF -e "$before" -e "" | xargs -r rm -f
exit $status
"""


def listed(*parts):
    names, part = [], None
    for line in LIST.read_text("utf-8").splitlines():
        word = line.partition("#")[0].strip()
        if word.startswith("["):
            part = word.strip("[]")
        elif word and part in parts:
            names.append(word)
    return names


def provide(names):
    """Goes on either way: whatever needs a missing package says so itself."""
    if not names:
        return
    if not shutil.which("apt-get"):
        if sys.platform.startswith("linux"):
            print(f"This system needs its own equivalents of Debian's {' '.join(names)}", flush=True)
        elif servers := [name for name in names if name not in listed("pages", "window")]:
            print(f"The tests need these installed: {' '.join(servers)}", flush=True)
        return
    if missing := _missing(names):
        root = as_root()
        if root is not None:
            print(f"Installing {' '.join(missing)}", flush=True)
        if root is None or subprocess.call([*root, "sh", "-c", _INSTALL, "sh", POLICY, *missing]):
            print(f"These are missing. As root, run: apt-get install {' '.join(missing)}", flush=True)


def _missing(names):
    """A renamed package, as libglib2.0-0t64 is, provides its old name."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.replace(",", " ").splitlines()
    present = {word for line in lines if line.startswith("installed ") for word in line.split()}
    return [name for name in names if name not in present]


def as_root():
    """What to put before a command to run it as root, or None if there is no way."""
    if os.geteuid() == 0:
        return []
    if not shutil.which("sudo"):
        return None
    return ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]
