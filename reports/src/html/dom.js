// Building elements. Text only ever becomes text nodes.

const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Spells out the characters that would hide or reorder the text around them. */
const printable = (text) => String(text).replace(HIDDEN, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "title") element.title = printable(value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(printable(child));
  }
  return element;
}

/** An element: `h("td.number", {title: "..."}, "text", child)`. The attributes may be left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replace(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

/** Text in which web addresses are links. */
const linked = (text) =>
  text
    .split(/(https?:\/\/[\w./#?=&%:~+-]*[\w/])/)
    .map((part, index) => (index % 2 ? h("a", { href: part, rel: "noreferrer" }, part) : part));

/** An id, which may wrap after each `::`. */
const idOf = (id) => joined(id.split(/(?<=::)/), () => h("wbr"));

/** `items` with a text between them, or with what a function makes. */
const joined = (items, between) =>
  items.map((item, index) => [index > 0 && (between.call ? between() : between), item]);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const date = (seconds) =>
  seconds > 0 && seconds < 1e11 ? `${new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC` : "";

function scaled(value, scales) {
  const [scale, unit] = scales.findLast(([scale]) => value >= scale) ?? scales[0];
  return `${Number((value / scale).toPrecision(3))} ${unit}`;
}
const duration = (seconds) =>
  scaled(seconds, [
    [1e-9, "ns"],
    [1e-6, "µs"],
    [1e-3, "ms"],
    [1, "s"],
  ]);
const bandwidth = (rate) =>
  scaled(rate, [
    [1e3, "kB/s"],
    [1e6, "MB/s"],
    [1e9, "GB/s"],
  ]);
const size = (bytes) =>
  scaled(bytes, [
    [1, "B"],
    [2 ** 10, "KiB"],
    [2 ** 20, "MiB"],
    [2 ** 30, "GiB"],
  ]);
