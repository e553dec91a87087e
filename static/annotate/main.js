// Starts the screen for choosing from a list of labels.

import { byId, onSingleClick } from "./dom.js";
import { listenToKeys } from "./keyboard.js";
import { NewLabel } from "./new_label.js";
import { remarksOf } from "./remarks.js";
import { tellApart } from "./scheme.js";
import { config, start } from "./start.js";

/** Takes a task's subclasses of Scheme and Editor, and returns the editor. */
export function open(Scheme, Editor) {
  const session = start(new Scheme(tellApart(config)), Editor);
  const { editor } = session;
  listenToKeys({ editor, session, remarks: remarksOf(session) });
  new NewLabel(session);
  byId("show-help").addEventListener("click", () => {
    editor.focus(); // closing a dialog gives the focus back to whatever had it
    byId("help").showModal();
  });
  if (byId("mark-mentions")) {
    onSingleClick(byId("mark-mentions"), () => {
      editor.focus();
      editor.markMentions();
    });
  }
  return editor;
}
