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

function partitionsCard(job, step) {
  const count = step?.tasks[REDUCE] ?? 0, finished = step?.finished[REDUCE] ?? [];
  const top = most(finished, attempt => attempt.bytes);
  const title = job.steps.length > 1 && el("b", {}, `${stepName(step)}. `);
  if (!top)
    return card("Partitions", note(title, step && !count ? "The job has no reducers."
      : "No reducer has finished reading map output."));

  // Where there are too many for a bar each, a bar is the largest of its neighbours.
  const perBar = Math.ceil(count / 128), bars = [];
  for (const attempt of finished) {
    const bar = Math.floor(attempt.task / perBar);
    if (!(bars[bar]?.bytes >= attempt.bytes)) bars[bar] = attempt;
  }
  const mean = sum(finished, attempt => attempt.bytes) / finished.length;
  const [left, above, height] = [62, 8, 190], width = (CHART_WIDTH - left) / Math.ceil(count / perBar);
  const y = bytes => above + height * (1 - bytes / top), unit = 1024 ** Math.floor(Math.log2(top) / 10);
  const line = (bytes, more) => svg("line", {x1: left, x2: CHART_WIDTH, y1: y(bytes), y2: y(bytes), ...more});
  const bar = (attempt, i) => svg("g", explained(() => [taskName(attempt),
    `${formatSize(attempt.bytes)}: ${formatAmount(attempt.records, "record")}` +
      (attempt.keys ? ` under ${formatAmount(attempt.keys, "key")}` : ""),
    `${formatDuration(attempt.time)} on rank ${attempt.rank}`]),
    svg("rect", {x: left + i * width, y: above, width, height, fill: "transparent"}),
    svg("rect", {x: left + (i + 0.1) * width, y: y(attempt.bytes), width: 0.8 * width,
      height: above + height - y(attempt.bytes), fill: "var(--reduce)"}));
  return card("Partitions",
    note(title, count === 1 ? `The only one is ${formatSize(top)}.`
      : `The largest is ${formatSize(top)}, ${rounded(top / mean)} times the mean (dashed). `,
      perBar > 1 && `Each bar is the largest of ${formatCount(perBar)}.`),
    svg("svg", {viewBox: `0 0 ${CHART_WIDTH} ${above + height + 36}`, role: "img",
      "aria-label": "Bytes that each reducer read"},
      ticks(0, top / unit, 5).map(tick => [line(tick * unit, {stroke: "var(--rule)"}),
        svg("text", {x: left - 8, y: y(tick * unit) + 4, "text-anchor": "end"}, formatSize(tick * unit))]),
      bars.map(bar),
      line(mean, {stroke: "var(--ink)", "stroke-dasharray": "4 4"}),
      ticks(0, count - 1, 8).filter(task => Number.isInteger(task) && task < count).map(task =>
        svg("text", {x: Math.min(left + (Math.floor(task / perBar) + 0.5) * width, CHART_WIDTH - 16),
          y: above + height + 15, "text-anchor": "middle"}, formatCount(task))),
      svg("text", {x: (left + CHART_WIDTH) / 2, y: above + height + 32, "text-anchor": "middle"}, "reducer")));
}
