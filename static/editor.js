// Puts the Ace editor in front of each config file's text area, which the form still sends.
ace.config.set("useStrictCSP", true);

for (const area of document.querySelectorAll(".editor textarea")) {
  const editor = ace.edit(area.parentElement.appendChild(document.createElement("div")), {
    value: area.value,
    mode: "ace/mode/yaml",
    theme: { cssClass: "ace-ours" },
    textInputAriaLabel: area.ariaLabel,
    enableKeyboardAccessibility: true,
    newLineMode: "unix",
    showPrintMargin: false,
    tabSize: 2,
    useWorker: false, // its YAML check knows neither Jinja nor TPV
  });
  area.hidden = true;
  editor.on("change", () => (area.value = editor.getValue()));

  // Each finding keeps to its line while others are typed above it.
  const findings = JSON.parse(area.parentElement.dataset.findings || "[]");
  const anchors = findings.map(({ row }) => editor.session.getDocument().createAnchor(row, 0));
  const mark = () => editor.session.setAnnotations(findings.map((each, at) => ({ ...each, row: anchors[at].row })));
  for (const anchor of anchors) anchor.on("change", mark);
  mark();

  const line = Number(area.parentElement.dataset.line);
  if (line) {
    editor.resize(true);
    editor.gotoLine(line, 0, false);
    editor.scrollToLine(line - 8, false, false);
    editor.focus();
  }
}
