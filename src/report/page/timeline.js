// The timeline: a lane for each slot. It is a canvas, so that 100,000 attempts draw quickly.

// As in profile.h.
const [MAP, REDUCE] = [0, 1];
const [RUNNING, DONE, FAILED, KILLED, REPEATED] = [0, 1, 2, 3, 4];
const NEARNESS = ["", "its own rank", "its own host", "its own rack", "another rack"];

// An attempt of maps has a span of them.
const tasksOf = attempts => sum(attempts, attempt => attempt.splits);
const taskNumbers = ({task, splits}) => (splits > 1 ? `${task}-${task + splits - 1}` : task);
const taskName = attempt =>
  `${attempt.kind === REDUCE ? "reducer" : attempt.splits > 1 ? "maps" : "map"} ${taskNumbers(attempt)}`;
const stepName = step => (step.label ? `${stageName(step.number)}: ${step.label}`
  : step.number ? `step ${step.number}: ${step.name}` : "last job");
const recordNoun = step => (step.label ? "row" : "record");

function describeAttempt(job, attempt) {
  const outcome = ["still running", attempt.backup ? "finished first" : "finished", "failed",
    "stopped", "finished, but had to run again"][attempt.outcome];
  const cause = job.texts[attempt.cause];
  return [
    `${taskName(attempt)}, attempt ${attempt.number}${attempt.backup ? " (a backup)" : ""}`,
    job.steps.length > 1 && stepName(job.steps[attempt.step]) + (attempt.remakes ? ", to remake a partition" : ""),
    cause ? `${outcome}: ${cause}` : outcome,
    `${formatDuration(attempt.time)} on rank ${attempt.rank} (${job.ranks[attempt.rank].host})` +
      (attempt.cpu ? `, ${formatDuration(attempt.cpu)} of CPU` : ""),
    attempt.waited && `waited ${formatDuration(attempt.waited)} for its input`,
    attempt.records && !job.steps[attempt.step].countsBatches && `read ${formatAmount(attempt.records, recordNoun(job.steps[attempt.step]))}, ${formatSize(attempt.bytes)}`,
    attempt.scratch && `${formatSize(attempt.scratch)} in scratch`,
    attempt.nearness && `input from ${NEARNESS[attempt.nearness]}`,
    attempt.splits > 1 && attempt.input ? `from ${job.texts[attempt.input]} on` : job.texts[attempt.input],
  ];
}

const markLabel = mark => ({
  lost: `rank ${mark.rank} lost`,
  banned: `rank ${mark.rank} banned`,
  master: `rank ${mark.rank} becomes master`,
  restart: "all ranks start again",
  resume: `resumed after ${formatDuration(mark.silence)}`,
  inject: `--inject ${mark.text}`,
  remake: `remaking ${mark.text}`,
  restore: `reading back ${mark.text} from a save`,
})[mark.type];
// The others can be many, and are only listed.
const isDrawn = mark => !["inject", "remake", "restore"].includes(mark.type);

function colourOf(attempt) {
  if (attempt.outcome === FAILED) return "failed";
  if (attempt.outcome === KILLED) return "killed";
  if (attempt.outcome === REPEATED) return "repeated";
  return attempt.backup ? "backup" : attempt.kind === MAP ? "map" : "reduce";
}

class Timeline {
  static LEFT = 72;
  static AXIS = 22;
  static ROW = 17;
  static MAX_HEIGHT = 560;

  constructor() {
    this.zoom = this.rows = this.drag = null; // null shows all
    for (const name of ["shown", "resize"]) addEventListener(name, () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  setJob(job) {
    this.job = job;
    this.lanes = [];
    this.firstLanes = job.ranks.map(rank => {
      const first = this.lanes.length;
      for (let slot = 0; slot < Math.max(rank.slots, rank.used, 1); slot++) this.lanes.push([]);
      return first;
    });
    this.firstLanes.push(this.lanes.length);
    for (const attempt of job.attempts) this.lanes[this.laneOf(attempt)].push(attempt);

    // Steps that ran side by side get a row each. Those that find none are left to the table.
    const free = [0, 0, 0, 0];
    this.bands = job.steps.length < 2 ? [] : job.steps.flatMap(step => {
      const row = free.findIndex(at => at <= step.start);
      if (row >= 0) free[row] = step.end;
      return row < 0 ? [] : [{step, row}];
    });

    // Each backup, with the attempt that it raced.
    const key = (attempt, task) => `${attempt.step} ${attempt.kind} ${task}`;
    const backed = new Set(job.attempts.filter(attempt => attempt.backup).map(a => a.task));
    const originals = new Map();
    this.races = [];
    for (const attempt of job.attempts) {
      for (let task = attempt.task; task < attempt.task + attempt.splits; task++) {
        if (!backed.has(task)) continue;
        const original = originals.get(key(attempt, task));
        if (!attempt.backup) originals.set(key(attempt, task), attempt);
        else if (original) this.races.push([original, attempt]);
      }
    }
  }

  get canvas() { return document.querySelector("#timeline canvas"); }
  laneOf(attempt) { return this.firstLanes[attempt.rank] + attempt.slot; }
  get span() { return this.zoom ?? [0, Math.max(this.job.duration, 1000)]; }
  get laneSpan() { return this.rows ?? [0, Math.max(this.lanes.length, 1)]; }
  x(time) { return Timeline.LEFT + (time - this.from) * this.scale; }
  y(lane) { return this.top + (lane - this.firstLane) * this.laneHeight; }
  timeAt(x) { return this.from + (x - Timeline.LEFT) / this.scale; }
  laneAt(y) { return Math.floor(this.firstLane + (y - this.top) / this.laneHeight); }

  // ---- Drawing ----

  draw() {
    const width = this.canvas?.clientWidth, pen = this.canvas?.getContext("2d");
    if (!width) return;
    const style = getComputedStyle(this.canvas), font = `11.5px ${style.fontFamily}`, colours = {};
    this.colour = name => (colours[name] ??= style.getPropertyValue(`--${name}`));
    [this.from, this.to] = this.span;
    [this.firstLane, this.endLane] = this.laneSpan;
    this.right = width - 8;
    this.scale = (this.right - Timeline.LEFT) / (this.to - this.from);
    pen.font = font;
    const labels = this.placeMarks(pen);
    const rows = most(labels, label => label.row + 1) + most(this.bands, band => band.row + 1);
    this.top = 4 + rows * Timeline.ROW;
    this.laneHeight = Math.min(28, Timeline.MAX_HEIGHT / (this.endLane - this.firstLane));
    this.bottom = this.y(this.endLane);

    const height = Math.ceil(this.bottom + Timeline.AXIS);
    this.canvas.style.height = `${height}px`;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = font;
    pen.textBaseline = "middle";
    this.drawRanks(pen);
    this.drawAxis(pen);
    pen.beginPath();
    pen.rect(Timeline.LEFT, 0, this.right - Timeline.LEFT + 1, this.bottom);
    pen.clip();
    this.drawSteps(pen);
    this.drawAttempts(pen);
    this.drawLosses(pen);
    this.drawRaces(pen);
    this.drawMarks(pen, labels);
    if (this.drag?.to) this.drawSelection(pen);
  }

  box(pen, colour, x, y, width, height) {
    pen.fillStyle = this.colour(colour);
    pen.fillRect(x, y, width, height);
  }

  write(pen, colour, text, x, y, align = "left") {
    pen.fillStyle = this.colour(colour);
    pen.textAlign = align;
    pen.fillText(text, x, y);
  }

  drawRanks(pen) {
    let free = 0;
    this.job.ranks.forEach((_, rank) => {
      const top = Math.max(this.y(this.firstLanes[rank]), this.top);
      const bottom = Math.min(this.y(this.firstLanes[rank + 1]), this.bottom);
      if (bottom <= top) return;
      if (rank % 2 === 0 && bottom - top >= 4)
        this.box(pen, "band", 0, top, this.right, bottom - top);
      const middle = Math.max((top + bottom) / 2, this.top + 6);
      if (middle < free) return;
      this.write(pen, "faint", `rank ${rank}`, 6, middle);
      free = middle + (bottom - top >= 13 ? 0 : 26);
    });
  }

  drawAxis(pen) {
    const span = this.to - this.from;
    const [unit, name] = span > 3e10 ? [3.6e9, "h"] : span > 6e8 ? [6e7, "min"]
      : this.to > 1e6 ? [1e6, "s"] : [1e3, "ms"];
    for (const tick of ticks(this.from / unit, this.to / unit, (this.right - Timeline.LEFT) / 90)) {
      const x = Math.round(this.x(tick * unit));
      this.box(pen, "rule", x, this.top, 1, this.bottom - this.top + 4);
      this.write(pen, "faint", `${Number(tick.toFixed(6))} ${name}`, x, this.bottom + 14,
        x > this.right - 24 ? "right" : "center");
    }
  }

  drawSteps(pen) {
    for (const {step, row} of this.bands) {
      const y = this.top - (row + 1) * Timeline.ROW;
      const x = Math.max(this.x(step.start), Timeline.LEFT), width = this.x(step.end) - x;
      if (width <= 0 || x > this.right) continue;
      this.box(pen, "rule", x, y, width, Timeline.ROW - 2);
      const label = width > 12 && [stepName(step), ...(step.label ? [stageName(step.number)] : []), String(step.number || "last")]
        .find(text => pen.measureText(text).width + 4 < width);
      if (label) this.write(pen, "ink", label, x + 3, y + Timeline.ROW / 2 - 1);
    }
  }

  drawAttempts(pen) {
    const gap = this.laneHeight >= 12 ? 2 : this.laneHeight >= 4 ? 0.5 : 0;
    const height = Math.max(this.laneHeight - 2 * gap, 1), unusual = [];
    for (let lane = this.firstLane; lane < Math.min(this.endLane, this.lanes.length); lane++) {
      const y = gap ? this.y(lane) + gap : Math.floor(this.y(lane));
      let covered = 0;
      for (const attempt of this.lanes[lane]) {
        if (attempt.start > this.to) break;
        if (attempt.start + attempt.time < this.from) continue;
        const end = Math.round(this.x(attempt.start + attempt.time));
        if (attempt.backup || attempt.outcome === FAILED || attempt.outcome === KILLED)
          unusual.push([attempt, y]);
        else if (end > covered) this.drawAttempt(pen, attempt, y, gap ? height : Math.ceil(height), 1);
        covered = end;
      }
    }
    // These come last, and large enough to be seen among any number of others.
    unusual.sort(([a], [b]) => (a.outcome === FAILED) - (b.outcome === FAILED));
    for (const [attempt, y] of unusual) {
      const size = attempt.outcome === FAILED && height < 7 ? 7 : 3, top = y - Math.max(size - height, 0) / 2;
      if (size > 3) this.box(pen, "card", Math.round(this.x(attempt.start)) - 2, top - 2, size + 4, size + 4);
      this.drawAttempt(pen, attempt, top, Math.max(height, size), size);
    }
  }

  drawAttempt(pen, attempt, y, height, leastWidth) {
    const pixel = time => Math.round(clamp(this.x(time), 0, this.right + 9));
    const x = pixel(attempt.start), full = pixel(attempt.start + attempt.time) - x;
    const width = Math.max(full - (full > 4 && height >= 3), leastWidth), colour = colourOf(attempt);
    pen.globalAlpha = attempt.outcome === RUNNING ? 0.55 : 1;
    this.box(pen, colour, x, y, width, height);
    if (attempt.waited && attempt.outcome !== FAILED)
      this.box(pen, "exchange", x, y, Math.min(pixel(attempt.start + attempt.waited) - x, width), height);
    if (attempt.backup && colour !== "backup") this.box(pen, "backup", x, y + height - 3, width, 3);
    pen.globalAlpha = 1;
    if (height < 13 || width < 24) return;
    const left = Math.max(pixel(attempt.start + attempt.waited), Timeline.LEFT) + 4;
    const name = `${attempt.kind === MAP ? "m" : "r"}${taskNumbers(attempt)}`;
    const won = attempt.outcome === DONE && attempt.backup ? `${name} won` : name;
    const label = [won, name].find(text => left + pen.measureText(text).width + 2 < x + width);
    const isPale = attempt.outcome !== DONE && attempt.outcome !== FAILED;
    if (label) this.write(pen, isPale ? "ink" : "card", label, left, y + height / 2 + 1);
  }

  // A lost rank's lanes are struck out until the ranks start again.
  drawLosses(pen) {
    const marks = this.job.marks;
    for (const [i, mark] of marks.entries()) {
      if (mark.type !== "lost") continue;
      const back = marks.find((later, j) => j > i && ["restart", "resume"].includes(later.type));
      const left = Math.max(this.x(mark.time), 0), right = Math.min(this.x(back?.time ?? this.to), this.right);
      const top = Math.max(this.y(this.firstLanes[mark.rank]), this.top);
      const height = this.y(this.firstLanes[mark.rank + 1]) - top;
      if (right <= left || height <= 0) continue;
      pen.globalAlpha = height < 4 ? 0.7 : 0.13;
      this.box(pen, "failed", left, top, right - left, Math.max(height, 1));
      pen.globalAlpha = 1;
      if (height >= 13 && right - left > 40) this.write(pen, "failed", "lost", left + 6, top + height / 2);
    }
  }

  drawRaces(pen) {
    if (this.laneHeight < 6) return;
    for (const [original, backup] of this.races) {
      const x = Math.round(this.x(backup.start));
      const ends = [original, backup].map(attempt => Math.max(this.y(this.laneOf(attempt) + 0.5), this.top));
      this.box(pen, "backup", x, Math.min(...ends), 1.5, Math.abs(ends[0] - ends[1]));
      this.box(pen, "backup", x - 2, ends[0] - 2.5, 5.5, 5.5);
    }
  }

  // Labels get up to three rows. Those that find no room are left to the tooltip and the table.
  placeMarks(pen) {
    const free = [0, 0, 0];
    return this.job.marks
      .filter(mark => isDrawn(mark) && mark.time >= this.from && mark.time <= this.to)
      .map(mark => {
        const x = Math.round(this.x(mark.time)), width = pen.measureText(markLabel(mark)).width + 10;
        const left = x + width > this.right ? x - width : x, row = free.findIndex(at => at <= left);
        if (row >= 0) free[row] = left + width;
        return {mark, x, left, row};
      });
  }

  drawMarks(pen, labels) {
    const colour = mark => (["lost", "banned"].includes(mark.type) ? "failed" : "ink");
    for (const {mark, x, row} of labels) {
      const top = row < 0 ? this.top : row * Timeline.ROW + 2;
      this.box(pen, colour(mark), x, top, 1, this.bottom - top);
    }
    for (const {mark, left, row} of labels.filter(label => label.row >= 0)) {
      const text = markLabel(mark), y = row * Timeline.ROW + 2;
      this.box(pen, "card", left + 2, y, pen.measureText(text).width + 6, Timeline.ROW - 2);
      this.write(pen, colour(mark), text, left + 5, y + 7);
    }
  }

  drawSelection(pen) {
    const {from, to} = this.drag;
    const [top, bottom] = this.selectsLanes() ? [from.y, to.y] : [this.top, this.bottom];
    pen.globalAlpha = 0.2;
    this.box(pen, "ink", from.x, top, to.x - from.x, bottom - top);
  }

  // ---- Zooming and pointing ----

  show(from, to) {
    const whole = Math.max(this.job.duration, 1000), span = clamp(to - from, 100, whole);
    const start = clamp(from, 0, whole - span);
    this.zoom = span < whole ? [start, start + span] : null;
    this.draw();
  }

  reset() {
    this.zoom = this.rows = null;
    this.draw();
  }

  magnify(factor, about = (this.from + this.to) / 2) {
    this.show(about - (about - this.from) / factor, about + (this.to - about) / factor);
  }

  pan(fraction) {
    const shift = fraction * (this.to - this.from);
    this.show(this.from + shift, this.to + shift);
  }

  reveal(start, time, lane) {
    const first = clamp(lane - 20, 0, this.lanes.length - 40);
    this.rows = lane !== undefined && this.lanes.length > 100 ? [first, first + 40] : null;
    this.show(start - time / 4, start + time * 1.25);
    this.canvas.scrollIntoView({block: "center"});
  }

  selectsLanes() {
    return this.laneHeight < 14 && Math.abs(this.drag.to.y - this.drag.from.y) > 12;
  }

  press(event) {
    if (event.button) return;
    this.drag = {from: {x: event.offsetX, y: event.offsetY}};
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    tooltip(event, !this.drag && this.describe(event.offsetX, event.offsetY));
    if (!this.drag) return;
    this.drag.to = {x: event.offsetX, y: event.offsetY};
    this.draw();
  }

  release() {
    const {from, to} = this.drag ?? {}, ordered = pair => pair.sort((a, b) => a - b);
    if (to && this.selectsLanes()) {
      const [first, last] = ordered([from.y, to.y].map(y =>
        clamp(this.laneAt(y), this.firstLane, this.endLane - 1)));
      this.rows = [first, last + 1];
    }
    this.drag = null;
    if (to && Math.abs(to.x - from.x) > 4) this.show(...ordered([from.x, to.x].map(x => this.timeAt(x))));
    else this.draw();
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.magnify(event.deltaY < 0 ? 1.3 : 1 / 1.3, this.timeAt(event.offsetX));
  }

  key(event) {
    const action = {
      "+": () => this.magnify(2), "-": () => this.magnify(0.5), 0: () => this.reset(),
      ArrowLeft: () => this.pan(-0.25), ArrowRight: () => this.pan(0.25),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  describe(x, y) {
    const time = this.timeAt(x), slack = 3 / this.scale;
    if (x < Timeline.LEFT || y >= this.bottom) return null;
    const near = (y < this.top ? [] : this.lanes[this.laneAt(y)] ?? [])
      .filter(attempt => attempt.start - slack <= time && time <= attempt.start + attempt.time + slack);
    const attempt = near.find(one => one.outcome === FAILED) ??
      near.find(one => one.start <= time && time <= one.start + one.time) ?? near[0];
    if (attempt) return describeAttempt(this.job, attempt);
    const mark = this.job.marks.find(one => isDrawn(one) && Math.abs(one.time - time) <= slack);
    return mark && [markLabel(mark), `at ${formatDuration(mark.time)}`, mark.text];
  }

  card() {
    const colours = new Set(this.job.attempts.map(colourOf));
    if (this.job.attempts.some(attempt => attempt.waited)) colours.add("exchange");
    if (this.races.length) colours.add("backup");
    const button = (text, title, click) => el("button", {title, "aria-label": title, click}, text);
    const canvas = el("canvas", {
      tabindex: 0, role: "img", "aria-label": "Timeline of the attempts in each slot",
      pointerdown: event => this.press(event),
      pointermove: event => this.move(event),
      pointerup: () => this.release(),
      pointercancel: () => { this.drag = null; },
      pointerleave: () => tooltip(),
      dblclick: () => this.reset(),
      keydown: event => this.key(event),
      wheel: event => this.wheel(event),
    });
    return card("Timeline", canvas, el("div", {class: "row"},
      legend([["map", "map"], ["exchange: waiting for input", "exchange"], ["reducer", "reduce"],
        ["backup", "backup"], ["failed", "failed"], ["outrun or stopped", "killed"],
        ["had to run again", "repeated"]].filter(([, colour]) => colours.has(colour))),
      el("span", {class: "end"}, el("span", {class: "legend"}, "Drag to zoom "),
        button("←", "Earlier", () => this.pan(-0.5)), " ", button("→", "Later", () => this.pan(0.5)), " ",
        button("−", "Zoom out", () => this.magnify(0.5)), " ", button("+", "Zoom in", () => this.magnify(2)),
        " ", button("All", "Show all", () => this.reset()))));
  }
}
