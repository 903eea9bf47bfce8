// The plots of `faro bench shuffle`. The data is a list of its documents, one for each launch.

const exchangeColours = {pull: "map", alltoall: "reduce", hierarchical: "backup", mpi: "killed"};
const phaseColours = {list: "exchange", move: "map", wait: "killed"};
const formatSeconds = seconds => formatDuration(seconds * 1e6);
const distinct = (items, measure) => [...new Set(items.map(measure))];

// An axis of numbers gets lines, and one of words gets bars.
const sweepAxes = {
  ranks: {label: "ranks", format: formatCount, numeric: true},
  bytes: {label: "bytes a rank", format: formatSize, numeric: true},
  record_size: {label: "record size", format: formatSize, numeric: true},
  partitions: {label: "partitions", format: formatCount, numeric: true},
  chunk_size: {label: "chunk size", format: formatSize, numeric: true},
  keys: {label: "keys", format: String},
  codec: {label: "codec", format: String},
  launch: {label: "launch", format: String},
};

// `at` gives the figure for a run of so many seconds, so that it serves for the spread too.
const sweepFigures = {
  "Rate": {
    at: (result, seconds) => (result.bytes_per_second * result.seconds) / seconds,
    unit: top => 1024 ** Math.floor(Math.log2(top) / 10),
    format: rate => `${formatSize(rate)}/s`,
  },
  "Share of mpi": {
    at: (result, seconds) => (result.of_mpi * result.seconds) / seconds,
    format: share => formatPercent(share, 1),
  },
  "Time": {at: (_, seconds) => seconds, format: formatSeconds},
  "Messages": {at: result => result.messages, format: rounded},
  "Messages across racks": {at: result => result.messages_across_racks, format: rounded},
};

const sweepChoice = {figure: "Rate", axis: null, result: 0};

const describeCase = (result, axes) =>
  axes.map(axis => `${sweepAxes[axis].label} ${sweepAxes[axis].format(result[axis])}`).join(", ");

// Partitions that merely follow the ranks are no axis, and launches are one only to tell twins apart.
function varyingAxes(results) {
  const count = axes => distinct(results, result => describeCase(result, axes)).length;
  const axes = Object.keys(sweepAxes).filter(axis => axis !== "launch" &&
    (axis === "partitions" ? count(["ranks", axis]) > count(["ranks"]) : count([axis]) > 1));
  const cases = distinct(results, result => result.shuffle + describeCase(result, axes));
  return cases.length < results.length ? [...axes, "launch"] : axes;
}

function explainResult(result, axes) {
  const times = [result.seconds, result.seconds_min, result.seconds_max].map(formatSeconds);
  return explained(() => [
    result.shuffle, describeCase(result, axes), !result.valid && "INVALID",
    `${formatSize(result.bytes_per_second)}/s`,
    result.of_mpi && `${formatPercent(result.of_mpi, 1)} of mpi`,
    `${times[0]}, from ${times[1]} to ${times[2]}`, formatAmount(result.messages, "message"),
  ]);
}

// Numbers are placed by their logarithm, and words evenly. The result runs from 0 to 1.
function placeOnAxis(values, numeric) {
  if (!numeric) return value => (values.indexOf(value) + 0.5) / values.length;
  const low = Math.log(values[0]), span = Math.log(values.at(-1)) - low;
  return value => (span ? 0.06 + (0.88 * (Math.log(value) - low)) / span : 0.5);
}

function sweepPlot(results, axis, axes, figure) {
  const width = 560, height = 290, left = 74, top = 10, bottom = height - 40, room = width - left;
  const {label, format, numeric} = sweepAxes[axis];
  const values = distinct(results, result => result[axis]);
  if (numeric) values.sort((a, b) => a - b);
  const lines = numeric && values.length > 1, place = placeOnAxis(values, lines);
  const spread = result => [result.seconds_min, result.seconds_max].map(s => figure.at(result, s));
  const highest = 1.05 * most(results.flatMap(spread)) || 1, unit = figure.unit?.(highest) ?? 1;
  const x = value => left + room * place(value);
  const y = amount => bottom - ((bottom - top) * amount) / highest;
  const exchanges = distinct(results, result => result.shuffle);
  const step = lines ? 3 : Math.min(70, (0.8 * room) / values.length / exchanges.length);

  const series = (exchange, index) => {
    const own = results.filter(result => result.shuffle === exchange);
    own.sort((a, b) => x(a[axis]) - x(b[axis]));
    const colour = `var(--${exchangeColours[exchange] ?? "ink"})`;
    const at = result => [x(result[axis]) + (index - (exchanges.length - 1) / 2) * step,
      y(figure.at(result, result.seconds))];
    const mark = result => {
      const [cx, cy] = at(result), [y1, y2] = spread(result).map(y);
      return svg("g", {class: "mark", ...explainResult(result, axes)},
        !result.valid ? svg("text", {x: cx, y: cy, "text-anchor": "middle",
          style: "fill: var(--failed); font-size: 16px"}, "✕")
        : lines ? svg("circle", {cx, cy, r: 4})
        : svg("rect", {x: cx - 0.45 * step, y: cy, width: 0.9 * step, height: bottom - cy}),
        svg("line", {x1: cx, x2: cx, y1, y2, stroke: lines ? colour : "var(--ink)"}));
    };
    const points = own.filter(result => result.valid).map(at).join(" ");
    return svg("g", {fill: colour},
      lines && svg("polyline", {points, fill: "none", stroke: colour, "stroke-width": 2}),
      own.map(mark));
  };

  let labelled = -Infinity;
  const hasRoom = value => x(value) - labelled > 48 && (labelled = x(value));
  const centred = (text, x, y) => svg("text", {x, y, "text-anchor": "middle"}, text);
  return svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `by ${label}`},
    ticks(0, highest / unit, 5).map(tick => tick * unit).map(amount => [
      svg("line", {x1: left, x2: width, y1: y(amount), y2: y(amount), stroke: "var(--rule)"}),
      svg("text", {x: left - 8, y: y(amount) + 4, "text-anchor": "end"}, figure.format(amount))]),
    values.filter(hasRoom).map(value => centred(format(value), x(value), bottom + 16)),
    centred(lines ? `${label} (logarithmic)` : label, left + room / 2, height - 4),
    exchanges.map(series));
}

function choiceButton(name, value, label) {
  const chosen = sweepChoice[name] === value;
  return el("button", {
    "aria-pressed": chosen, style: chosen ? "border-color: var(--link); color: var(--link)" : "",
    click: () => { sweepChoice[name] = value; showAgain(); },
  }, label);
}

function sweepPlots(results, axes) {
  const lengthOf = axis => distinct(results, result => result[axis]).length;
  sweepChoice.axis ??= axes.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a), axes[0] ?? "bytes");
  const others = axes.filter(axis => axis !== sweepChoice.axis), panels = new Map();
  for (const result of results) {
    const title = describeCase(result, others);
    if (!panels.has(title)) panels.set(title, []);
    panels.get(title).push(result);
  }
  const figures = Object.keys(sweepFigures).filter(name =>
    results.some(result => sweepFigures[name].at(result, 1)));
  const panel = ([title, own]) => el("div", {class: "stack", style: "max-width: 760px"},
    el("b", {}, title), sweepPlot(own, sweepChoice.axis, axes, sweepFigures[sweepChoice.figure]));
  return card("Plots",
    el("div", {class: "row"}, figures.map(name => choiceButton("figure", name, name)),
      axes.length > 1 && [el("span", {class: "faint end"}, "by"),
        axes.map(axis => choiceButton("axis", axis, sweepAxes[axis].label))]),
    legend(distinct(results, result => result.shuffle).map(name => [name, exchangeColours[name]])),
    firstOf("panels", [...panels], 8, shown => el("div", {class: "pair"}, shown.map(panel))),
    note("Marks are medians; whiskers reach from the fastest run to the slowest."));
}

const phaseLegend = () => legend(Object.entries(phaseColours));

// What a result and each of its ranks have alike.
const measurementColumns = [
  ["#Time", row => formatSeconds(row.seconds)],
  ["Phases", row => stackedBar(Object.entries(phaseColours).map(([phase, colour]) =>
    [row[`${phase}_seconds`], colour]))],
  ["#Messages", row => formatCount(row.messages)],
  ["#In node", row => formatSize(row.bytes_within_node)],
  ["#In rack", row => formatSize(row.bytes_within_rack)],
  ["#Across racks", row => formatSize(row.bytes_across_racks)],
];

function sweepResults(results, axes) {
  return card("Results", phaseLegend(), table([
    ...axes.map(axis => [sweepAxes[axis].label, result => sweepAxes[axis].format(result[axis])]),
    ["Exchange", result => [result.shuffle, !result.valid && el("b", {class: "bad"}, " INVALID")]],
    ["#Rate", result => `${formatSize(result.bytes_per_second)}/s`],
    ["#Of mpi", result => formatPercent(result.of_mpi, result.of_mpi ? 1 : 0)],
    ["#Skew", result => result.skew.toFixed(2)],
    ...measurementColumns,
    ["", result => choiceButton("result", results.indexOf(result), "Ranks")],
  ], results));
}

const sweepRanks = (result, axes) =>
  card("Ranks", note([result.shuffle, describeCase(result, axes)].filter(Boolean).join(", ")), table([
    ["#Rank", row => row.rank],
    ["Host", row => result.machine.topology[row.rank]?.host],
    ["Rack", row => result.machine.topology[row.rank]?.rack_name],
    ["#Received", row => formatSize(row.received_bytes)],
    ...measurementColumns,
  ], result.per_rank));

const sweepLaunches = launches =>
  card("Conditions", table([
    ["Launch", launch => launches.indexOf(launch) + 1],
    ...["Ranks", "Nodes", "Racks", "Faro", "MPI", "Transport"].map(name =>
      [name, launch => launch.machine?.[name.toLowerCase()]]),
    ["Runs", ({options}) => options && `${options.repeat} after ${options.warmup} to warm up`],
    ["Memory a rank", ({options}) => options && formatSize(options.memory)],
    ["Status", launch => [statusBadge(launch.status), launch.error && note(launch.error)]],
  ], launches));

views.sweep = launches => {
  const results = launches.flatMap(({machine, results = []}, index) =>
    results.map(result => ({...result, machine, ranks: machine.ranks, launch: index + 1})));
  const axes = varyingAxes(results);
  const fixed = Object.keys(sweepAxes).filter(axis =>
    axis !== "launch" && results.every(result => result[axis] === results[0][axis]));
  const failed = launches.some(launch => launch.status !== "succeeded");
  return [
    el("div", {}, el("div", {class: "row"}, el("h1", {}, "Shuffle benchmark"),
      statusBadge(failed ? "failed" : "succeeded")), note(describeCase(results[0], fixed))),
    sweepPlots(results, axes),
    sweepResults(results, axes),
    sweepRanks(results[sweepChoice.result], axes),
    sweepLaunches(launches),
  ];
};
