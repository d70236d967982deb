function scaleOf(low, high, from, to) {
  return (value) => (high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2);
}

// At least a tenth of the value, so that a steady series looks steady.
function rangeOf(values) {
  const low = Math.min(...values), high = Math.max(...values);
  const half = (Math.max(high - low, Math.abs(high) / 10) || 1) / 2;
  return [(low + high) / 2 - half, (low + high) / 2 + half];
}

function sparkline(points = []) {
  if (points.length < 2) return "";
  const values = points.slice(-40).map(([, value]) => value);
  const x = scaleOf(0, values.length - 1, 1, 89), y = scaleOf(...rangeOf(values), 17, 1);
  const line = shape("polyline", { points: values.map((value, i) => [x(i), y(value)]).join(" ") });
  return shape("svg", { class: "spark", viewBox: "0 0 90 18", "aria-hidden": "true" }, line);
}

function roundValues(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 2));
  const step = power * [5, 2, 1].find((factor) => (high - low) / (factor * power) >= 2 - 1e-9);
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: Math.min(count, 6) }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

// `runs` are a metric's, oldest first, and `level` is its baseline if it has one.
// `trouble` holds the first and the last time at which the cell was not ok, or nothing.
function historyChart(runs, unit, level, trouble, width) {
  const height = 170, left = 64, right = width - 10, top = 22, bottom = height - 24;
  const times = runs.map((run) => Date.parse(run.at)), values = runs.map((run) => run.value);
  const range = rangeOf(level === undefined ? values : [...values, level]);
  const [from, to] = trouble.map(Date.parse);
  const start = Math.min(...times), end = Math.max(...times, to ?? 0);
  const x = scaleOf(start, end, left + 6, right - 6), y = scaleOf(...range, bottom - 4, top + 4);
  const across = (value, kind) => shape("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });
  const label = (text, at, anchor) => shape("text", { x: at[0], y: at[1], "text-anchor": anchor }, text);
  const date = (time) => moment(new Date(time).toISOString()).slice(0, end - start > 2 * 864e5 ? 10 : 16);
  return shape(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": `The last ${runs.length} runs` },
    ...(to ? [shape("rect", { class: "trouble", x: x(from) - 3, y: top, width: right - x(from) + 3, height: bottom - top })] : []),
    ...(to ? [label("not ok", [right, 11], "end")] : []),
    ...roundValues(...range).flatMap((value) => [across(value, "grid"), label(value, [left - 6, y(value) + 4], "end")]),
    label(unit, [0, 11], "start"),
    ...(level === undefined ? [] : [across(level, "level"), label("– – baseline", [right, 11], "end")]),
    label(date(start), [left, height - 6], "start"),
    label(date(end), [right, height - 6], "end"),
    ...runs.flatMap((run, i) => (run.step ? shape("line", { class: "step", x1: x(times[i]), x2: x(times[i]), y1: top, y2: bottom }) : [])),
    shape("polyline", { points: runs.map((run, i) => [x(times[i]), y(run.value)]).join(" ") }),
    ...runs.map((run, i) =>
      shape("circle", { cx: x(times[i]), cy: y(run.value), r: 2.5 }, shape("title", {}, `${moment(run.at)} ${run.commit} ${run.value} ${unit}`)),
    ),
  );
}
