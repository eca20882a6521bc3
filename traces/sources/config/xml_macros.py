"""Reads XML with its line numbers, and expands Galaxy's macros as galaxy.util.xml_macros does."""

from collections.abc import Callable
from typing import cast
from xml.etree import ElementTree

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from traces.documents.base import InputError, bad_input
from traces.sources.text import MAX_NESTING

MAX_ELEMENTS = 500_000
MAX_CHARACTERS = 50 * 1024**2
MAX_IMPORTS = 200
# Takes the path in an <import>, and gives that file's text.
Importer = Callable[[str], str]


class Element(ElementTree.Element):
    line = 0

    def first(self, tag: str) -> "Element":
        """Return an empty one where there is none."""
        return next(iter(self.all(tag)), _element(tag, {}, self.line))

    def all(self, tag: str = "*") -> list["Element"]:
        return cast(list[Element], self.findall(tag))


def _element(tag: str, attributes: dict[str, str], line: int) -> Element:
    element = Element(tag, attributes)
    element.line = line
    return element


def _parsed(name: str, text: str) -> Element:
    source = text.lstrip()
    skipped_lines = text.count("\n") - source.count("\n")

    def located(tag: str, attributes: dict[str, str]) -> Element:
        return _element(tag, attributes, parser.parser.CurrentLineNumber + skipped_lines)

    parser = DefusedXMLParser(target=ElementTree.TreeBuilder(located))
    try:
        parser.feed(source)
        root = cast(Element, parser.close())
    except (ElementTree.ParseError, DefusedXmlException) as error:
        line = error.position[0] + skipped_lines if isinstance(error, ElementTree.ParseError) else None
        raise bad_input(f"Not usable XML: {error}.", name, line) from error
    if too_deep := root.all("/".join("*" * MAX_NESTING)):
        raise bad_input(f"The file is nested more than {MAX_NESTING} levels deep.", name, too_deep[0].line)
    return root


def expanded(name: str, text: str, importer: Importer) -> Element:
    """What a macro writes gets the line of its <expand>."""
    root = _parsed(name, text)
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
        macros.clear()
        root[:] = self._expand(root.all(), 0)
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
            self._define(_parsed(path, self.importer(path)))
        for macro in (*macros.all("macro"), *macros.all("xml"), *macros.all("token")):
            kind = macro.get("type", "xml") if macro.tag == "macro" else macro.tag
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
                element[:] = self._expand(element.all(), depth + 1)
                result.append(element)
        return result

    def _body(self, call: Element) -> list[Element]:
        name = call.get("macro") or ""
        if name not in self.macros:
            raise self._fault(f"There is no macro named {name!r}.", call.line)
        body = self._copy(self.macros[name], call.line)
        for token in call.all("token"):
            if not token.get("name") or not self._yield(body, token.get("name"), token.all()):
                raise self._fault(f"The macro {name} has no <yield> named {token.get('name')!r}.", token.line)
        self._yield(body, None, [child for child in call.all() if child.tag != "token"])
        self._fill_in(body, self._arguments(self.macros[name], call))
        return body.all()

    def _yield(self, body: Element, name: str | None, content: list[Element]) -> bool:
        """Without a name, the content fills every <yield> that is left."""
        found = False
        for parent in list(body.iter()):
            for place, child in reversed(list(enumerate(parent))):
                if child.tag == "yield" and name in (None, child.get("name")):
                    parent[place : place + 1] = [self._copy(element) for element in content]
                    found = True
        return found

    def _arguments(self, macro: Element, call: Element) -> dict[str, str]:
        defaults: dict[str, str | None] = {}
        for key, value in macro.attrib.items():
            if key == "tokens":
                defaults |= dict.fromkeys(value.split(","))
            elif key.startswith("token_"):
                defaults[key.removeprefix("token_")] = value
        quote = macro.get("token_quote", "@")
        arguments = {}
        for key, default in defaults.items():
            if (given := call.get(key, default)) is None:
                raise self._fault(f"The macro {macro.get('name')} needs a value for {key!r}.", call.line)
            arguments[f"{quote}{key.upper()}{quote}"] = given
        return arguments

    def _copy(self, element: Element, line: int | None = None, depth: int = 0) -> Element:
        self.elements += 1
        if self.elements > MAX_ELEMENTS or depth > 2 * MAX_NESTING:
            raise self._fault(f"Its macros expand too deep, or to more than {MAX_ELEMENTS:,} elements.")
        self._spend(len(element.text or "") + sum(map(len, element.attrib.values())))
        copy = _element(element.tag, element.attrib, line or element.line)
        copy.text = element.text
        copy.extend([self._copy(child, line, depth + 1) for child in element.all()])
        return copy

    def _fill_in(self, root: Element, tokens: dict[str, str]) -> None:
        if not tokens:
            return
        for element in root.iter():
            element.text = element.text and self._replaced(element.text, tokens)
            element.attrib = {
                self._replaced(key, tokens): self._replaced(value, tokens) for key, value in element.attrib.items()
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
