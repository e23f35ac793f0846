"""What the manual's pages show: commands, Python, tables to type, and names in backticks."""

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# After a prompt, a variable or a launcher too, so that no way of writing one escapes the tests.
_COMMAND = re.compile(r"(?:^|[\s/])lifeclef(?:\.app|\)?\"?) +(.+)")


@dataclass(frozen=True)
class Command:
    """The words after `lifeclef`."""

    words: tuple[str, ...]
    is_launched: bool = False  # by torchrun

    def __str__(self):
        return shlex.join(["lifeclef", *self.words])

    def value(self, option):
        return self.words[self.words.index(option) + 1] if option in self.words else None

    @property
    def output(self):
        return self.value("--out") or self.value("--export")

    @property
    def needs_other_hardware(self):
        on_gpu = self.value("--device") not in (None, "auto", "cpu")
        return self.is_launched or on_gpu or "--cluster" in self.words


@dataclass(frozen=True)
class Page:
    path: Path
    text: str

    @property
    def examples(self):
        """Each Command and each block of Python, in their order."""
        for language, block in _BLOCK.findall(self.text):
            yield from [block] if language == "python" else commands_in(block)

    @property
    def commands(self):
        return [example for example in self.examples if isinstance(example, Command)]

    @property
    def tables(self):
        """The CSV that a reader is told to type, by the file's name."""
        return dict(re.findall(r"`([\w-]+\.csv)`[^`]*:\n\n```csv\n([^`]*)```", self.text))

    @property
    def prose(self):
        return _BLOCK.sub("", self.text)

    @property
    def quotes(self):
        return [" ".join(quote.split()) for quote in re.findall(r"`([^`]+)`", self.prose)]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := _COMMAND.search(line.partition("# ")[0]):
            words = takewhile(lambda word: word[0] not in "|>&;", shlex.split(found[1]))
            yield Command(tuple(words), is_launched="torchrun" in line)


PAGES = {
    path.stem: Page(path, path.read_text("utf-8"))
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
