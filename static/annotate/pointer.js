// Selecting words by mouse, pen or finger.

import { byId } from "./dom.js";

const indexOf = (node) => Number(node.dataset.index);

export function listenToPointer(editor) {
  const text = byId("sentence");
  // A finger's events stay with the word that it first touched, so ask what is under it now.
  const wordUnder = (event) =>
    document.elementFromPoint(event.clientX, event.clientY)?.closest("#sentence .word");
  let dragging = false;

  text.addEventListener("pointerdown", (event) => {
    const target = event.target.closest("[data-index]");
    if (!target || event.button !== 0) return;
    dragging = target.matches(".word");
    if (dragging) editor.select(indexOf(target), event.shiftKey);
    else editor.selectSpan(indexOf(target));
  });
  text.addEventListener("pointermove", (event) => {
    const word = dragging && wordUnder(event);
    if (word && indexOf(word) !== editor.draft.cursor) editor.select(indexOf(word), true);
  });
  text.addEventListener("dblclick", (event) => {
    const word = wordUnder(event);
    if (word) editor.selectSpan(indexOf(word));
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    addEventListener(ending, () => (dragging = false));
  }
}
