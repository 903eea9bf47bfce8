// What the report on a SQL job has in place of a chain's steps. stage_table.h describes its `stages`.

const compactFormat = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});
const roughCount = count => (count < 1e4 ? formatCount(count) : compactFormat.format(count));
const stageName = number => (number ? `stage ${number}` : "last stage");
const finishedOf = ({tasks, finished}) => (finished < tasks ? `${formatCount(finished)} of ` : "") + formatCount(tasks);

// What a group of maps, or the reducers, read and do.
const workOf = group => [group.table !== undefined ? `scan ${group.table}`
  : group.stage ? `read stage ${group.stage}` : "reducers", group.work].filter(Boolean).join(": ");

function queryTiles(job) {
  const maps = job.stages.flatMap(stage => stage.maps), last = job.stages.find(stage => !stage.number);
  const scans = maps.filter(group => group.table !== undefined), shuffles = maps.filter(group => group.exchange);
  const total = (groups, field) => sum(groups, group => group[field]);
  return [
    ["Rows read", formatCount(total(scans, "rows_in")),
      `${formatSize(total(scans, "bytes_read"))} of ${formatAmount(new Set(scans.map(scan => scan.table)).size, "table")}`],
    ["Rows shuffled", formatCount(total(shuffles, "rows_out")), formatSize(total(shuffles, "bytes_out"))],
    ["Rows written", last ? formatCount(last.rows_out) : "–", last && formatSize(last.bytes_out)],
  ];
}

function stagesCard(job) {
  const longest = most(job.stages, stage => stage.time);
  const rows = job.stages.flatMap(stage => {
    const groups = [...stage.maps, stage.reduce].filter(Boolean);
    return [{...stage, key: `${stage.number}`, own: job.steps[stage.step]},
      ...(groups.length > 1 ? groups.map((group, i) => ({...group, key: `${stage.number} ${i}`})) : [])];
  });
  const name = ({own}) => own && [el("a", {href: "#timeline", click: event => chooseSteps(event, [own])}, stageName(own.number))];
  const work = row => (!row.own ? workOf(row)
    : [row.label, row.own.remade > 0 && el("span", {class: "bad"}, ` (${formatAmount(row.own.remade, "partition")} remade)`)]);
  return card("Stages",
    note("They have the numbers that EXPLAIN gives them. Under a stage with an exchange are its maps, by what they read, ",
      "and its reducers. Choose one to see its timeline and partitions."),
    table([
      ["Stage", name],
      ["Work", work],
      ["#Tasks", finishedOf],
      ["#Rows in", row => formatCount(row.rows_in)],
      ["#Rows out", row => formatCount(row.rows_out)],
      ["#Bytes out", row => formatSize(row.bytes_out)],
      ["Where they go", row => row.exchange ?? row.readers],
      ["#Took", row => formatDuration(row.time)],
      ["", row => row.own && stackedBar([[row.time, "map"]], longest)],
    ], rows, 60, row => ({"data-key": row.key, class: row.own ? "whole" : "part"})));
}

// ---- The graph ----

// A stage's maps or reducers, as stageNode made them, with their work and their rows.
function withRows(node, stage) {
  const groups = node.kind === MAP ? stage.maps : [stage.reduce];
  const [rowsIn, rowsOut] = ["rows_in", "rows_out"].map(field => sum(groups, group => group[field]));
  const work = [...new Set(groups.flatMap(group => (group.work ? group.work.split(", ") : [])))].join(", ");
  return {...node, title: stageName(stage.number),
    lines: [work || (node.steps[0].countsBatches ? stage.label : "select"),
      `${roughCount(rowsIn)} → ${roughCount(rowsOut)} row${rowsOut === 1 ? "" : "s"}`,
      [node.tasks, node.time].filter(Boolean).join(" · ")],
    details: [...groups.slice(0, 8).map(group => workOf(group) + (group.exchange ? `; ${group.exchange}` : "")), ...node.details]};
}

// The tables that a stage scans. Each stage has its own, so that no edge has far to go.
function tableNodes(stage) {
  const tables = groupBy(stage.maps.filter(group => group.table !== undefined), group => group.table);
  return (tables.length > MOST_ARGUMENTS ? [tables.flat()] : tables).map(scans => {
    const names = [...new Set(scans.map(scan => scan.table))];
    return {
      title: names.length > 1 ? formatAmount(names.length, "table") : names[0],
      lines: [formatAmount(sum(scans, scan => scan.rows_in), "row"), formatSize(sum(scans, scan => scan.bytes_read))],
      details: names.length > 1 ? names.slice(0, 8) : [scans.length > 1 && `scanned ${scans.length} times`],
    };
  });
}

const exchangesOf = stage =>
  [...new Set(stage.maps.map(({route}) => (["hash", "range"].includes(route) ? "shuffle" : route)))].join(", ");
