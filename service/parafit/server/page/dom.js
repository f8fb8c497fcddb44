// The only place that makes elements. Strings always become text nodes, never markup.

/** `h("p.note", {title}, "text", child)`. Attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

let nextId = 0;

export const uniqueId = () => `id-${nextId++}`;

/** Takes keyboard and screen reader to something that has just appeared. */
export function moveTo(element) {
  element.tabIndex = -1;
  element.focus();
}
