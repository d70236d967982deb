const PAGE = 200, MOST_OPTIONS = 300;
const section = document.getElementById("table");
const form = document.getElementById("filters");
const body = document.getElementById("rows");
const [tableAt, panelAt] = await Promise.all([unpack("table-data"), unpack("panel-data")]);
const data = tableAt(0);
const colours = { machine: new Map(data.colours.machine), precision: new Map(data.colours.precision) };
const rows = data.cells.flatMap((cell, index) => {
  const paramText = pairsText(cell.params, " ");
  return cell.rows.map((row, position) =>
    Object.assign(row, cell, {
      cell: index,
      position,
      paramText,
      labelText: pairsText(row.labels ?? [], ";"),
      state: row.verdict && row.verdict !== "unknown" ? row.verdict : cell.status,
    }),
  );
});
let view = viewInAddress();

function coloured(axis, name) {
  if (!name) return make("td");
  const dot = make("span", axis === "precision" ? "dot square" : "dot");
  dot.style.background = colours[axis].get(name);
  return make("td", "", dot, name);
}

function line(row, panel) {
  const opener = make("button", "", row.text ?? "why?");
  opener.ariaExpanded = "false";
  const change = row.change === undefined ? "" : `${row.change > 0 ? "+" : ""}${(100 * row.change).toFixed(1)}%`;
  const doubt = row.text && (row.marks ? "marked" : row.note?.match(/^(noisy|drifting)/)?.[0]);
  const element = make(
    "tr", "",
    coloured("machine", row.machine),
    make("td", "", row.kernel),
    coloured("precision", row.precision),
    make("td", "", row.paramText),
    make("td", "", row.metric, ...(row.labelText ? [" ", make("span", "muted", row.labelText)] : [])),
    make("td", "number", opener),
    make("td", "number muted", row.interval),
    make("td", "number", row.n),
    make("td", "number", change),
    make("td", "", make("span", `tag ${row.state}`, row.state), ...(doubt ? [" ", make("span", "tag", doubt)] : [])),
    make("td", "", sparkline(panel.rows[row.position].points)),
  );
  element.addEventListener("click", () => choose(row, element));
  return element;
}

function openPanel(row, element) {
  element.querySelector("button").ariaExpanded = "true";
  element.after(panelOf(row, panelAt(row.cell), Math.min(section.clientWidth - 36, 680)));
}

function choose(row, element) {
  const wasOpen = element.nextElementSibling?.className === "more";
  const above = element.getBoundingClientRect().top;
  body.querySelector(".more")?.remove();
  body.querySelector("[aria-expanded=true]")?.setAttribute("aria-expanded", "false");
  for (const name of ["open", "at", "labels"]) view.delete(name);
  if (!wasOpen) {
    openPanel(row, element);
    view.set("open", row.name);
    if (row.metric) view.set("at", row.metric);
    if (row.labelText) view.set("labels", row.labelText);
  }
  // The row stays under the pointer, although a panel above it has closed.
  scrollBy(0, element.getBoundingClientRect().top - above);
  record(view, { replace: true });
}

function showRows(count = PAGE) {
  const found = rowsIn(view, rows), open = openRow(view, found), position = found.indexOf(open);
  const shown = found.slice(0, count);
  if (position >= count) shown.push(open);
  const panels = new Map([...new Set(shown.map((row) => row.cell))].map((cell) => [cell, panelAt(cell)]));
  body.replaceChildren(...shown.map((row) => line(row, panels.get(row.cell))));
  labelCells(body.parentElement);
  if (open) openPanel(open, body.children[Math.min(position, count)]);
  showCount(shown.length, found.length);
  const more = document.getElementById("more");
  more.hidden = found.length <= count;
  more.onclick = () => showRows(count + 5 * PAGE);
}

// Paper has no form, so this line also says what the filters are.
function showCount(shown, found) {
  const chosen = sets.get(view.get("cells"))?.length, cells = chosen === 1 ? "one cell" : `${chosen} cells`;
  const scope = document.getElementById("scope");
  scope.hidden = !chosen;
  scope.textContent = `only ${cells} ×`;
  const filters = [...view].flatMap(([name, value]) => {
    if (AXES.includes(name) || name.startsWith(PARAMETER)) return `${name.replace(PARAMETER, "")}=${value}`;
    return { words: `“${value}”`, main: "a main metric" }[name] ?? [];
  });
  const hint = make("span", "", found ? " Choose one for its history, repeats and output." : "");
  hint.id = "hint";
  const words = [`${shown} of ${found} rows`, chosen && `of ${cells}`, filters.length && `with ${filters.join(", ")}`];
  document.getElementById("count").replaceChildren(`${words.filter(Boolean).join(" ")}.`, hint);
}

function offer(select, values) {
  const chosen = view.get(select.name) ?? "";
  select.length = 1;
  for (const value of [...new Set([...values, chosen])].filter(Boolean).sort(natural)) select.append(new Option(value, value));
  select.value = chosen;
}

// Only the parameters of the kernel in view, and of those only the ones that tell cells apart.
function showParameters() {
  const values = new Map();
  for (const name of view.keys()) if (name.startsWith(PARAMETER)) values.set(name, new Set());
  for (const cell of data.cells) {
    if (view.has("kernel") && cell.kernel !== view.get("kernel")) continue;
    for (const [name, value] of cell.params) values.set(PARAMETER + name, (values.get(PARAMETER + name) ?? new Set()).add(value));
  }
  const telling = [...values].filter(([name, own]) => own.size > 1 || view.has(name));
  document.getElementById("parameters").replaceChildren(...telling.map(([name, own]) => parameterField(name, own)));
}

// A list of thousands of values is slow to lay out, and slower to choose from than to type.
function parameterField(name, values) {
  const ariaLabel = name.slice(PARAMETER.length), placeholder = `any ${ariaLabel}`;
  if (values.size > MOST_OPTIONS) {
    return Object.assign(make("input"), { type: "text", size: 12, name, ariaLabel, placeholder, value: view.get(name) ?? "" });
  }
  const select = Object.assign(make("select", "", new Option(placeholder, "")), { name, ariaLabel });
  offer(select, values);
  return select;
}

function showOrder() {
  for (const button of section.querySelectorAll("[data-sort]")) {
    const directions = { [button.dataset.sort]: "ascending", [`-${button.dataset.sort}`]: "descending" };
    button.parentElement.ariaSort = directions[view.get("sort")] ?? null;
  }
}

function showView() {
  form.elements.words.value = view.get("words") ?? "";
  form.elements.main.checked = view.has("main");
  for (const axis of AXES) offer(form.elements[axis], rows.map((row) => row[axis]));
  showParameters();
  showOrder();
  showRows();
}

function followAddress() {
  view = viewInAddress();
  showView();
  if (!view.size) return;
  const opener = body.querySelector("[aria-expanded=true]");
  section.scrollIntoView();
  (opener ?? section.querySelector("h2")).focus();
  // As much of the panel as fits below its row.
  const row = opener?.closest("tr");
  row?.nextElementSibling.scrollIntoView({ block: "nearest" });
  row?.scrollIntoView({ block: "nearest" });
}

// Going to another part of the page must not take the view out of the address.
document.querySelector("nav").addEventListener("click", (event) => {
  if (!view.size || !event.target.hash) return;
  event.preventDefault();
  const part = document.querySelector(event.target.hash);
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
  part.scrollIntoView();
});
document.getElementById("scope").addEventListener("click", () => {
  view.delete("cells");
  record(view);
  showRows();
  form.elements.words.focus();
});

form.addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" ? target.checked && "1" : target.value;
  const stillTyping = target.matches("[type=search], [type=text]") && view.has(target.name);
  if (value) view.set(target.name, value);
  else view.delete(target.name);
  record(view, { replace: stillTyping });
  if (target.name === "kernel") showParameters();
  showRows();
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  record((view = new URLSearchParams()));
  showView();
});
for (const button of section.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    view.set("sort", view.get("sort") === key ? `-${key}` : key);
    record(view);
    showOrder();
    showRows();
  });
}
document.getElementById("download").addEventListener("click", () => download(rowsIn(view, rows)));
addEventListener("popstate", followAddress);
followAddress();
