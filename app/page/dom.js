// Builds elements. Text is only ever appended as text, never parsed as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function showTable(id, header, rows) {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const head = header.length && rows.length ? [row("th", header)] : [];
  byId(id).replaceChildren(...head, ...rows.map((cells) => row("td", cells)));
}

export const showList = (id, items) =>
  byId(id).replaceChildren(...items.map((item) => html("li", {}, item)));

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const whole = (number) => Math.round(number).toLocaleString("en");

export function save(blob, name) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
