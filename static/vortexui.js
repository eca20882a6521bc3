// Conveniences only: every page and form works without this file.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (name, properties) => Object.assign(document.createElement(name), properties);

// Menus close when the attention goes elsewhere.
addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
});
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of all(".menu[open]")) menu.open = false;
});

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
addEventListener("htmx:sendError", () => {
  document.getElementById("lost").hidden = false;
});

// The answers to "Which did you mean?" are for the text that was there when it was asked.
addEventListener("input", ({ target }) => {
  if (target.name === "tool") target.form?.querySelector(".question")?.remove();
});

// Copying. The clipboard needs HTTPS or localhost; elsewhere the text is left selected.
function copy(input) {
  input.select();
  const showCopied = () => {
    input.nextElementSibling.textContent = "Copied";
  };
  navigator.clipboard?.writeText(input.value).then(showCopied, () => {});
}
addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target.previousElementSibling);
});
addEventListener("htmx:afterSettle", () => {
  for (const input of all("[data-new-link]")) {
    input.value += location.hash;
    delete input.dataset.newLink;
    copy(input);
  }
});

// A share link opens on the step in view.
const steps = all(".trace .step > div");
const PINNED_HEAD_PX = 120;
function isInView(step) {
  const { top, bottom } = step.getBoundingClientRect();
  return step.parentElement.open && top < innerHeight && bottom > PINNED_HEAD_PX;
}
function stepInView() {
  const shown = steps.filter(isInView);
  const isPastVerdict = scrollY > PINNED_HEAD_PX;
  return shown.find((step) => step.matches(":target")) ?? (isPastVerdict ? shown[0] : undefined);
}
function followSteps() {
  const current = stepInView();
  for (const link of all("[data-keeps-step]")) link.hash = current ? current.id : "";
}
addEventListener("scroll", followSteps, { passive: true });
addEventListener("hashchange", followSteps);
addEventListener("toggle", followSteps, { capture: true });

for (const button of all("[data-unfold]")) {
  button.hidden = false;
  let isUnfolded = false;
  button.addEventListener("click", () => {
    isUnfolded = !isUnfolded;
    for (const fold of all("details.step, details.group")) fold.open = isUnfolded;
    button.textContent = isUnfolded ? "Fold all" : "Unfold all";
  });
}
if (document.querySelector(".framed")) addEventListener("load", () => scrollTo(0, 0));

// A link to something folded unfolds it, and "Edit" opens on the line in view.
const targetOfLink = () => document.getElementById(decodeURIComponent(location.hash.slice(1)));
function followTarget() {
  const target = targetOfLink();
  for (let node = target; node; node = node.parentElement) {
    if (node.matches("details")) node.open = true;
  }
  for (const link of all("[data-edit-line]")) {
    const place = target?.querySelector(".origin") ?? location;
    const line = place.hash.match(/\d+/)?.[0] ?? "";
    const address = new URL(link.href);
    address.searchParams.set("line", line);
    link.href = address;
  }
}
addEventListener("hashchange", followTarget);
followTarget();

// A page that has waited for its run is reloaded, and a reload returns to the old scroll position, not the anchor.
function goToTargetFromTop() {
  const [{ type }] = performance.getEntriesByType("navigation");
  if (type === "reload" && !scrollY) targetOfLink()?.scrollIntoView();
}
addEventListener("pageshow", () => setTimeout(goToTargetFromTop));

// Lists of files whose order can be changed.
function addMovers(item, name, changed = () => {}) {
  const moves = [
    ["↑", "Move up", () => item.previousElementSibling?.before(item)],
    ["↓", "Move down", () => item.nextElementSibling?.after(item)],
  ];
  const canBeUnticked = item.querySelector("[type=checkbox]");
  if (!canBeUnticked) moves.push(["✕", "Remove", () => item.remove()]);
  for (const [sign, label, move] of moves) {
    const button = make("button", {
      type: "button",
      className: "small",
      textContent: sign,
      ariaLabel: `${label}: ${name}`,
    });
    button.addEventListener("click", () => {
      move();
      button.focus();
      changed();
    });
    item.append(button);
  }
}
for (const item of all("[data-kept] li")) addMovers(item, item.textContent.trim());

// The file picker, which also takes folders and what is dropped on it.
function couldBeConfig(path) {
  const isHidden = /(^|\/)\./.test(path);
  return !isHidden && /\.(ya?ml|xml|j2)$|(^|\/)(group|host)_vars\//i.test(path);
}

async function filesWithin(entry) {
  if (entry.isFile) {
    const file = await new Promise((done) => entry.file(done));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = entry.createReader();
  const found = [];
  while (true) {
    const batch = await new Promise((done) => reader.readEntries(done));
    if (!batch.length) return found;
    for (const child of batch) {
      if (!child.name.startsWith(".")) found.push(...(await filesWithin(child)));
    }
  }
}

for (const picker of all("[data-picker]")) {
  const [input, folder] = all("[type=file]", picker);
  const list = picker.querySelector("[data-chosen]");
  picker.querySelector("[data-needs-script]").hidden = false;
  for (const chooser of [input, folder]) chooser.className = "unseen"; // the list below shows what is chosen
  const sync = () => {
    const transfer = new DataTransfer();
    for (const item of all("li", list)) transfer.items.add(item.file);
    input.files = transfer.files;
  };
  const add = (path, file) => {
    const earlier = all("li", list).find((item) => item.path === path);
    earlier?.remove();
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
  const forgetRestoredFiles = () => {
    sync();
    folder.value = "";
  };
  addEventListener("pageshow", () => setTimeout(forgetRestoredFiles));
  input.addEventListener("change", () => {
    for (const file of [...input.files]) add(file.name, file);
    sync();
  });
  folder.addEventListener("change", () => {
    addFolder([...folder.files].map((file) => [file.webkitRelativePath, file]));
    sync();
  });
  picker.addEventListener("dragover", (event) => {
    event.preventDefault();
    picker.classList.add("over");
  });
  picker.addEventListener("dragleave", () => picker.classList.remove("over"));
  picker.addEventListener("drop", async (event) => {
    event.preventDefault();
    picker.classList.remove("over");
    const dropped = [...event.dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    for (const [entry, file] of dropped) {
      if (entry?.isDirectory) addFolder(await filesWithin(entry));
      else if (file) add(file.name, file);
    }
    sync();
  });
}

// A preview waits for a pause in typing. If the link is made within that pause, the preview must not replace it.
addEventListener("htmx:confirm", (event) => {
  const form = event.target.closest("form[data-previews]");
  if (!form) return;
  const asked = JSON.stringify([form.hide.value, new FormData(form).getAll("show")]);
  const isShown = form.dataset.lastSent === asked;
  if (event.target === form && isShown) event.preventDefault();
  form.dataset.lastSent = asked;
});
