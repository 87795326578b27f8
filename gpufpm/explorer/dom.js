// Elements are made here and nowhere from markup, so a label is always text.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Isolated, so that a right-to-left label does not reorder the words around it. */
const labelElement = (text) => element("bdi", {}, text);

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
const setEnabled = (button, enabled) => button.setAttribute("aria-disabled", !enabled);

/** Setting an input to the text that it has would move its caret. */
function setText(input, text) {
  if (input.value !== text) input.value = text;
}
