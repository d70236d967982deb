const RECENT_RUNS = 6;

function runsOf(cell, about) {
  return (about.points ?? []).map(([index, value]) => {
    const [at, commit, remark] = cell.runs[index];
    return { at, commit, remark, value, step: about.steps?.[at] };
  });
}

const valueText = (run, unit) => `${Number(run.value.toPrecision(unit ? 5 : 7))} ${unit}`;

function runList(runs, unit) {
  const line = (run) =>
    make(
      "li", "",
      make("span", "whole", moment(run.at)), " ",
      make("b", "whole", valueText(run, unit)), " ",
      make("code", "", run.commit), " ",
      make("span", "muted", [run.step, run.remark].filter(Boolean).join("; ")),
    );
  return make("ul", "runs", ...runs.map(line));
}

function historyOf(row, cell, about, runs, width) {
  if (runs.length < 2) return "";
  const trouble = cell.failingSince && row.at ? [cell.failingSince, row.at] : [];
  const newestFirst = runs.toReversed();
  // A step is listed with the run before it, since the cause lies between their commits.
  const telling = newestFirst.filter((run, index) => index < RECENT_RUNS || run.step || newestFirst[index - 1].step);
  const parts = [historyChart(runs, about.unit, about.level, trouble, width), runList(telling, about.unit)];
  if (telling.length < runs.length) {
    parts.push(make("details", "", make("summary", "", `All ${runs.length} runs`), runList(newestFirst, about.unit)));
  }
  if (cell.earlier) parts.push(make("p", "muted", `${cell.earlier} more runs are in results/history.csv, which is made on request.`));
  return make("div", "", ...parts);
}

function panelOf(row, cell, width) {
  const about = cell.rows[row.position], runs = runsOf(cell, about), last = runs.at(-1);
  const block = (text) => text && make("pre", "", text);
  const when = [row.at && `${moment(row.at)} UTC`, row.host && `on ${row.host}`, cell.commit && `at commit ${cell.commit}`];
  const facts = [
    ["detail", [...new Set([row.detail, row.marks, row.note])].filter(Boolean).join("; ")],
    ["not ok since", cell.failingSince && `${moment(cell.failingSince)} UTC`],
    ["last good run", row.status !== "ok" && last && `${valueText(last, about.unit)} at ${moment(last.at)} UTC`],
    ["verdict", [row.verdict, about.why].filter(Boolean).join("; ")],
    ["baseline", about.baseline],
    ["history", historyOf(row, cell, about, runs, width)],
    ["repeats", about.repeats],
    ["measured", when.filter(Boolean).join(" ")],
    ["ran on", cell.ranOn],
    ["software", cell.software],
    ["command", block(cell.command)],
    about.lines?.length
      ? ["read from", block(about.lines.map(([number, text]) => `line ${number}: ${text}`).join("\n"))]
      : ["end of output", block(cell.output)],
    ["all output", cell.run && make("code", "", `benchgrid show ${cell.run}`)],
  ].filter(([, fact]) => fact);
  const holder = make("td", "", make("dl", "", ...facts.flatMap(([name, fact]) => [make("dt", "", name), make("dd", "", fact)])));
  holder.colSpan = 11;
  return make("tr", "more", holder);
}
