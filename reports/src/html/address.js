// The state of the page, which lives in its address: `#matrix&suite=ipc_mem&show=unexpected`.
// A word without a value names the place to scroll to. Controls only ever change the address, and the
// page follows it, so Back, reload and a link that is sent to a colleague all give the same page.

/** The values in the address, by name. */
let state;
let place;
const watchers = [];
readAddress();

function readAddress() {
  const fragment = location.hash.slice(1);
  const first = fragment.split("&")[0];
  place = first.includes("=") ? "" : first;
  state = new Map(new URLSearchParams(fragment.slice(place.length)));
}

function addressOf(to, values) {
  const given = [...values].filter(([, value]) => value !== "");
  const query = String(new URLSearchParams(given)).replaceAll("%3A", ":").replaceAll("%40", "@");
  return `#${[to, query].filter(Boolean).join("&")}`;
}

const stateOf = (name) => state.get(name) ?? "";

/** Calls `follow` whenever one of the values with these names has changed, and once at the start. */
const watch = (names, follow) => watchers.push({ names, follow });

/** An element that `draw` fills anew whenever one of these values has changed. */
function view(names, draw) {
  const element = h("div");
  watch(names, () => replace(element, draw()));
  return element;
}

function followState() {
  for (const watcher of watchers) {
    const values = JSON.stringify(watcher.names.map(stateOf));
    if (values === watcher.values) continue;
    watcher.values = values;
    watcher.follow();
  }
}

/** Changes some values, of which an empty one is removed. It is a step for Back, unless it `amends` the last. */
function go(values, { to = place, amends = false } = {}) {
  const address = addressOf(to, new Map([...state, ...Object.entries(values)]));
  history[amends || address === (location.hash || "#") ? "replaceState" : "pushState"]("visited", "", address);
  readAddress();
  followState();
}

/** Brings the place that the address names into view, and the keyboard with it. */
function reveal() {
  const section = document.getElementById(place);
  const element = section?.querySelector("[data-named]") ?? section;
  element?.scrollIntoView();
  if (element && !document.querySelector("dialog[open]")) focusOn(element.querySelector("h2, summary") ?? element);
}

/**
 * The attributes of a link that sets `values`, and goes `to` a section if it names one. A click keeps
 * the rest of the state; a copied link has only its own.
 */
function link(to, values = {}) {
  function click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(values, { to: to || place });
    if (to) reveal();
  }
  return { href: addressOf(to, Object.entries(values)), click };
}

/** A menu that shows and sets the value `name`. Choosing also sets the `others`. */
function select(label, name, options, others = {}) {
  const menu = h(
    "select",
    { "aria-label": label, autocomplete: "off", change: () => go({ ...others, [name]: menu.value }) },
    options.map(([value, text]) => h("option", { value }, text)),
  );
  watch([name], () => (menu.value = stateOf(name) || options[0][0]));
  return menu;
}

/** A text field that shows and sets the value `name`. Back undoes all that was typed in one go. */
function search(label, name, others) {
  let isTyping = false;
  const field = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    blur: () => (isTyping = false),
    input: () => {
      go({ ...others, [name]: field.value }, { amends: isTyping });
      isTyping = true;
    },
  });
  watch([name], () => {
    if (field.value !== stateOf(name)) [field.value, isTyping] = [stateOf(name), false];
  });
  return field;
}

/**
 * Draws `step` items into `list`, or the first `atLeast`, and returns a button for the next ones.
 * The address keeps how many are shown, as `more.NAME`.
 */
function paged(name, list, items, step, draw, atLeast = 0) {
  let shown = 0;
  const button = h("button.more", { click: more });
  function showUpTo(end) {
    const added = items.slice(shown, end).map(draw);
    fill(list, {}, added);
    shown += added.length;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    return added;
  }
  function more() {
    const [first] = showUpTo(shown + step);
    go({ [`more.${name}`]: shown }, { amends: true });
    focusOn(first.querySelector("summary, a, button") ?? first);
  }
  showUpTo(Math.max(step, atLeast, Number(stateOf(`more.${name}`)) || 0));
  return button;
}

/** A paged table. On a phone each row becomes a block, in which the cells carry their headings. */
function table(name, header, items, step, drawCells) {
  const body = h("tbody");
  const labelled = (cell, index) =>
    fill(cell?.tagName === "TD" ? cell : h("td", cell), { "data-label": index > 0 && header[index] }, []);
  const more = paged(name, body, items, step, (item) => h("tr", drawCells(item).map(labelled)));
  const head = h(
    "tr",
    header.map((title) => h("th", title)),
  );
  return h("div.panel", h("div.scroll", h("table.list", h("thead", head), body)), more);
}
