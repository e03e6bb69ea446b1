"""Other programs that make and read letterheads, protected files and OpenPGP files."""

import io
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from tests.support.programs import program

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def tool(name, *arguments, given=b"", check=True):
    result = subprocess.run([program(name), *map(str, arguments)], input=given, capture_output=True)
    assert not (check and result.returncode), result.stderr
    return result


def pdf_of(*pages, size=A4, **options):
    """Each page is a text, or a function that draws on reportlab's canvas."""
    canvas = Canvas(made := io.BytesIO(), size, **options)
    for page in pages:
        canvas.drawString(72, size[1] / 2, page) if isinstance(page, str) else page(canvas)
        canvas.showPage()
    canvas.save()
    return made.getvalue()


def band(colour, size=A4):
    """A letterhead's page, with a block of colour over the left half of its top tenth."""

    def draw(canvas):
        canvas.setFillColorRGB(*(part / 255 for part in colour))
        canvas.rect(0, size[1] * 0.9, size[0] / 2, size[1] / 10, stroke=0, fill=1)

    return draw


def pictures_of(pdf, dpi=40):
    with tempfile.TemporaryDirectory() as folder:
        tool("pdftoppm", "-png", "-cropbox", "-r", dpi, "-", f"{folder}/page", given=pdf)
        return [
            Image.open(io.BytesIO(page.read_bytes())).convert("RGB")
            for page in sorted(Path(folder).iterdir())
        ]


def colour_at(picture, across, down):
    return picture.getpixel((int(picture.width * across), int(picture.height * down)))


def text_of(pdf, password=None):
    """None if it doesn't open."""
    result = tool("pdftotext", *(["-upw", password] if password else []), "-", "-", given=pdf, check=False)
    return None if result.returncode else result.stdout.decode().replace("\r", "")


class GnuPG:
    """A keyring of its own. A key is known by its owner's first name."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="gpg")  # its sockets need a short path
        # The usual setting makes each use of a password take a second.
        Path(self._folder.name, "gpg-agent.conf").write_text("s2k-count 65536\n")

    def run(self, *arguments, given=b"", password="", check=True):
        options = "--batch", "--yes", "--pinentry-mode", "loopback", "--trust-model", "always"
        return tool(
            "gpg",
            "--homedir",
            self._folder.name,
            *options,
            "--passphrase",
            password,
            *arguments,
            given=given,
            check=check,
        )

    def new_key(self, name, *options, algorithm="future-default", expires="never", password=""):
        self.run(
            *options,
            "--quick-gen-key",
            f"{name}@example.com",
            algorithm,
            "default",
            expires,
            password=password,
        )

    def fingerprints(self, name):
        lines = self.run("--with-colons", "--list-keys", f"{name}@example.com").stdout.decode().splitlines()
        return [line.split(":")[9] for line in lines if line.startswith("fpr")]

    def revoke(self, name):
        """GnuPG keeps a revocation for each new key, with a colon that stops it being imported by mistake."""
        kept = Path(self._folder.name, "openpgp-revocs.d", f"{self.fingerprints(name)[0]}.rev")
        self.run("--import", given=kept.read_bytes().replace(b":-----BEGIN", b"-----BEGIN"))

    def public_key(self, name):
        return self.run("--armor", "--export", f"{name}@example.com").stdout

    def secret_key(self, name, password=""):
        return self.run("--export-secret-keys", f"{name}@example.com", password=password).stdout

    def close(self):
        tool("gpgconf", "--homedir", self._folder.name, "--kill", "all")
        self._folder.cleanup()
