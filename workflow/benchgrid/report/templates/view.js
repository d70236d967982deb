// The address holds the view: #machine=rome&param.size=100&sort=-value&open=CELL&at=METRIC
const sets = new Map(Object.entries(JSON.parse(document.getElementById("sets").textContent)));
const AXES = ["machine", "kernel", "precision", "metric", "state"];
const PARAMETER = "param.";

function viewInAddress() {
  return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
}

function record(view, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${String(view) || "table"}`);
}

// 1e6 is 1000000, but 3.1 and 3.10 may be two versions.
function isSameValue(one, other) {
  const isPower = (text) => /^[\d.]+e[+-]?\d+$/i.test(text);
  return one === other || ((isPower(one) || isPower(other)) && Number(one) === Number(other));
}

function hasWord(row, word) {
  // size=100 must not find size=1000.
  const [, wanted, value] = word.match(/^([^=]+)=(.*)$/) ?? [];
  if (wanted) {
    const settings = [...row.params, ...(row.labels ?? []), ...AXES.map((axis) => [axis, row[axis] ?? ""])];
    return settings.some(([name, own]) => name.toLowerCase() === wanted && isSameValue(own.toLowerCase(), value));
  }
  row.words ??= [row.name, row.metric, row.labelText, row.state, row.detail, row.marks, row.note, row.host].join(" ").toLowerCase();
  return row.words.includes(word);
}

function comparing(order) {
  const key = order.replace(/^-/, ""), sign = order.startsWith("-") ? -1 : 1;
  const of = (row) => (key === "params" ? row.paramText : row[key]);
  return (one, other) => {
    const a = of(one), b = of(other);
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    // Values in different units have no order, so each unit stays together.
    if (key === "value" && one.unit !== other.unit) return natural(one.unit ?? "", other.unit ?? "");
    return sign * (typeof a === "number" ? a - b : natural(a, b));
  };
}

function rowsIn(view, rows) {
  const words = (view.get("words") ?? "").toLowerCase().replace(/\s*=\s*/g, "=").split(/\s+/).filter(Boolean);
  const axes = [...view].filter(([name]) => AXES.includes(name));
  const parameters = [...view].filter(([name]) => name.startsWith(PARAMETER));
  const cells = sets.has(view.get("cells")) && new Set(sets.get(view.get("cells")));
  const mainOnly = view.has("main");
  const found = rows.filter(
    (row) =>
      (!cells || cells.has(row.cell)) &&
      (row.main || !mainOnly) &&
      axes.every(([name, value]) => row[name] === value) &&
      parameters.every(([name, value]) => row.params.some((pair) => PARAMETER + pair[0] === name && isSameValue(pair[1], value))) &&
      words.every((word) => hasWord(row, word)),
  );
  return view.has("sort") ? found.sort(comparing(view.get("sort"))) : found;
}

function openRow(view, rows) {
  const name = view.get("open");
  const own = name === null ? [] : rows.filter((row) => row.name === name);
  const named = own.filter((row) => row.metric === view.get("at"));
  if (view.has("labels")) return named.find((row) => row.labelText === view.get("labels")) ?? own[0];
  return named.find((row) => row.state === "regression") ?? named[0] ?? own[0];
}
