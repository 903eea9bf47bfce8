// The report on a job. job_page.c writes its data.

// Places in a job's `spent`.
const [STARTING, IDLE, QUEUED] = [0, 3, 4];
// As in secrets.h.
const PRINTED_LABEL = "\nit printed:\n";

const timeline = new Timeline();
let chosenStep = null;

function prepare(data) {
  const job = {...data};
  // A running job's bars reach to the present, not just to the last event.
  const silence = isOpen(job) ? job.silence : 0;
  job.duration += silence;
  job.attempts = data.attempts.map(([step, kind, task, number, rank, slot, outcome, nearness, backup, remakes,
    start, time, cpu, waited, bytes, records, keys, scratch, written, input, cause, printed, splits]) => ({
    step, kind, task, number, rank, slot, outcome, nearness, backup, remakes, start, cpu, waited, bytes,
    records, keys, scratch, written, input, cause, printed, splits,
    time: outcome === RUNNING ? time + silence : time}));
  const running = job.attempts.filter(attempt => attempt.outcome === RUNNING);
  job.spent = [...data.spent];
  if (!running.length) job.spent[job.awaitsSlot ? QUEUED : job.attempts.length ? IDLE : STARTING] += silence;
  for (const attempt of running) job.spent[1 + attempt.kind] += silence / running.length;
  job.steps = data.steps.map((step, index) => ({...step, index, attempts: [[], []], finished: [[], []]}));
  job.isQuery = job.stages.length > 0;
  for (const stage of job.stages)
    Object.assign(job.steps[stage.step], {stage, countsBatches: stage.maps.some(group => "rows" in group)});
  job.ranks = data.ranks.map((rank, number) =>
    ({...rank, number, attempts: 0, finished: 0, busy: 0, measured: 0, cpu: 0, scratch: 0}));
  for (const attempt of job.attempts) {
    const rank = job.ranks[attempt.rank], step = job.steps[attempt.step];
    rank.attempts++;
    rank.busy += attempt.time;
    rank.cpu += attempt.cpu;
    rank.measured += attempt.cpu ? attempt.time - attempt.waited : 0;
    rank.scratch += attempt.scratch;
    step.attempts[attempt.kind].push(attempt);
    if (!attempt.remakes) step.end = Math.max(step.end, attempt.start + attempt.time);
    rank.finished += attempt.outcome === DONE || attempt.outcome === REPEATED;
    if (attempt.outcome === DONE) step.finished[attempt.kind].push(attempt);
  }
  job.finished = [MAP, REDUCE].map(kind => job.steps.flatMap(step => step.finished[kind]));
  return job;
}

const bytesOf = attempts => sum(attempts, attempt => attempt.bytes);
const attemptLink = attempt => el("a", {href: "#timeline", click: event => {
  event.preventDefault();
  timeline.reveal(attempt.start, attempt.time, timeline.laneOf(attempt));
}}, taskName(attempt));
// A rank that a server had lost before the job began is no part of it.
const tookPart = (job, rank) =>
  rank.slots > 0 || job.marks.some(mark => mark.type === "lost" && mark.rank === rank.number);
function inStep(job, attempt) {
  const step = job.steps[attempt.step];
  return job.steps.length > 1 && ` (${job.isQuery ? stageName(step.number) : stepName(step)})`;
}

function heading(job) {
  const started = !job.started ? ""
    : ` · ${job.isServed ? "submitted" : "started"} ${new Date(job.started / 1000).toLocaleString()}`;
  return el("header", {}, el("div", {class: "row"}, el("h1", {}, job.name), statusBadge(job)),
    note(job.output, started, job.shuffle && ` · ${job.shuffle} exchange`),
    (job.transports || []).map((words, index) => note(`${index ? "Then" : "Network"}: ${words}`)),
    job.notice && el("p", {id: "notice"}, job.notice));
}

function troubleCard(job) {
  const text = job.status === "interrupted"
    ? `The log ends without a result, and nothing has been added for ${formatDuration(job.silence)}. ` +
      "If the job is gone, the same command with --resume carries on."
    : job.cause;
  const [cause, ...printed] = text.split(PRINTED_LABEL);
  return text && fill(card(job.status === "failed" ? "Why it failed" : "Why it stopped", el("pre", {}, cause),
    printed.length > 0 && [note("It printed:"), printedBox(printed.join(PRINTED_LABEL))]), {class: "card alarm"}, []);
}

function overview(job) {
  const ranks = job.ranks.slice(0, job.worldSize), count = test => job.attempts.filter(test).length;
  const steps = job.steps.filter(step => !step.repeated);
  const tasks = (label, kind, verb) => {
    const all = sum(steps, step => step.tasks[kind]), done = tasksOf(job.finished[kind]);
    return [label, done < all ? `${formatCount(done)} of ${formatCount(all)}` : formatCount(all),
      `${verb} ${formatSize(bytesOf(job.finished[kind]))}`];
  };
  const lost = job.marks.filter(mark => mark.type === "lost").length;
  return tiles([
    ["Time", formatDuration(job.duration), [
      job.isQuery ? formatAmount(steps.length, "stage") : steps.length > 1 && `${formatCount(steps.length)} jobs in a chain`,
      job.spent[QUEUED] >= 1e5 && `${formatDuration(job.spent[QUEUED])} in the queue`].filter(Boolean).join(", ")],
    ["Ranks", formatCount(ranks.filter(rank => tookPart(job, rank)).length), formatAmount(sum(ranks, rank => rank.slots), "slot") +
      (lost ? `, ${formatAmount(lost, "rank")} lost` : "")],
    ...(job.isSweep ? caseTiles(job) : [
      ...(job.isQuery ? queryTiles(job) : [tasks("Maps", MAP, "read"), tasks("Reducers", REDUCE, "read")]),
      ["Attempts", formatCount(job.attempts.length), `${formatCount(count(a => a.outcome === FAILED))} failed, ` +
        formatAmount(count(attempt => attempt.backup), "backup")]]),
  ]);
}

// Only the end of a sweep counts how its cases went. Each of its runs is a step.
function caseTiles(job) {
  const counted = name => job.counters.find(row => row[0] === "Cases" && row[1] === name)?.[2];
  const run = job.steps.at(-1);
  return counted("Succeeded") || counted("Failed")
    ? [["Cases that succeeded", counted("Succeeded") ?? "0", ""],
      ["Cases that failed", counted("Failed") ?? "0", "cases.csv has a row for each"]]
    : [["Cases", run ? `${formatCount(tasksOf(run.finished[MAP]))} of ${formatCount(run.tasks[MAP])}` : "0", "have ended in this run"]];
}

function findingsCard(job) {
  const parts = [[QUEUED, "in the queue", "repeated"], [STARTING, "start-up", "killed"], [1 + MAP, job.isSweep ? "cases" : "maps", "map"],
    [1 + REDUCE, "reducers", "reduce"], [IDLE, "no task running", "rule"]]
    .map(([i, label, colour]) => ({label, colour, time: job.spent[i]})).filter(part => part.time > job.duration / 500);
  const withCode = text => text.split("`").map((piece, i) => (i % 2 ? el("code", {}, piece) : piece));
  return card("Where the time went",
    stackedBar(parts.map(part => [part.time, part.colour])),
    legend(parts.map(part => [`${part.label} ${formatDuration(part.time)}`, part.colour])),
    el("dl", {class: "findings"}, job.findings.map(finding => [el("dt", {"data-key": finding.topic}, finding.topic),
      el("dd", {"data-key": finding.topic}, el("p", {}, finding.text, " ", el("span", {class: "faint"}, withCode(finding.remedy))))])));
}

// Shows the partitions of the first of these steps, and the timeline of them all.
function chooseSteps(event, steps) {
  event.preventDefault();
  chosenStep = steps[0].index;
  showAgain();
  timeline.reveal(steps[0].start, most(steps, step => step.end) - steps[0].start);
}

function stepsCard(job) {
  const longest = most(job.steps, step => step.end - step.start);
  return job.steps.length > 1 && !job.isQuery && card("Steps", note("Choose one to see its timeline and partitions."), table([
    ["Job", step => [el("a", {href: "#timeline", click: event => chooseSteps(event, [step])}, stepName(step)),
      step.repeated && " (had to run again)", step.remade > 0 && ` (${formatAmount(step.remade, "partition")} remade)`]],
    ["#Maps", step => formatCount(step.tasks[MAP])],
    ["#Reducers", step => formatCount(step.tasks[REDUCE])],
    ["#Exchanged", step => (step.repeated ? "–" : formatSize(bytesOf(step.finished[REDUCE])))],
    ["#Began at", step => formatDuration(step.start)],
    ["#Took", step => formatDuration(step.end - step.start)],
    ["", step => stackedBar([[step.end - step.start, "map"]], longest)],
  ], job.steps, 8));
}

function failuresCard(job) {
  const failed = job.attempts.filter(attempt => attempt.outcome === FAILED);
  const show = attempt => el("div", {class: "stack", "data-key": `${attempt.step} ${taskName(attempt)} ${attempt.number}`},
    el("p", {}, attemptLink(attempt), inStep(job, attempt),
      `, attempt ${attempt.number}, on rank ${attempt.rank} (${job.ranks[attempt.rank].host}): `,
      el("span", {class: "bad"}, job.texts[attempt.cause]),
      attempt.input > 0 && el("span", {class: "faint"}, el("br"), job.texts[attempt.input])),
    attempt.printed > 0 && printedBox(job.texts[attempt.printed]));
  return failed.length > 0 && card("Failed attempts", firstOf("failures", failed, 5, shown => shown.map(show)));
}

const skippedCard = job => job.skipped.length > 0 && card("Skipped input",
  table([["#Map", skip => skip.map], ["Input", skip => skip.input], ["It failed", skip => skip.cause]], job.skipped));

const eventsCard = job => job.marks.length > 0 && card("Events", table([
  ["#At", mark => formatDuration(mark.time)],
  ["What happened", mark => [markLabel(mark), mark.type === "lost" && mark.text && `: ${mark.text}`]],
], job.marks, 8));

function localityCard(job) {
  const colours = ["", "reduce", "map", "exchange", "failed"];
  const counts = NEARNESS.map((_, i) => (i ? tasksOf(job.finished[MAP].filter(map => map.nearness === i)) : 0));
  return card("Locality", sum(counts)
    ? [note("Where each map's input lay."), stackedBar(counts.map((count, i) => [count, colours[i]])),
      legend(counts.map((count, i) => count && [`${NEARNESS[i]}: ${formatCount(count)}`, colours[i]]).filter(Boolean))]
    : note("No finished map read from the store, so all ranks were equally near the input."));
}

function spillsCard(job) {
  const spilled = job.finished.map(attempts => attempts.filter(attempt => attempt.scratch));
  const line = (kind, noun, what) => [
    el("p", {}, `${formatCount(tasksOf(spilled[kind]))} of ${formatAmount(tasksOf(job.finished[kind]), noun)} had `,
      `${formatSize(sum(spilled[kind], attempt => attempt.scratch))} of ${what} in scratch.`),
    stackedBar([[tasksOf(spilled[kind]), "exchange"]], tasksOf(job.finished[kind]))];
  return card("Spills", spilled.some(attempts => attempts.length)
    ? [line(MAP, "map", "output"), line(REDUCE, "reducer", "input")]
    : note("No map output or reducer input went to scratch."),
    job.isQuery && note("What DuckDB spills within a task is not counted."));
}

function ranksCard(job) {
  const fates = new Map(job.marks.filter(mark => ["lost", "banned"].includes(mark.type)).map(m => [m.rank, m.type]));
  const time = rank => Math.max(rank.slots, rank.used) * (job.duration - job.spent[STARTING] - job.spent[QUEUED]);
  const meanTime = rank => rank.busy / (rank.attempts || 1), isLong = job.ranks.length > 16;
  const ranks = !isLong ? job.ranks : [...job.ranks].sort((a, b) =>
    fates.has(b.number) - fates.has(a.number) || meanTime(b) - meanTime(a));
  return card("Ranks", isLong && note("Lost and slow ranks come first."), table([
    ["#Rank", rank => rank.number],
    ["Host", rank => [rank.host, " ", el("span", {class: "bad"}, fates.get(rank.number))]],
    ["#Slots", rank => rank.slots],
    ["#Memory", rank => formatSize(rank.memory)],
    ["#Tasks", rank => formatCount(rank.finished)],
    ["#Mean attempt", rank => formatDuration(meanTime(rank))],
    ["#Scratch", rank => formatSize(rank.scratch)],
    ["#Tasks on CPU", rank => formatPercent(rank.cpu, rank.measured)],
    ["#Slots busy", rank => formatPercent(rank.busy, time(rank))],
    ["", rank => stackedBar([[rank.busy, "map"]], time(rank))],
  ], ranks.filter(rank => tookPart(job, rank))));
}

function longestCard(job) {
  const longest = job.attempts.filter(attempt => attempt.outcome !== KILLED).sort((a, b) => b.time - a.time);
  return card("Longest attempts", table([
    ["Task", attempt => [attemptLink(attempt), inStep(job, attempt)]],
    ["#Rank", attempt => attempt.rank],
    ["#Input", attempt => (attempt.bytes ? formatSize(attempt.bytes) : "–")],
    ["#CPU", attempt => (attempt.cpu ? formatDuration(attempt.cpu) : "–")],
    ["#Time", attempt => formatDuration(attempt.time)],
  ], longest.slice(0, 250), 10));
}

function countersCard(job) {
  const groups = new Map();
  for (const row of job.counters) groups.set(row[0], [...(groups.get(row[0]) ?? []), row]);
  return card("Counters",
    job.steps.length > 1 && note(`Those of records and bytes are the last ${job.isQuery ? "stage" : "job"}'s.`),
    [...groups].map(([group, rows]) => table([[` ${group}`, row => row[1]], ["#", row => row[2]]], rows)));
}

views.job = data => {
  const job = prepare(data), pair = (...cards) => el("div", {class: "pair"}, cards);
  document.title = `${job.name} - Faro`;
  if (!job.steps.length) return [heading(job), troubleCard(job)];
  timeline.setJob(job);
  const largest = job.steps.map(step => [bytesOf(step.finished[REDUCE]), step])
    .reduce((best, next) => (next[0] > best[0] ? next : best))[1];
  return [
    heading(job), troubleCard(job), overview(job), findingsCard(job), job.isQuery && stagesCard(job),
    graphCard(job), timeline.card(),
    failuresCard(job), skippedCard(job),
    pair(trafficCard(job), partitionsCard(job, job.steps[chosenStep ?? skewedPartition(job)?.step] ?? largest)),
    stepsCard(job), pair(localityCard(job), spillsCard(job)), ranksCard(job),
    pair(el("div", {class: "stack", style: "gap: 16px"}, eventsCard(job), longestCard(job)), countersCard(job)),
  ];
};
