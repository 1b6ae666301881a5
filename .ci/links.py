"""Usage: links.py PAGE... Fails if a Markdown page links to a file or heading that is not there."""

import re
import sys
from pathlib import Path

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LOCAL_LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    broken = []
    for link in LOCAL_LINK.finditer(CODE.sub("", page.read_text())):
        target = page.parent / link[1] if link[1] else page
        if not target.exists() or (link[2] and link[2] not in anchors(target)):
            broken.append(f"{page}: nothing is at {link[0][1:]}")
    return broken


if __name__ == "__main__":
    sys.exit("\n".join(line for page in sys.argv[1:] for line in broken_links(Path(page))) or None)
