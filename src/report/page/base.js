// What all pages share. Data enters the document only through el() and svg(), as text.
"use strict";

// Each takes a page's data and returns new nodes, on a live page for each update. Those that the document has already
// are thrown away (see live.js), so a view keeps no node: it looks one up once the event "shown" has come.
// An `id` or a `data-key` says which node is which, where siblings come and go.
const views = {};
let showAgain = () => {};
let isOutOfReach = false; // Faro is, so what the page shows may be old

const callHandler = event => event.currentTarget.declared[event.type]?.(event);

// Gives a node these attributes and handlers, in place of those that it was last given.
function declare(node, attributes) {
  const before = node.declared ?? {};
  for (const name in before) if (!(name in attributes)) node.removeAttribute(name);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, callHandler);
    else if (value !== before[name]) node.setAttribute(name, value);
  }
  node.declared = attributes;
  return node;
}

function fill(node, attributes, children) {
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return declare(node, {...node.declared, ...attributes});
}

const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// ---- Numbers ----

const sum = (items, measure = item => item) => items.reduce((all, item) => all + measure(item), 0);
const most = (items, measure = item => item) =>
  items.reduce((top, item) => Math.max(top, measure(item)), 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rounded = value => String(Number(value.toPrecision(value < 1000 ? 3 : 4)));
const countFormat = new Intl.NumberFormat("en-US");
const formatCount = count => countFormat.format(count);
const formatAmount = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatPercent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

function formatSize(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes || 1) / 10), 0, 5);
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

function formatDuration(micros) {
  const seconds = Math.round(micros / 1e6), minutes = Math.floor(seconds / 60);
  if (micros < 1e6) return `${rounded(micros / 1e3)} ms`;
  if (seconds < 120) return `${rounded(micros / 1e6)} s`;
  if (minutes < 120) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// Round numbers for an axis: at most about `count` of them.
function ticks(from, to, count) {
  const rough = (to - from) / count || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({length: Math.floor(to / step) - first + 1}, (_, i) => (first + i) * step);
}

// ---- Parts of a page ----

const note = (...text) => el("p", {class: "faint"}, text);
const isOpen = job => ["running", "queued"].includes(job.status);
const statusBadge = job => (isOpen(job) && isOutOfReach ? el("span", {class: "status"}, `last seen ${job.status}`)
  : el("span", {class: `status ${job.status}`}, job.status));

// What a program printed. The box opens at its end, where a traceback is, and then stays where the reader leaves it.
const printedBox = text => el("pre", {class: "printed"}, text);
addEventListener("shown", () => {
  for (const box of document.querySelectorAll(".printed")) {
    if (!box.isPlaced) box.scrollTop = box.scrollHeight;
    box.isPlaced = true;
  }
});

function card(title, ...content) {
  const id = title.toLowerCase().replace(/\W+/g, "-");
  return el("section", {class: "card", id}, el("h2", {}, title), content);
}

// Each is [label, value, detail].
const tiles = items =>
  el("div", {class: "tiles"}, items.map(([label, value, detail]) =>
    el("div", {class: "card", "data-key": label}, note(label), el("b", {}, value), note(detail))));

// Each is [label, colour], where a colour is the name of a CSS variable.
const legend = items =>
  el("div", {class: "row legend"}, items.map(([label, colour]) =>
    el("span", {"data-key": colour}, el("i", {style: `background: var(--${colour})`}), label)));

// A bar in parts, each [amount, colour].
const stackedBar = (parts, whole = sum(parts, part => part[0])) =>
  el("div", {class: "stacked-bar"}, parts.map(([amount, colour]) =>
    el("i", {style: `width: ${(100 * amount) / (whole || 1)}%; background: var(--${colour})`})));

const lengthsShown = new Map();

// Shows the first items, and more on request. `name` keeps that choice through a page's updates.
function firstOf(name, items, length, show) {
  const shown = lengthsShown.get(name) ?? length, rest = items.length - shown;
  const extend = () => { lengthsShown.set(name, shown * 5); showAgain(); };
  return el("div", {class: "stack", "data-key": name}, show(items.slice(0, shown)), rest > 0 &&
    el("p", {}, el("button", {click: extend}, `Show more (${formatCount(rest)} left)`)));
}

// Each column is [heading, item => cell]. A heading that starts with # marks a column of numbers.
// A row is known by its first cell, unless its attributes say otherwise.
function table(columns, items, length = 16, attributesOf = () => ({})) {
  const style = heading => (heading.startsWith("#") ? {class: "number"} : {});
  const row = item => {
    const cells = columns.map(([heading, cell]) => el("td", style(heading), cell(item)));
    return el("tr", {"data-key": cells[0].textContent, ...attributesOf(item)}, cells);
  };
  return firstOf(columns.map(column => column[0]).join(), items, length, shown =>
    el("div", {class: "scroll"}, el("table", {},
      el("thead", {}, el("tr", {}, columns.map(([heading]) =>
        el("th", style(heading), heading.replace(/^#/, ""))))),
      el("tbody", {}, shown.map(row)))));
}

const tooltipBox = el("div", {id: "tooltip", hidden: ""});

// Shows lines beside the pointer, or with none hides them.
function tooltip(event, lines) {
  tooltipBox.hidden = !lines;
  if (!lines) return;
  tooltipBox.replaceChildren(...lines.filter(Boolean).map(line => el("p", {}, line.slice(0, 400))));
  const place = (at, size, room) => `${Math.max(0, at + size + 24 > room ? at - size - 12 : at + 12)}px`;
  tooltipBox.style.left = "0";
  tooltipBox.style.left = place(event.clientX, tooltipBox.offsetWidth, innerWidth);
  tooltipBox.style.top = place(event.clientY, tooltipBox.offsetHeight, innerHeight);
}

// Attributes that give a node a tooltip.
const explained = lines => ({
  pointermove: event => tooltip(event, lines()),
  pointerleave: () => tooltip(),
});
