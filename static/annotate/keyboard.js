// Keys to actions. Commands avoid letters and digits, which belong to labels, and Tab, which belongs to the browser.

import { byId } from "./dom.js";

const ACTIVATION_KEYS = new Set(["Enter", " "]);

/** Keys work while the focus is on the text, on a control beside it, or nowhere. */
function isForEditor({ target, key, defaultPrevented, isComposing }) {
  if (defaultPrevented || isComposing || target.closest("input, dialog, header, nav, [inert]")) return false;
  return !(ACTIVATION_KEYS.has(key) && target.closest("a, button, summary"));
}

/** Shift may still be down from selecting, and some layouts need it for digits: go by the key's place. */
function digitOf({ key, code }) {
  if (/^\d$/.test(key)) return key;
  return /\p{L}/u.test(key) ? undefined : code.match(/^Digit(\d)$/)?.[1];
}

function labelForKey({ key }, digit, scheme) {
  return [key, key.toLowerCase(), key.toUpperCase(), digit]
    .map((each) => scheme.byKey.get(each))
    .find(Boolean);
}

function shortcut({ key, code, shiftKey, repeat }, { editor, session }) {
  // In Hebrew or Russian layouts, Ctrl+Z arrives as another letter.
  const letter = /^[a-z]$/i.test(key) ? key.toLowerCase() : code.replace("Key", "").toLowerCase();
  // Holding the keys down undoes this sentence's edits, and stops there.
  if (letter === "z" && !shiftKey) return () => (repeat ? editor.draft && editor.undo() : session.undo());
  if (!editor.draft) return undefined;
  if (key === "Enter" && session.saveRead) return () => repeat || session.saveRead();
  if (letter === "z" || letter === "y") return () => editor.redo();
  return editor.shortcut(letter);
}

function command(event, { editor, session, remarks }) {
  const { scheme } = editor.picker;
  // A held key must not answer sentences that nobody has read.
  const once = (action) => () => event.repeat || action();
  if (event.key === "?") return () => byId("help").showModal();
  if (!editor.draft) return undefined;
  const general = {
    Enter: once(() => session.save()),
    ">": once(() => session.skip()),
    PageDown: session.jump && (() => session.jump(1)),
    PageUp: session.jump && (() => session.jump(-1)),
    "/": () => editor.picker.open(),
    Backspace: () => editor.clear(),
    Delete: () => editor.clear(),
  }[event.key];
  const action = editor.command(event) ?? general;
  if (action) return action;
  const digit = digitOf(event);
  if (digit && scheme.hasShortlists) return once(() => editor.pickFromShortlist(digit));
  const label = labelForKey(event, digit, scheme);
  if (label) return once(() => editor.pick(label));
  // These come after the labels, because some layouts have them on the digits' keys.
  const remark = { ";": remarks.flag, "+": remarks.example }[event.key];
  return remark?.opener?.hidden === false ? () => remark.open() : undefined;
}

export function listenToKeys(screen) {
  document.addEventListener("keydown", (event) => {
    if (!isForEditor(event)) return;
    const altGraph = event.getModifierState("AltGraph");
    if (event.altKey && !altGraph) return;
    const withControl = (event.ctrlKey || event.metaKey) && !altGraph;
    const action = (withControl ? shortcut : command)(event, screen);
    if (action) {
      event.preventDefault();
      if (screen.editor.draft) screen.editor.focus();
      action();
    } else if (!withControl && screen.editor.draft && /^\S$/u.test(event.key)) {
      // The browser goes on to type this character into the field.
      screen.editor.picker.open();
    }
  });
}
