// What all pages share. Data enters the document only through el() and svg(), as text.
"use strict";

// Each takes a page's data and returns its nodes. On a live page it is called for each update.
const views = {};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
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
const statusBadge = status => el("span", {class: `status ${status}`}, status);

function card(title, ...content) {
  const id = title.toLowerCase().replace(/\W+/g, "-");
  return el("section", {class: "card", id}, el("h2", {}, title), content);
}

// Each is [label, value, detail].
const tiles = items =>
  el("div", {class: "tiles"}, items.map(([label, value, detail]) =>
    el("div", {class: "card"}, note(label), el("b", {}, value), note(detail))));

// Each is [label, colour], where a colour is the name of a CSS variable.
const legend = items =>
  el("div", {class: "row legend"}, items.map(([label, colour]) =>
    el("span", {}, el("i", {style: `background: var(--${colour})`}), label)));

// A bar in parts, each [amount, colour].
const stackedBar = (parts, whole = sum(parts, part => part[0])) =>
  el("div", {class: "stacked-bar"}, parts.map(([amount, colour]) =>
    el("i", {style: `width: ${(100 * amount) / (whole || 1)}%; background: var(--${colour})`})));

const lengthsShown = new Map();

// Shows the first items, and more on request. `name` keeps that choice through a page's updates.
function firstOf(name, items, length, show) {
  const node = el("div", {class: "stack"});
  const update = () => {
    const shown = lengthsShown.get(name) ?? length, rest = items.length - shown;
    const extend = () => { lengthsShown.set(name, shown * 5); update(); };
    node.replaceChildren();
    fill(node, {}, [show(items.slice(0, shown)), rest > 0 &&
      el("p", {}, el("button", {click: extend}, `Show more (${formatCount(rest)} left)`))]);
  };
  update();
  return node;
}

// Each column is [heading, item => cell]. A heading that starts with # marks a column of numbers.
function table(columns, items, length = 16) {
  const style = heading => (heading.startsWith("#") ? {class: "number"} : {});
  return firstOf(columns.map(column => column[0]).join(), items, length, shown =>
    el("div", {class: "scroll"}, el("table", {},
      el("thead", {}, el("tr", {}, columns.map(([heading]) =>
        el("th", style(heading), heading.replace(/^#/, ""))))),
      el("tbody", {}, shown.map(item => el("tr", {}, columns.map(([heading, cell]) =>
        el("td", style(heading), cell(item)))))))));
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

// ---- Starting, and staying up to date ----

let showAgain = () => {};

async function follow(data, show, state) {
  for (let pause = 0, due = 0; data.status !== "succeeded"; pause = 500) {
    await new Promise(resolve => setTimeout(resolve, pause));
    const began = performance.now();
    const headers = {Accept: "application/json", ...(began < due && {Prefer: "return=minimal"})};
    try {
      const reply = await fetch(location.href, {headers});
      if (reply.status === 204) continue;
      const next = await reply.json(), isPassing = reply.status === 503 && !data.error;
      // An update would undo a selection, a click or a drag.
      const isInUse = String(getSelection()) || document.querySelector(":active");
      if (!isPassing && (!isInUse || next.status !== data.status)) show((data = next));
      state.textContent = isPassing ? next.error : "live";
    } catch {
      state.textContent = "Faro has ended or is out of reach; this is the last that was seen";
    }
    // A large job is updated less often, so that watching it costs little.
    due = began + Math.min(8 * (performance.now() - began), 30000);
  }
  state.textContent = "ended";
}

function start(view) {
  const read = id => JSON.parse(document.getElementById(id).textContent);
  const main = el("main"), links = read("links"), state = el("span", {class: "faint"}, "live");
  const show = data => {
    const focused = document.activeElement;
    const nodes = data.error ? [card("Error", el("pre", {}, data.error))] : view(data);
    main.replaceChildren(...nodes.filter(Boolean));
    focused?.focus({preventScroll: true});
    showAgain = () => show(data);
    dispatchEvent(new Event("shown"));
  };
  fill(document.body, {}, [links && el("nav", {}, el("b", {}, "Faro"),
    links.map(([label, href]) => el("a", {href}, label)), state), main, tooltipBox]);
  const data = read("data");
  show(data);
  if (links) follow(data, show, state);
}
