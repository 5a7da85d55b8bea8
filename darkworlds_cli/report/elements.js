// The small pieces that the page is built from.
const MOST_LINES = 8;
const byId = (id) => document.getElementById(id);

// Children are appended as nodes or as text, never parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const box = (className, ...children) => element("div", { className }, ...children);
const heading = (...words) => element("h3", {}, ...words);
const paragraph = (words, className = "") => (words ? element("p", { className }, words) : "");
const grid = (figures) => (figures.length ? box("figures", ...figures) : "");
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);
const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const capitalised = (words) => words[0].toUpperCase() + words.slice(1);

// The first few stay in sight.
function lines(texts, className) {
  const list = (some) => element("ul", { className }, ...some.map((line) => element("li", {}, line)));
  const rest = texts.slice(MOST_LINES);
  return [texts.length ? list(texts.slice(0, MOST_LINES)) : "", rest.length ? folded(`${rest.length} more`, list(rest)) : ""];
}

const warningLines = (warnings) => lines(warnings.map((words) => `Warning: ${words}`), "warnings");

// A button that is disabled outright would drop the keyboard's focus.
const setUsable = (button, isUsable) => (button.ariaDisabled = String(!isUsable));

function reveal(node, block = "center") {
  node.scrollIntoView({ block });
  node.focus({ preventScroll: true });
}
