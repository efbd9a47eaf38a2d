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
    this.children = children.flat(Infinity).filter((child) => child != null && child !== false);
  }
}

/** Change only what differs, so that focus, selection and scrolling survive live updates. */
export function patch(parent, wanted) {
  const nodes = [...parent.childNodes];
  wanted.forEach((want, at) => {
    const node = fits(nodes[at], want) ? nodes[at] : create(parent, want);
    if (!nodes[at]) parent.append(node);
    else if (node !== nodes[at]) nodes[at].replaceWith(node);
    if (want instanceof Description) update(node, want);
    else if (node.data !== String(want)) node.data = want;
  });
  for (const node of nodes.slice(wanted.length)) node.remove();
}

// A new `key` gives a new element: a press that began on one alert cannot end on another.
function fits(node, want) {
  if (!(want instanceof Description)) return node instanceof Text;
  return node?.localName === want.tag && node.attributesGiven?.key === want.attributes.key;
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
    if (value === before[name] || name === "key") continue;
    if (name.startsWith("on") || name === "value" || name === "checked") node[name] = value ?? null;
    else if (name === "style") node.style.cssText = value ?? "";
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}
