"""Reads XML with its line numbers, and expands Galaxy's macros as galaxy.util.xml_macros does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from traces.documents.base import InputError, bad_input
from traces.sources.text import MAX_NESTING

MAX_ELEMENTS = 500_000
MAX_CHARACTERS = 50 * 1024**2
MAX_IMPORTS = 200
# Takes the path in an <import>, and gives that file's text.
Importer = Callable[[str], str]


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    text: str | None = None
    children: list["Element"] = field(default_factory=list)

    def get(self, attribute: str) -> str | None:
        return self.attributes.get(attribute)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: str) -> "Element":
        """Return an empty one where there is none."""
        return next(iter(self.all(tag)), Element(tag, {}, self.line))

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()


class _Builder:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.source = text.lstrip()
        self.skipped_lines = text.count("\n") - self.source.count("\n")
        self.open = [Element("", {}, 0)]
        self.parser = DefusedXMLParser(target=self)

    def root(self) -> Element:
        try:
            self.parser.feed(self.source)
            self.parser.close()
        except (ParseError, DefusedXmlException) as error:
            line = error.position[0] + self.skipped_lines if isinstance(error, ParseError) else None
            raise bad_input(f"Not usable XML: {error}.", self.name, line) from error
        return self.open[0].children[0]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, self.parser.parser.CurrentLineNumber + self.skipped_lines)
        if len(self.open) > MAX_NESTING:
            raise bad_input(f"The file is nested more than {MAX_NESTING} levels deep.", self.name, element.line)
        self.open[-1].children.append(element)
        self.open.append(element)

    def end(self, tag: str) -> None:
        self.open.pop()

    def data(self, text: str) -> None:
        if not (element := self.open[-1]).children:
            element.text = (element.text or "") + text


def expanded(name: str, text: str, importer: Importer) -> Element:
    """What a macro writes gets the line of its <expand>."""
    root = _Builder(name, text).root()
    return _Expander(name, importer).run(root) if root.all("macros") else root


class _Expander:
    def __init__(self, name: str, importer: Importer) -> None:
        self.name = name
        self.importer = importer
        self.macros: dict[str, Element] = {}
        self.tokens: dict[str, str] = {}
        self.elements = self.characters = self.imports = 0

    def run(self, root: Element) -> Element:
        macros = root.first("macros")
        self._define(macros)
        for token in self.tokens:
            if token in self.tokens[token]:
                raise self._fault(f"The token {token} contains itself.", macros.line)
            for other, value in self.tokens.items():
                self.tokens[other] = self._replaced(value, {token: self.tokens[token]})
        macros.children = []
        root.children = self._expand(root.children, 0)
        self._fill_in(root, self.tokens)
        return root

    def _fault(self, message: str, line: int | None = None) -> InputError:
        return bad_input(message, self.name, line)

    def _define(self, macros: Element) -> None:
        for imported in macros.all("import"):
            self.imports += 1
            if self.imports > MAX_IMPORTS:
                raise self._fault(f"Its macros import each other in a circle, or more than {MAX_IMPORTS} files.")
            path = imported.text or ""
            self._define(_Builder(path, self.importer(path)).root())
        for macro in (*macros.all("macro"), *macros.all("xml"), *macros.all("token")):
            kind = macro.attributes.get("type", "xml") if macro.tag == "macro" else macro.tag
            if not (name := macro.get("name")):
                raise self._fault(f"A <{macro.tag}> among its macros has no name.")
            if kind == "xml":
                self.macros[name] = macro
            elif kind == "token":
                self.tokens[name] = macro.text or ""

    def _expand(self, elements: list[Element], depth: int) -> list[Element]:
        result = []
        for element in elements:
            if depth > MAX_NESTING:
                raise self._fault("Its macros expand each other in a circle.", element.line)
            if element.tag == "expand":
                result += self._expand(self._body(element), depth + 1)
            else:
                element.children = self._expand(element.children, depth + 1)
                result.append(element)
        return result

    def _body(self, call: Element) -> list[Element]:
        name = call.get("macro") or ""
        if name not in self.macros:
            raise self._fault(f"There is no macro named {name!r}.", call.line)
        body = self._copy(self.macros[name], call.line)
        for token in call.all("token"):
            if not token.get("name") or not self._yield(body, token.get("name"), token.children):
                raise self._fault(f"The macro {name} has no <yield> named {token.get('name')!r}.", token.line)
        self._yield(body, None, [child for child in call.children if child.tag != "token"])
        self._fill_in(body, self._arguments(self.macros[name], call))
        return body.children

    def _yield(self, body: Element, name: str | None, content: list[Element]) -> bool:
        """Without a name, the content fills every <yield> that is left."""
        found = False
        for parent in list(body.walk()):
            children = []
            for child in parent.children:
                if child.tag == "yield" and name in (None, child.get("name")):
                    children += [self._copy(element) for element in content]
                    found = True
                else:
                    children.append(child)
            parent.children = children
        return found

    def _arguments(self, macro: Element, call: Element) -> dict[str, str]:
        defaults: dict[str, str | None] = {}
        for key, value in macro.attributes.items():
            if key == "tokens":
                defaults |= dict.fromkeys(value.split(","))
            elif key.startswith("token_"):
                defaults[key.removeprefix("token_")] = value
        quote = macro.attributes.get("token_quote", "@")
        arguments = {}
        for key, default in defaults.items():
            if (given := call.attributes.get(key, default)) is None:
                raise self._fault(f"The macro {macro.get('name')} needs a value for {key!r}.", call.line)
            arguments[f"{quote}{key.upper()}{quote}"] = given
        return arguments

    def _copy(self, element: Element, line: int | None = None, depth: int = 0) -> Element:
        self.elements += 1
        if self.elements > MAX_ELEMENTS or depth > 2 * MAX_NESTING:
            raise self._fault(f"Its macros expand too deep, or to more than {MAX_ELEMENTS:,} elements.")
        self._spend(len(element.text or "") + sum(map(len, element.attributes.values())))
        children = [self._copy(child, line, depth + 1) for child in element.children]
        return Element(element.tag, dict(element.attributes), line or element.line, element.text, children)

    def _fill_in(self, root: Element, tokens: dict[str, str]) -> None:
        if not tokens:
            return
        for element in root.walk():
            element.text = element.text and self._replaced(element.text, tokens)
            element.attributes = {
                self._replaced(key, tokens): self._replaced(value, tokens) for key, value in element.attributes.items()
            }

    def _replaced(self, text: str, tokens: dict[str, str]) -> str:
        for token, value in tokens.items():
            self._spend(1 + text.count(token) * len(value))
            text = text.replace(token, value)
        return text

    def _spend(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_CHARACTERS:
            raise self._fault(f"Its macros expand to more than {MAX_CHARACTERS // 1024**2} MB.")
