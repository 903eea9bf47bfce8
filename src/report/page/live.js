// Starting a page, and keeping a live one up to date.
//
// A view builds its nodes anew for each update, and patch() then changes the document to match. A node that is in
// both stays the same node, so it keeps the focus, the selection and how far it is scrolled.

// ---- Patching ----

// What tells each node from its siblings: its kind, and how many of that kind come before it.
function keysOf(nodes) {
  const counts = new Map();
  return nodes.map(node => {
    const {id, "data-key": key, class: style} = node.declared ?? {};
    const kind = `${node.nodeName} ${id ?? key ?? style}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return `${kind} ${counts.get(kind)}`;
  });
}

// Only the words that differ are replaced, so a selection of the others stays.
function patchText(node, text) {
  if (node.data === text) return;
  const [before, after] = [node.data, text].map(whole => whole.split(/(\s+)/));
  let at = 0;
  while (before.length && before.at(-1) === after.at(-1)) before.pop(), after.pop();
  while (before.length && after.length) {
    const [word, wanted] = [before.shift(), after.shift()];
    if (word !== wanted) node.replaceData(at, word.length, wanted);
    at += wanted.length;
  }
  node.replaceData(at, before.join("").length, after.join(""));
}

const isInUse = node => [document.activeElement, getSelection().anchorNode].some(used => node.contains(used));

function patch(parent, wanted) {
  const present = [...parent.childNodes];
  const unclaimed = new Map(keysOf(present).map((key, i) => [key, present[i]]));
  const children = keysOf(wanted).map((key, i) => {
    const node = unclaimed.get(key);
    unclaimed.delete(key);
    if (node instanceof Text) patchText(node, wanted[i].data);
    else if (node) patch(declare(node, wanted[i].declared), [...wanted[i].childNodes]);
    return node ?? wanted[i];
  });
  for (const node of unclaimed.values()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    // Moving a node takes its focus and its selection away, so the others move around it.
    if (child !== next && child.parentNode === parent && isInUse(child)) {
      while (child.previousSibling !== next) child.previousSibling.remove();
      next.remove();
      next = child;
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// ---- Following ----

const SHORTEST_PAUSE = 500, LONGEST_PAUSE = 30000;
const OUT_OF_REACH = "Faro has ended or is out of reach; this is the last that was seen";

const askForData = (headers, signal) =>
  fetch(location.href, {cache: "no-store", headers: {Accept: "application/json", ...headers}, signal});

// `state` is the node that says whether the page is live.
async function follow(data, show, state) {
  const following = new AbortController();
  const take = (reply, next) => {
    if (data.isFinal) return;
    const isPassing = reply?.status === 503 && !data.error;
    isOutOfReach = !reply || isPassing;
    show((data = isOutOfReach ? data : next));
    state.textContent = !reply ? OUT_OF_REACH : isPassing ? next.error : data.isFinal ? "ended" : "live";
    if (data.isFinal) following.abort();
  };

  // A browser slows the timers of a tab in the background, or stops them, and Faro does not wait for long once it has
  // ended. So one request stays open, and is answered then. Where too many are, the oldest gets "no content".
  // That page must then ask often enough to come within the time that Faro still waits.
  let awaitsEnding = false, longestPause = LONGEST_PAUSE, endPause = () => {};
  const awaitEnding = async () => {
    if (awaitsEnding || data.isFinal) return;
    awaitsEnding = true;
    try {
      const reply = await askForData({Prefer: "wait"}, following.signal);
      if (reply.status !== 204) {
        take(reply, await reply.json());
      } else {
        longestPause = SHORTEST_PAUSE;
        endPause();
        await new Promise(resolve => addEventListener("visibilitychange", resolve, {once: true}));
        longestPause = LONGEST_PAUSE;
      }
    } catch {
      // The next update tells whether Faro is gone.
    }
    awaitsEnding = false;
  };

  state.textContent = data.isFinal ? "ended" : "live";
  for (let pause = 0; !data.isFinal; ) {
    if (!isOutOfReach) awaitEnding();
    await new Promise(resolve => setTimeout((endPause = resolve), pause));
    const began = performance.now();
    try {
      const reply = await askForData({}, following.signal);
      take(reply, await reply.json());
    } catch {
      take(null);
    }
    // A large job is updated less often, so that watching it costs little.
    pause = clamp(7 * (performance.now() - began), SHORTEST_PAUSE, longestPause);
  }
}

function start(view) {
  const read = id => JSON.parse(document.getElementById(id).textContent);
  const main = el("main"), links = read("links"), state = el("span", {class: "faint"});
  const show = data => {
    patch(main, (data.error ? [card("Error", el("pre", {}, data.error))] : view(data)).filter(Boolean));
    showAgain = () => show(data);
    dispatchEvent(new Event("shown"));
  };
  document.body.append(...(links ? [el("nav", {}, el("b", {}, "Faro"),
    links.map(([label, href]) => el("a", {href}, label)), state)] : []), main, tooltipBox);
  const data = read("data");
  show(data);
  if (links) follow(data, show, state);
}
