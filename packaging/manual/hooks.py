"""What MkDocs calls while it builds the manual, so that the result works from a disk with no network."""

import re
import shutil
from pathlib import Path

from mkdocs.plugins import event_priority

_LINK_OUT_OF_THE_MANUAL = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]+)[^)]*\)")


def on_page_markdown(markdown, page, config, **_):
    """The project's other files aren't installed with the manual, so a link to one becomes plain text."""
    folder, manual = Path(page.file.abs_src_path).parent, Path(config.docs_dir).resolve()

    def unlinked(link):
        return link[0] if manual in (folder / link[2]).resolve().parents else link[1]

    return _LINK_OUT_OF_THE_MANUAL.sub(unlinked, markdown)


@event_priority(-100)
def on_post_build(config):
    """A page that is opened from a disk may load a script, but not a JSON file."""
    site = Path(config.site_dir)
    index = (site / "search/search_index.json").read_text("utf-8")
    (site / "search-index.js").write_text(f"const searchIndex = {index};\n", "utf-8")
    shutil.rmtree(site / "search")
    for unused in site.glob("sitemap.*"):
        unused.unlink()
