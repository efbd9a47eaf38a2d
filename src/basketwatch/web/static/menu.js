// A button that opens a menu. Arrow keys move through the choices, and only a press chooses one.

import { h } from "./dom.js";
import { set, state } from "./state.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** `choices` are pairs of a label and what it does. `id` tells this menu from the others. */
export function menu(id, label, choices) {
  const open = state.menu === id;

  function close(element) {
    element.closest(".menu").firstChild.focus();
    set({ menu: null });
  }

  function onkeydown(event) {
    const [whole, step] = [event.currentTarget, STEPS[event.key]];
    if (event.key === "Escape" && open) close(whole);
    if (!step) return;
    event.preventDefault();
    set({ menu: id });
    const items = [...whole.querySelectorAll("[role=menuitem]")];
    const at = items.indexOf(document.activeElement);
    items.at(at < 0 ? Math.min(step, 0) : (at + step) % items.length).focus();
  }

  const item = ([text, act]) => {
    const onclick = ({ target }) => {
      close(target);
      act();
    };
    return h("button", { key: text, role: "menuitem", onclick }, text);
  };
  const onclick = () => set({ menu: open ? null : id });
  return h(
    "div.menu",
    { onkeydown },
    h("button", { "aria-haspopup": "menu", "aria-expanded": String(open), onclick }, label),
    open && h("div", { role: "menu" }, choices.map(item)),
  );
}

for (const kind of ["pointerdown", "focusin"]) {
  addEventListener(kind, ({ target }) => {
    if (state.menu !== null && !target.closest?.(".menu")) set({ menu: null });
  });
}
