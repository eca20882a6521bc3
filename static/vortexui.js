// Conveniences only: every page and form works without this file.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (name, properties) => Object.assign(document.createElement(name), properties);

// Menus close when the attention goes elsewhere.
addEventListener("click", ({ target }) => all(".menu[open]").forEach((menu) => (menu.open = menu.contains(target))));
addEventListener("keydown", ({ key }) => key === "Escape" && all(".menu[open]").forEach((menu) => (menu.open = false)));

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// htmx shows nothing of a refusal, which would leave a button looking dead.
addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status === 413) return alert("The upload is too large.");
  if (!xhr.status) return;
  const refused = document.getElementById("refused");
  document.getElementById("lost").hidden = xhr.status < 500;
  refused.hidden = xhr.status < 400 || xhr.status >= 500;
  if (refused.hidden) return;
  const answer = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const [title, advice] = all("main .empty :is(h1, p)", answer).map((part) => part.textContent);
  refused.textContent = `${title ?? xhr.statusText}. ${advice ?? "Reload the page."}`;
  refused.scrollIntoView({ block: "nearest" });
});
addEventListener("htmx:sendError", () => (document.getElementById("lost").hidden = false));

// The answers to "Which did you mean?" are for the text that was there when it was asked.
addEventListener("input", ({ target }) => target.name === "tool" && target.form?.querySelector(".question")?.remove());

// Copying. The clipboard needs HTTPS or localhost; elsewhere the text is left selected.
function copy(input) {
  input.select();
  navigator.clipboard?.writeText(input.value).then(() => (input.nextElementSibling.textContent = "Copied"), () => {});
}
addEventListener("click", ({ target }) => target.matches("[data-copy]") && copy(target.previousElementSibling));
addEventListener("htmx:afterSettle", () =>
  all("[data-new-link]").forEach((input) => {
    input.value += location.hash;
    delete input.dataset.newLink;
    copy(input);
  }),
);

// The step in view is marked, and a share link opens on it.
const steps = all(".trace .step");
function followSteps() {
  const current = scrollY > 100 && steps.findLast((step) => step.getBoundingClientRect().top < innerHeight / 3);
  all(".trace > nav a").forEach((link) => link.toggleAttribute("data-current", link.hash === `#${current?.id}`));
  all("[data-keeps-step]").forEach((link) => (link.hash = current ? current.id : ""));
}
addEventListener("scroll", followSteps, { passive: true });
if (document.querySelector(".framed")) addEventListener("load", () => scrollTo(0, 0));

// A link to something folded unfolds it, and "Edit" opens on the line in view.
function followTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  for (let node = target; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  all("[data-edit-line]").forEach((link) => {
    const address = new URL(link.href);
    address.searchParams.set("line", ((target?.querySelector(".origin") ?? location).hash.match(/\d+/) ?? [""])[0]);
    link.href = address;
  });
}
addEventListener("hashchange", followTarget);
followTarget();

for (const editor of all(".editor")) {
  const [gutter, area] = editor.children;
  const number = () => (gutter.textContent = area.value.split("\n").map((_, index) => index + 1).join("\n") + "\n\n");
  area.addEventListener("input", number);
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  number();
  const line = Number(area.dataset.line);
  if (line) {
    const lines = area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    area.focus({ preventScroll: true });
    area.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    area.scrollTop = (line - 8) * parseFloat(getComputedStyle(area).lineHeight);
  }
}

// Lists of files whose order can be changed.
function addMovers(item, name, changed = () => {}) {
  const moves = [
    ["↑", "Move up", () => item.previousElementSibling?.before(item)],
    ["↓", "Move down", () => item.nextElementSibling?.after(item)],
    ["✕", "Remove", () => item.remove()],
  ];
  for (const [sign, label, move] of item.querySelector("[type=checkbox]") ? moves.slice(0, 2) : moves) {
    const button = make("button", { type: "button", className: "small", textContent: sign, ariaLabel: `${label}: ${name}` });
    button.addEventListener("click", () => (move(), button.focus(), changed()));
    item.append(button);
  }
}
all("[data-kept] li").forEach((item) => addMovers(item, item.textContent.trim()));

const couldBeConfig = (path) => !/(^|\/)\./.test(path) && /\.(ya?ml|xml|j2)$|(^|\/)(group|host)_vars\//i.test(path);

async function filesWithin(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done) => entry.file(done))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((done) => reader.readEntries(done))).length; )
    for (const child of batch) if (!child.name.startsWith(".")) found.push(...(await filesWithin(child)));
  return found;
}

for (const picker of all("[data-picker]")) {
  const [input, folder] = all("[type=file]", picker);
  const list = picker.querySelector("[data-chosen]");
  picker.querySelector("[data-needs-script]").hidden = false;
  for (const each of [input, folder]) each.className = "unseen"; // the list below shows what is chosen
  const sync = () => {
    const transfer = new DataTransfer();
    all("li", list).forEach((item) => transfer.items.add(item.file));
    input.files = transfer.files;
  };
  const add = (path, file) => {
    all("li", list).find((item) => item.path === path)?.remove();
    const item = make("li", { file, path });
    item.append(make("code", { textContent: path }), make("input", { type: "hidden", name: "paths", value: path }));
    addMovers(item, path, sync);
    list.append(item);
  };
  // Paths start inside the chosen folder, as they would in its repository.
  const addFolder = (found) =>
    found
      .map(([path, file]) => [path.slice(path.indexOf("/") + 1), file])
      .filter(([path]) => couldBeConfig(path))
      .sort(([a], [b]) => a.localeCompare(b))
      .forEach((pair) => add(...pair));
  // After Back, a browser may restore the files, but not the list that shows them and holds their paths.
  addEventListener("pageshow", () => setTimeout(() => (sync(), (folder.value = ""))));
  input.addEventListener("change", () => ([...input.files].forEach((file) => add(file.name, file)), sync()));
  folder.addEventListener("change", () => (addFolder([...folder.files].map((file) => [file.webkitRelativePath, file])), sync()));
  picker.addEventListener("dragover", (event) => (event.preventDefault(), picker.classList.add("over")));
  picker.addEventListener("dragleave", () => picker.classList.remove("over"));
  picker.addEventListener("drop", async (event) => {
    event.preventDefault();
    picker.classList.remove("over");
    const dropped = [...event.dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    for (const [entry, file] of dropped)
      if (entry?.isDirectory) addFolder(await filesWithin(entry));
      else if (file) add(file.name, file);
    sync();
  });
}
