// Building elements. Every string becomes a text node, so no label is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";

function build(element, classes, parts) {
  if (classes.length) element.classList.add(...classes);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, parts);
}

export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, parts);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Leaves what has not changed alone, with its focus and whatever was unfolded in it.
export function refill(element, ...children) {
  const fresh = fill(element.cloneNode(), children);
  if (element.shown === fresh.innerHTML) return;
  const unfolded = [...element.querySelectorAll("details[open][id]")].map((each) => each.id);
  element.shown = fresh.innerHTML;
  fill(element, [...fresh.childNodes]);
  for (const each of element.querySelectorAll("details[id]"))
    each.open = unfolded.includes(each.id);
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const nothing = (words) => h("p.nothing", words);
export const button = (words, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick }, words);

// Each row is a name and its value. Those with no value are left out.
export function facts(rows) {
  const known = rows.filter((row) => row && row[1] != null && row[1] !== "");
  return h(
    "dl.facts",
    known.map(([name, value]) =>
      h(value.length > 45 ? "div.wide" : "div", h("dt", name), h("dd", value)),
    ),
  );
}

export function table(headings, rows) {
  const cells = (row) => row.map((each, n) => h("td", { "data-name": headings[n] }, each));
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((each) => h("th", each)),
    ),
  );
  return h(
    "table",
    head,
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

export function choices(name, options, chosen, onchange) {
  const option = ([value, words]) =>
    h(
      "label",
      h("input", {
        type: "radio",
        name,
        checked: value === chosen,
        onchange: () => onchange(value),
      }),
      h("span", words),
    );
  return h("div.choices", { role: "radiogroup", "aria-label": name }, options.map(option));
}
