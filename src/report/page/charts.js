// The heat map of traffic, and the partitions' sizes.

const CHART_WIDTH = 560;

function trafficCard(job) {
  const {bytes, groupSize} = job.traffic, count = bytes.length;
  const total = sum(bytes.flat()), top = most(bytes.flat());
  if (!total) return card("Traffic", note("No reducer has finished reading map output."));
  const name = group => {
    const first = group * groupSize, last = Math.min(first + groupSize, job.worldSize) - 1;
    return first === last ? `${first}` : `${first}–${last}`;
  };
  const ranks = groupSize > 1 ? "ranks" : "rank", [left, above] = [groupSize > 1 ? 92 : 48, 38];
  const width = (CHART_WIDTH - left) / count, height = Math.min(48, 260 / count);
  const label = (x, y, anchor, text, more = {}) =>
    svg("text", {x, y, "text-anchor": anchor, "dominant-baseline": "middle", ...more}, text);
  const every = (room, size) => bytes.map((_, i) => i).filter(i => i % Math.ceil(room / size) === 0);
  const cell = (amount, from, to) => {
    const [x, y] = [left + to * width, above + from * height];
    return svg("g", explained(() => [`${ranks} ${name(from)} to ${ranks} ${name(to)}`,
      `${formatSize(amount)}, ${formatPercent(amount, total)} of all`]),
      svg("rect", {x, y, width: width - 1, height: height - 1, rx: 2,
        fill: amount ? "var(--map)" : "var(--band)", opacity: amount ? 0.12 + (0.88 * amount) / top : 1}),
      amount > 0 && count <= 8 && label(x + width / 2, y + height / 2, "middle", formatSize(amount),
        {style: `fill: var(--${amount > 0.7 * top ? "card" : "ink"})`}));
  };
  const stayed = sum(bytes.map((row, i) => row[i])), middle = above + (count * height) / 2;
  return card("Traffic",
    note(`Reducers read ${formatSize(total)}, of which ${formatPercent(total - stayed, total)} came from `,
      groupSize > 1 ? `outside their group of ${groupSize} ranks. ` : "another rank. ",
      count > 8 && `The fullest cell is ${formatSize(top)}.`),
    svg("svg", {viewBox: `0 0 ${CHART_WIDTH} ${above + count * height}`, role: "img",
      "aria-label": "Bytes from each rank to each rank"},
      label((left + CHART_WIDTH) / 2, 8, "middle", `to ${ranks}`),
      count > 1 && label(8, middle, "middle", `from ${ranks}`, {transform: `rotate(-90 8 ${middle})`}),
      every(groupSize > 1 ? 76 : 22, width).map(i => label(left + (i + 0.5) * width, 27, "middle", name(i))),
      every(15, height).map(i => label(left - 8, above + (i + 0.5) * height, "end", name(i))),
      bytes.map((row, from) => row.map((amount, to) => cell(amount, from, to)))));
}

// Bytes alone would mislead: a record that repeats may travel once, with its count.
const partitionMeasures = [
  {name: "records", of: attempt => attempt.records, format: formatCount},
  {name: "time", of: attempt => attempt.time - attempt.waited, format: formatDuration},
  {name: "bytes", of: attempt => attempt.bytes, format: formatSize},
];

// The partition that the finding on skew is about, if there is one.
const skewedPartition = job => job.findings.find(finding => finding.partition)?.partition;

// For each reducer that has begun, the attempt that tells most of its partition.
function partitionsOf(step) {
  const worth = attempt => [FAILED, RUNNING, DONE].indexOf(attempt.outcome), chosen = new Map();
  for (const attempt of step.attempts[REDUCE])
    if (!chosen.has(attempt.task) || worth(attempt) >= worth(chosen.get(attempt.task)))
      chosen.set(attempt.task, attempt);
  return [...chosen.values()];
}

function partitionColour(attempt) {
  return {[DONE]: "reduce", [RUNNING]: "repeated", [FAILED]: "failed"}[attempt.outcome] ?? "killed";
}

const explainPartition = (attempt, hot, noun) => explained(() => [taskName(attempt),
  attempt.outcome === DONE ? `${formatSize(attempt.bytes)}: ${formatAmount(attempt.records, noun)}` +
    (attempt.keys ? ` under ${formatAmount(attempt.keys, "key")}` : "")
    : attempt.outcome === FAILED ? `failed, with ${formatSize(attempt.bytes)} to read` : "not finished",
  hot && `${formatCount(hot.records)} under ${hot.key}`,
  `${formatDuration(attempt.time)} on rank ${attempt.rank}`]);

// Where there are too many for a bar each, a bar is the largest of its neighbours.
function partitionBars(partitions, measure, {count, perBar, hot, noun, hasAxis}) {
  const name = measure.name === "records" ? `${noun}s` : measure.name;
  const known = partitions.filter(attempt => attempt.outcome === DONE || measure.of(attempt) > 0), bars = [];
  for (const attempt of known) {
    const bar = Math.floor(attempt.task / perBar);
    if (!bars[bar] || measure.of(attempt) > measure.of(bars[bar])) bars[bar] = attempt;
  }
  const top = most(known, measure.of), mean = sum(known, measure.of) / known.length;
  const [left, above, height] = [72, 22, 62], bottom = above + height;
  const width = (CHART_WIDTH - left) / Math.ceil(count / perBar), y = amount => bottom - (height * amount) / top;
  const line = (amount, more) => svg("line", {x1: left, x2: CHART_WIDTH, y1: y(amount), y2: y(amount), ...more});
  const column = (i, amount, colour, name) => svg("rect", {class: name, x: left + (i + 0.1) * width, y: y(amount),
    width: 0.8 * width, height: bottom - y(amount), fill: `var(--${colour})`});
  const bar = (attempt, i) => {
    const own = attempt.outcome === DONE && attempt.task === hot?.reducer && hot;
    return svg("g", explainPartition(attempt, own, noun),
      svg("rect", {x: left + i * width, y: above, width, height, fill: "transparent"}),
      column(i, measure.of(attempt), partitionColour(attempt), "bar"),
      own && measure.name === "records" && column(i, own.records, "exchange", "hot"));
  };
  const numbers = ticks(0, count - 1, 8).filter(task => Number.isInteger(task) && task < count).map(task =>
    svg("text", {x: Math.min(left + (Math.floor(task / perBar) + 0.5) * width, CHART_WIDTH - 16),
      y: bottom + 15, "text-anchor": "middle"}, formatCount(task)));
  return svg("svg", {class: measure.name, viewBox: `0 0 ${CHART_WIDTH} ${bottom + (hasAxis ? 36 : 5)}`,
    role: "img", "aria-label": `Each reducer's ${name}`},
    svg("text", {x: left, y: 12}, svg("tspan", {style: "fill: var(--ink); font-weight: 600"}, name),
      known.length > 1 && (top < 1.1 * mean ? ": about even" : `: the largest is ${rounded(top / mean)} times the mean`)),
    [0, top].map(amount => [line(amount, {stroke: "var(--rule)"}),
      svg("text", {x: left - 8, y: y(amount) + 4, "text-anchor": "end"}, amount ? measure.format(amount) : "0")]),
    bars.map(bar),
    known.length > 1 && line(mean, {stroke: "var(--ink)", "stroke-dasharray": "4 4"}),
    hasAxis && [numbers, svg("text", {x: (left + CHART_WIDTH) / 2, y: bottom + 32, "text-anchor": "middle"}, "reducer")]);
}

function partitionsCard(job, step) {
  const count = step.tasks[REDUCE], partitions = partitionsOf(step);
  const title = job.steps.length > 1 && el("b", {}, `${stepName(step)}. `);
  const measures = partitionMeasures.filter(measure => most(partitions, measure.of) > 0);
  if (!measures.length)
    return card("Partitions", note(title, count ? "No reducer has begun." : `The ${step.label ? "stage" : "job"} has no reducers.`));
  const skewed = skewedPartition(job), hot = skewed?.key && skewed.step === step.index ? skewed : undefined;
  const perBar = Math.ceil(count / 128), colours = new Set(partitions.map(partitionColour));
  const keys = [["running", "repeated"], ["failed", "failed"], ["stopped", "killed"]]
    .filter(([, colour]) => colours.has(colour));
  if (hot) keys.unshift([`the key ${hot.key}`, "exchange"]);
  return card("Partitions",
    note(title, "What each reducer got, and how long it worked. ", count > 1 && "The mean is dashed. ",
      perBar > 1 && `Each bar is the largest of ${formatCount(perBar)}.`),
    el("div", {}, measures.map(measure =>
      partitionBars(partitions, measure, {count, perBar, hot, noun: recordNoun(step), hasAxis: measure === measures.at(-1)}))),
    keys.length > 0 && legend(keys));
}
