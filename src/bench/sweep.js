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
// A figure that is `wide` may span powers of ten.
const sweepFigures = {
  "Rate": {
    at: (result, seconds) => (result.bytes_per_second * result.seconds) / seconds,
    unit: top => 1024 ** Math.floor(Math.log2(top) / 10),
    format: rate => `${formatSize(rate)}/s`,
    wide: {base: 2},
  },
  "Share of the best": {
    at: (result, seconds) => result.best_seconds / seconds,
    format: share => formatPercent(share, 1),
  },
  "Share of mpi": {
    at: (result, seconds) => ((result.of_mpi ?? NaN) * result.seconds) / seconds,
    format: share => formatPercent(share, 1),
  },
  "Time": {at: (_, seconds) => seconds, format: formatSeconds, wide: {base: 10}},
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

function valuesOn(results, axis) {
  const values = distinct(results, result => result[axis]);
  return sweepAxes[axis].numeric ? values.sort((a, b) => a - b) : values;
}

// Numbers are placed by their logarithm, and words evenly. The result runs from 0 to 1.
function placeOnAxis(values, numeric) {
  if (!numeric) return value => (values.indexOf(value) + 0.5) / values.length;
  const low = Math.log(values[0]), span = Math.log(values.at(-1)) - low;
  return value => (span ? 0.06 + (0.88 * (Math.log(value) - low)) / span : 0.5);
}

// Places amounts from 0 to 1. Bars need a zero, but lines can go by the logarithm.
function amountScale(amounts, figure, mayBeLogarithmic) {
  const shown = amounts.filter(amount => amount > 0 && amount < Infinity);
  const highest = 1.05 * most(shown) || 1, lowest = shown.reduce((a, b) => Math.min(a, b), highest) / 1.3;
  if (!mayBeLogarithmic || !figure.wide || highest < 10 * lowest) {
    const unit = figure.unit?.(highest) ?? 1;
    return {place: amount => Math.min(amount / highest, 1), ticks: ticks(0, highest / unit, 5).map(tick => tick * unit)};
  }
  const {base} = figure.wide, power = amount => Math.log(amount) / Math.log(base);
  const [low, high] = [lowest, highest].map(power), step = Math.ceil((high - low) / 7);
  const powers = Array.from({length: Math.ceil(high - low) + 1}, (_, i) => Math.floor(low) + i)
    .filter(exponent => exponent % step === 0);
  const factors = base === 10 && high - low < 2.5 ? [1, 2, 5] : [1];
  return {isLogarithmic: true, place: amount => clamp((power(amount) - low) / (high - low), 0, 1),
    ticks: powers.flatMap(exponent => factors.map(factor => factor * base ** exponent))
      .filter(amount => amount >= lowest && amount <= highest)};
}

function sweepPlot(results, axis, axes, figure) {
  const width = 560, height = 290, left = 74, top = 10, bottom = height - 40, room = width - left;
  const {label, format, numeric} = sweepAxes[axis];
  const values = valuesOn(results, axis);
  const lines = numeric && values.length > 1, place = placeOnAxis(values, lines);
  const spread = result => [result.seconds_min, result.seconds_max].map(s => figure.at(result, s));
  const scale = amountScale(results.flatMap(spread), figure, lines);
  const x = value => left + room * place(value);
  const y = amount => bottom - (bottom - top) * scale.place(amount);
  const exchanges = distinct(results, result => result.shuffle);
  const step = lines ? 3 : Math.min(70, (0.8 * room) / values.length / exchanges.length);

  const series = (exchange, index) => {
    const own = results.filter(result => result.shuffle === exchange && !isNaN(figure.at(result, result.seconds)));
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
    scale.ticks.map(amount => [
      svg("line", {x1: left, x2: width, y1: y(amount), y2: y(amount), stroke: "var(--rule)"}),
      svg("text", {x: left - 8, y: y(amount) + 4, "text-anchor": "end"}, figure.format(amount))]),
    values.filter(hasRoom).map(value => centred(format(value), x(value), bottom + 16)),
    centred(lines ? `${label} (${scale.isLogarithmic ? "both axes " : ""}logarithmic)` : label, left + room / 2, height - 4),
    exchanges.map(series));
}

// The valid results of one case, the fastest first. Bare mpi is the yardstick, and competes only
// with a single exchange.
function ranking(results) {
  const valid = results.filter(result => result.valid).sort((a, b) => a.seconds - b.seconds);
  const own = valid.filter(result => result.shuffle !== "mpi");
  return own.length > 1 ? own : valid;
}

function verdict([best, next]) {
  if (!next) return best?.shuffle ?? "–";
  if (best.seconds === next.seconds) return "a tie";
  return [el("b", {style: `color: var(--${exchangeColours[best.shuffle] ?? "ink"})`}, best.shuffle),
    ` by ${rounded(Number((100 * (next.seconds / best.seconds - 1)).toPrecision(2)))}%`,
    best.seconds_max >= next.seconds_min && el("span", {class: "faint"}, ", runs overlap")];
}

// Lines that lie close cannot be told apart on any axis, so each case's winner is also named.
function sweepWinners(results, axis, figure) {
  const cases = valuesOn(results, axis).map(value => results.filter(result => result[axis] === value));
  const cell = (rivals, exchange) => {
    const result = rivals.find(rival => rival.shuffle === exchange), amount = result && figure.at(result, result.seconds);
    return result && !result.valid ? el("span", {class: "bad"}, "✕") : Number.isFinite(amount) ? figure.format(amount) : "–";
  };
  return el("div", {class: "winners"}, table([
    [sweepAxes[axis].label, rivals => sweepAxes[axis].format(rivals[0][axis])],
    ["Winner", rivals => verdict(ranking(rivals))],
    ...distinct(results, result => result.shuffle).map(exchange => [`#${exchange}`, rivals => cell(rivals, exchange)]),
  ], cases));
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
  const figure = sweepFigures[sweepChoice.figure];
  const panel = ([title, own]) => el("div", {class: "stack", style: "max-width: 760px"},
    el("b", {}, title), sweepPlot(own, sweepChoice.axis, axes, figure),
    sweepWinners(own, sweepChoice.axis, figure));
  return card("Plots",
    el("div", {class: "row"}, figures.map(name => choiceButton("figure", name, name)),
      axes.length > 1 && [el("span", {class: "faint end"}, "by"),
        axes.map(axis => choiceButton("axis", axis, sweepAxes[axis].label))]),
    legend(distinct(results, result => result.shuffle).map(name => [name, exchangeColours[name]])),
    firstOf("panels", [...panels], 8, shown => el("div", {class: "pair"}, shown.map(panel))),
    note("Marks are medians; whiskers reach from the fastest run to the slowest. The winner is the fastest of ",
      "Faro's exchanges, with its lead over the next; mpi competes only with a single one. ",
      results.some(result => result.ranks === 1) && "A single rank sends nothing, so its figures show only overhead."));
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
    ["Status", launch => [statusBadge(launch), launch.error && note(launch.error)]],
  ], launches));

views.sweep = launches => {
  const results = launches.flatMap(({machine, results = []}, index) =>
    results.map(result => ({...result, machine, ranks: machine.ranks, launch: index + 1})));
  const axes = varyingAxes(results), bests = new Map();
  for (const result of results.filter(result => result.valid)) {
    const name = describeCase(result, axes);
    bests.set(name, Math.min(bests.get(name) ?? Infinity, result.seconds));
  }
  for (const result of results) result.best_seconds = bests.get(describeCase(result, axes)) ?? 0;
  const fixed = Object.keys(sweepAxes).filter(axis =>
    axis !== "launch" && results.every(result => result[axis] === results[0][axis]));
  const failed = launches.some(launch => launch.status !== "succeeded");
  return [
    el("div", {}, el("div", {class: "row"}, el("h1", {}, "Shuffle benchmark"),
      statusBadge({status: failed ? "failed" : "succeeded"})), note(describeCase(results[0], fixed))),
    sweepPlots(results, axes),
    sweepResults(results, axes),
    sweepRanks(results[sweepChoice.result], axes),
    sweepLaunches(launches),
  ];
};
