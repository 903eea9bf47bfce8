// The graph of stages. Its nodes and edges come from the steps, go into columns, and are then drawn.

const FOLD_FROM = 4; // steps of one job
const MOST_ARGUMENTS = 6;
const MOST_COLUMNS = 5; // that the page has room for
const LEAST_SCALE = 0.75;
const [NODE_WIDTH, COLUMN_GAP, ROW_GAP, SHUFFLE_GAP, LINE_HEIGHT, LANE_HEIGHT] = [152, 100, 18, 34, 16, 18];

// ---- Nodes and edges ----

// A log from before inputs were listed still says what each map read.
function inputsOf(job, step) {
  if (step.inputs) return step.inputs;
  const read = job.texts[step.attempts[MAP][0]?.input], source = /^the output of step (\d+),/.exec(read);
  if (source) return [{edge: "one-to-one", step: Number(source[1])}];
  return read && !read.startsWith("rows:") ? [{edge: "one-to-one", argument: -1}] : [];
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups.values()];
}

// The latest run of each step, in groups that are drawn as one. Whatever shape a loop has, it runs few jobs,
// so folding by job keeps the graph small. A query has no loops, and each of its stages stands alone.
// A step reads only earlier ones, and the groups are in that order.
function foldSteps(job) {
  const order = step => step.number || Number.MAX_SAFE_INTEGER;
  const steps = job.steps.filter(step => !step.repeated).sort((a, b) => order(a) - order(b));
  return groupBy(steps, step => (step.label ? step.number : [!step.number, !step.tasks[REDUCE], step.unsorted, step.name].join()))
    .flatMap(group => (group.length < FOLD_FROM ? group.map(step => [step]) : [group]))
    .sort((a, b) => order(a[0]) - order(b[0]));
}

// How long at least one of them ran.
function coveredTime(attempts) {
  let time = 0, reached = 0;
  for (const attempt of [...attempts].sort((a, b) => a.start - b.start)) {
    time += Math.max(attempt.start + attempt.time - Math.max(attempt.start, reached), 0);
    reached = Math.max(reached, attempt.start + attempt.time);
  }
  return time;
}

function stageNode(job, steps, kind) {
  const [first, last] = [steps[0], steps.at(-1)], count = sum(steps, step => step.tasks[kind]);
  const attempts = steps.flatMap(step => step.attempts[kind]), finished = steps.flatMap(step => step.finished[kind]);
  const isFinal = kind === REDUCE || !first.tasks[REDUCE], noun = kind === MAP ? "map" : "reducer";
  const tasks = (tasksOf(finished) < count ? `${formatCount(tasksOf(finished))} of ` : "") + formatAmount(count, noun);
  const place = steps.length > 1 ? `${formatCount(steps.length)} steps, ${first.number} to ${last.number}`
    : job.steps.length > 1 && (first.number ? `step ${first.number}` : "last job");
  const told = (amount, noun, what) => amount > 0 && `${formatAmount(amount, noun)} ${what}`;
  const troubles = [
    told(attempts.filter(attempt => attempt.outcome === FAILED).length, "attempt", "failed"),
    isFinal && told(sum(steps, step => step.remade), "partition", "remade"),
    isFinal && told(sum(steps, step => step.restored), "partition", "restored"),
  ];
  const time = attempts.length > 0 && formatDuration(coveredTime(attempts));
  const node = {
    steps, kind, troubles, tasks, time, title: first.name,
    lines: [place, tasks, time && `${time} · ${formatSize(bytesOf(finished))}`],
    details: [`${formatAmount(attempts.length, "attempt")}, with ${formatDuration(sum(attempts, one => one.time))} of work`,
      isFinal && `wrote ${formatSize(sum(finished, attempt => attempt.written))}`],
  };
  return first.stage ? withRows(node, first.stage) : node;
}

const lastName = path => path.replace(/\/+$/, "").split("/").at(-1);

// -1 stands for them all. The files of older logs, and of very long lists, are not known.
function argumentNode(job, number) {
  const known = number < 0 ? Object.values(job.arguments) : [job.arguments[number]].filter(Boolean);
  const files = sum(known, argument => argument.files);
  return {
    title: number < 0 ? "INPUT" : `INPUT ${number}`,
    lines: files ? [files > 1 ? formatAmount(files, "file") : lastName(known[0].path),
      formatSize(sum(known, argument => argument.bytes))] : [],
    details: known.slice(0, 8).map(({path, files}) => path + (files > 1 ? ` and ${formatCount(files - 1)} more` : "")),
  };
}

function outputNode(job, stage) {
  const finished = stage.steps[0].finished[stage.kind], bytes = sum(finished, attempt => attempt.written);
  return {title: "OUTPUT", lines: [lastName(job.output), bytes > 0 && formatSize(bytes)], details: [job.output]};
}

// A box is a list of nodes, one above the other. An edge leaves its last node, and enters the first of another.
// Boxes come after those that they read, but for the edges that close a loop.
function buildGraph(job, stacksStages) {
  const groups = foldSteps(job), boxes = [], edges = new Map(), outputs = new Map();
  const addBox = (...nodes) => boxes[boxes.push({nodes, index: boxes.length}) - 1];
  const addEdge = (from, to, kind) => from && edges.set(`${from.index} ${to.index} ${kind}`, {from, to, kind});

  const inputs = groups.map(steps => steps.flatMap(step => inputsOf(job, step).filter(input => input.step || !step.stage)));
  const numbers = [...new Set(inputs.flat().map(input => input.argument))].filter(Number.isInteger);
  const shown = number => (numbers.length > MOST_ARGUMENTS ? -1 : number);
  const argumentBoxes = new Map([...new Set(numbers.map(shown))].sort((a, b) => a - b)
    .map(number => [number, addBox(argumentNode(job, number))]));

  const entries = groups.map(steps => {
    const {stage, unsorted, tasks} = steps[0];
    const shuffle = stage ? exchangesOf(stage) : `${unsorted ? "unsorted" : "sorted"} shuffle`;
    const kinds = !tasks[REDUCE] ? [MAP] : stage?.maps.length === 0 ? [REDUCE] : [MAP, REDUCE];
    const stages = kinds.map(kind => stageNode(job, steps, kind));
    const tables = stage ? tableNodes(stage).map(table => addBox(table)) : [];
    const own = stacksStages ? [Object.assign(addBox(...stages), {shuffle})] : stages.map(stage => addBox(stage));
    if (own.length > 1) addEdge(...own, shuffle);
    for (const table of tables) addEdge(table, own[0], "scan");
    for (const step of steps) outputs.set(step.number, own.at(-1));
    return own[0];
  });
  entries.forEach((entry, i) => inputs[i].forEach(input =>
    addEdge(input.step ? outputs.get(input.step) : argumentBoxes.get(shown(input.argument)), entry, input.edge)));
  if (outputs.has(0)) addEdge(outputs.get(0), addBox(outputNode(job, outputs.get(0).nodes.at(-1))), "files");
  return {boxes, edges: [...edges.values()]};
}

// ---- Columns ----

const closesLoop = edge => edge.to.index <= edge.from.index;
const nodeHeight = node => 14 + LINE_HEIGHT * (1 + [...node.lines, ...(node.troubles ?? [])].filter(Boolean).length);

// Each box goes as far left as its inputs let it, and one without inputs next to its first reader. An edge gets
// an empty box in each column that it passes, so that it crosses no node.
function arrange({boxes, edges}) {
  const forward = edges.filter(edge => !closesLoop(edge));
  for (const box of boxes) {
    box.sources = [];
    box.column = most(forward.filter(edge => edge.to === box), edge => edge.from.column + 1);
  }
  for (const box of boxes.filter(box => !box.column)) {
    const readers = forward.filter(edge => edge.from === box).map(edge => edge.to.column);
    box.column = readers.length ? Math.min(...readers) - 1 : 0;
  }
  const columns = Array.from({length: most(boxes, box => box.column + 1)}, () => []);
  for (const box of boxes) columns[box.column].push(box);
  for (const edge of forward) {
    edge.way = [edge.from];
    for (let column = edge.from.column + 1; column < edge.to.column; column++) {
      const previous = edge.way.at(-1);
      previous.passes ??= {};
      if (!previous.passes[edge.kind])
        columns[column].push(previous.passes[edge.kind] = {nodes: [], sources: [previous]});
      edge.way.push(previous.passes[edge.kind]);
    }
    edge.to.sources.push(edge.way.at(-1));
  }
  return columns;
}

// Orders each column by where its inputs lie, which spares most crossings. Returns the height of all.
function place(columns) {
  const boxHeight = box => sum(box.nodes, node => nodeHeight(node) + SHUFFLE_GAP) - (box.nodes.length && SHUFFLE_GAP);
  const columnHeight = column => sum(column, box => boxHeight(box) + ROW_GAP) - ROW_GAP;
  const height = most(columns, columnHeight) + 12;
  const pull = box => (box.sources.length ? sum(box.sources, source => source.exit) / box.sources.length : height);
  columns.forEach((column, i) => {
    let y = (height - columnHeight(column)) / 2;
    for (const box of column.sort((a, b) => pull(a) - pull(b))) {
      box.x = COLUMN_GAP / 8 + i * (NODE_WIDTH + COLUMN_GAP);
      box.nodes.reduce((top, node) => (node.y = top) + nodeHeight(node) + SHUFFLE_GAP, y);
      y += boxHeight(box);
      box.exit = y - (box.nodes.length && nodeHeight(box.nodes.at(-1)) / 2);
      y += ROW_GAP;
    }
  });
  return height;
}

// ---- Drawing ----

const arrowhead = (x, y, turn = 0) =>
  svg("polygon", {points: "0,0 -7,-3.5 -7,3.5", transform: `translate(${x} ${y}) rotate(${turn})`});

// Edges of one kind meet before they enter a box, under one label.
function drawEdges(edges, height) {
  const loops = edges.filter(closesLoop).sort((a, b) => a.from.x - a.to.x - (b.from.x - b.to.x));
  const origin = edge => edge.way?.at(-1).exit ?? height;
  const ports = entering => groupBy(entering.sort((a, b) => origin(a) - origin(b)), edge => edge.kind);
  return groupBy(edges, edge => edge.to).flatMap(entering => ports(entering).map((alike, i, all) => {
    const {to, kind} = alike[0], first = to.nodes[0], bend = to.x - COLUMN_GAP + 32;
    const y = first.y + (nodeHeight(first) * (i + 1)) / (all.length + 1);
    const drawLoop = edge => {
      const turn = loops.indexOf(edge), lane = height + (turn + 0.7) * LANE_HEIGHT;
      const [right, left] = [edge.from.x + NODE_WIDTH + 7 + ((2 * turn) % 6), bend - 2 - ((2 * turn) % 6)];
      return [svg("path", {d: `M${edge.from.x + NODE_WIDTH} ${edge.from.exit}H${right}V${lane}H${left}V${y}H${to.x}`}),
        arrowhead(left + 12, lane, 180), svg("text", {x: left + 26, y: lane - 4}, `${kind}, to a later step`)];
    };
    const drawWay = ({way}) => svg("path", {d: `M${way[0].x + NODE_WIDTH} ${way[0].exit}` + way.map((box, k) => {
      const [x, next] = [box.x + NODE_WIDTH, way[k + 1]?.exit ?? y], end = way[k + 1]?.x ?? bend;
      return `H${x}C${(x + end) / 2} ${box.exit} ${(x + end) / 2} ${next} ${end} ${next}`;
    }).join("") + `H${to.x}`});
    return svg("g", {class: kind === "broadcast" ? "edge broadcast" : "edge"},
      alike.map(edge => (closesLoop(edge) ? drawLoop : drawWay)(edge)), arrowhead(to.x, y),
      svg("text", {x: to.x - 6, y: y - 6, "text-anchor": "end"}, kind));
  }));
}

function drawShuffle(box) {
  const x = box.x + 28, bottom = box.nodes[1].y;
  return svg("g", {class: "edge"}, svg("path", {d: `M${x} ${bottom - SHUFFLE_GAP}V${bottom}`}), arrowhead(x, bottom, 90),
    svg("text", {x: x + 9, y: bottom - SHUFFLE_GAP / 2 + 3}, box.shuffle));
}

function drawNode(node, x) {
  const {steps, title, lines, troubles = []} = node, colour = node.kind === MAP ? "map" : "reduce";
  const paragraphs = (texts, style) => texts.filter(Boolean).map(text => el("p", {class: style}, text));
  return el(steps ? "a" : "div", {
    class: steps?.length > 1 ? "node folded" : "node",
    style: `left: ${x}px; top: ${node.y}px; width: ${NODE_WIDTH}px; height: ${nodeHeight(node)}px; --stage: var(--${colour})`,
    ...explained(() => [title, ...lines, ...node.details, ...troubles]),
    ...(steps && {href: "#timeline", click: event => { tooltip(); chooseSteps(event, steps); }}),
  }, el("b", {}, title), paragraphs(lines, "faint"), paragraphs(troubles, "bad"));
}

// A wide graph shrinks as far as it can still be read, and then scrolls.
let graphFrame = null;
for (const name of ["shown", "resize"]) addEventListener(name, () => {
  graphFrame = document.querySelector("#graph .scroll");
  const style = graphFrame?.firstChild.style;
  if (style) style.zoom = clamp((graphFrame.clientWidth - 1) / parseFloat(style.width), LEAST_SCALE, 1);
});

function graphCard(job) {
  let graph = buildGraph(job, false), columns = arrange(graph);
  if (columns.length > MOST_COLUMNS) columns = arrange((graph = buildGraph(job, true)));
  const height = place(columns), loops = graph.edges.filter(closesLoop).length;
  const width = columns.length * (NODE_WIDTH + COLUMN_GAP) - COLUMN_GAP * 0.7;
  const frame = el("div", {class: "scroll"},
    el("div", {class: "graph", style: `width: ${width}px; height: ${height + loops * LANE_HEIGHT}px`},
      svg("svg", {role: "img", "aria-label": "Edges between the stages"}, drawEdges(graph.edges, height),
        graph.boxes.filter(box => box.nodes.length > 1).map(drawShuffle)),
      graph.boxes.map(box => box.nodes.map(node => drawNode(node, box.x)))));
  return card("Graph", note(`Each stage with its tasks, how long it ran and ${job.isQuery ? "its rows" : "what it read"}. `,
    "Choose one to see its timeline."), frame);
}
