// Elements as plain descriptions, and a patch that brings the page in line with them.
// Users' text only ever becomes a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** Describe an element: h("td.number", {title: "…"}, children…). The attributes are optional. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const given = rest[0]?.constructor === Object ? rest.shift() : {};
  const attributes = {
    ...given,
    class: [...classes, given.class].filter(Boolean).join(" ") || null,
  };
  return new Description(tag, attributes, rest);
}

class Description {
  constructor(tag, attributes, children) {
    this.tag = tag;
    this.attributes = attributes;
    this.children = children.flat(Infinity).filter((child) => child || child === 0);
  }
}

/**
 * Change only what differs, so that focus, selection and scrolling survive live updates.
 * An element with a `key` stays the same element wherever its neighbours come and go, so a press
 * that began on one alert cannot end on another.
 */
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, (node) => node.kindGiven);
  const nodes = wanted.map((want) => {
    const kind = want instanceof Description ? `${want.tag} ${want.attributes.key}` : "text";
    return spare.get(kind)?.shift() ?? Object.assign(create(parent, want), { kindGiven: kind });
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, at) => {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (wanted[at] instanceof Description) update(node, wanted[at]);
    else if (node.data !== String(wanted[at])) node.data = wanted[at];
  });
}

function create(parent, want) {
  if (!(want instanceof Description)) return new Text();
  const drawn = want.tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, want.tag) : document.createElement(want.tag);
}

function update(node, { attributes, children }) {
  const before = node.attributesGiven ?? {};
  node.attributesGiven = attributes;
  patch(node, children);
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    const reset = name === "value" && node.localName === "select" && node.value !== value;
    if ((value === before[name] && !reset) || name === "key") continue;
    if (name.startsWith("on") || name === "value" || name === "checked") node[name] = value ?? null;
    else if (name === "style") node.style.cssText = value ?? "";
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}
