// Builds elements. A string only ever becomes a text node, so nothing can pass for markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | { length: number, [index: number]: Content }} Content Nested lists of them. */
/** @typedef {{ [name: string]: any }} Attributes */

/** `h("a.button", { href, onclick }, "Open")`. The attributes may be left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector @param {...(Content | Attributes)} parts
 * @returns {HTMLElementTagNameMap[Tag]} */
export function h(selector, ...parts) {
  return build((tag) => document.createElement(tag), selector, parts);
}

/** @param {string} selector @param {...(Content | Attributes)} parts @returns {SVGElement} */
export function svg(selector, ...parts) {
  return build(
    (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag),
    selector,
    parts,
  );
}

/** Replaces the children. @param {Element} parent @param {...Content} content */
export function put(parent, ...content) {
  const nodes = /** @type {Leaf[]} */ (/** @type {any[]} */ (content).flat(Infinity));
  parent.replaceChildren(
    ...nodes.filter(isPresent).map((node) => (node instanceof Node ? node : String(node))),
  );
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return h("label.field", h("span", label), control);
}

/** @param {string} label @param {HTMLElement} box */
export function checkbox(label, box) {
  return h("label.checkbox", box, label);
}

/** `required` alone is met by spaces. @param {number} rows @param {string | null} [text] */
export function requiredText(rows, text) {
  const check = () => area.setCustomValidity(area.value.trim() ? "" : "Write something here.");
  const area = h("textarea", { required: true, rows, oninput: check }, text);
  return area;
}

/** A titled card. @param {string} title @param {...Content} content */
export function panel(title, ...content) {
  return h("section.card", { "aria-label": title }, h("h2", title), content);
}

/** Names and their values, or nothing if there are none. @param {Record<string, unknown>} values */
export function pairs(values) {
  const rows = Object.entries(values).map(([name, value]) => [
    h("dt", name),
    h("dd", typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  return rows.length > 0 && h("dl.pairs", rows);
}

/** The console sends a form itself. @param {(event: SubmitEvent) => void} send */
export function submitting(send) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    send(event);
  };
}

/** @param {(tag: string) => any} create @param {string} selector @param {any[]} parts */
function build(create, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) set(element, name, value);
  }
  put(element, parts);
  return element;
}

/** @param {HTMLElement} element @param {string} name @param {any} value */
function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  // The content security policy refuses style attributes, but not the object model.
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else element.setAttribute(name, value === true ? "" : value);
}

/** @param {unknown} value */
function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}
