// Shows one draft and applies the person's edits to it. Each task extends it under static/tasks.

import { announce, byId, fill, firstPart, lastPart, warn } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { drawExtras } from "./extras.js";
import { drawDocument } from "./passage.js";
import { Picker } from "./picker.js";
import { drawShortlist } from "./shortlist.js";

const CONTEXT_CHARACTERS = 180;
const LONG_TEXT_CHARACTERS = 400;
export const SPOKEN_CHARACTERS = 600;

export class Editor {
  draft = null;
  #text = byId("sentence");

  /** `onEdit` hears of each change to the tags, and `onChoice` of a label that is a whole answer. */
  constructor(scheme, { onEdit, onChoice, onMove = () => {} }) {
    this.scheme = scheme;
    this.onEdit = onEdit;
    this.onChoice = onChoice;
    this.onMove = onMove;
    this.picker = new Picker(scheme, { onPick: (label) => this.pick(label), onLeave: () => this.focus() });
  }

  /** Shows a draft, or with null, nothing. */
  show(draft) {
    this.draft = draft;
    byId("work").hidden = !draft;
    if (!draft) return;
    const { item } = draft;
    fill(byId("before"), lastPart(item.before, CONTEXT_CHARACTERS));
    fill(byId("after"), firstPart(item.after, CONTEXT_CHARACTERS));
    fill(byId("document-id"), item.document && `Document ${item.document}`);
    byId("random-check").hidden = !draft.isCheck;
    this.#text.classList.toggle("long", item.text.length > LONG_TEXT_CHARACTERS);
    byId("reading").scrollTop = 0;
    this.drawText(this.#text, draft);
    drawExtras(item, this.scheme);
    this.showLabels();
    this.focus();
    const offered = draft.shortlist.map(({ name }, index) => `${index + 1}: ${name}.`);
    const text = firstPart(item.text, SPOKEN_CHARACTERS);
    announce([this.#situation(), text, this.selectionInWords(this.draft), ...offered].join(" "));
  }

  focus() {
    this.#text.focus({ preventScroll: true });
  }

  select(index, extend = false) {
    this.draft.select(index, extend ? this.draft.anchor : index);
    this.moved();
  }

  pick(label) {
    this.focus();
    this.draft.apply(label.name);
    this.edited();
  }

  /** As `pick`, but it never saves. */
  mark(label) {
    this.pick(label);
  }

  pickFromShortlist(digit) {
    const label = this.draft.shortlist[digit - 1];
    if (label) this.pick(label);
    else warn(`${digit} is no label’s key on this one. Type part of a name.`, "warn");
  }

  clear() {
    this.draft.apply(this.scheme.background);
    this.edited();
  }

  /** Returns false when this sentence has nothing to undo. */
  undo() {
    const undone = this.draft.undo();
    if (undone) this.edited("Undone. ");
    return undone;
  }

  redo() {
    if (this.draft.redo()) this.edited("Redone. ");
  }

  /** Whether the draft, or one sentence of it, can be saved. If not, says why and goes to the gap. */
  check(part) {
    const gap = part ? this.draft.firstUnlabelledIn(part) : this.draft.firstUnlabelled;
    if (gap < 0) return true;
    this.select(gap);
    warn(this.whyUnfinished(this.draft));
    return false;
  }

  edited(prefix = "") {
    this.showLabels();
    announce(prefix + this.selectionInWords(this.draft));
    this.onEdit(this.draft);
  }

  moved() {
    this.#showSelection();
    announce(this.selectionInWords(this.draft));
    this.onMove();
  }

  /** Draws what `draft.touched` names again. */
  showLabels() {
    const { draft } = this;
    fill(byId("situation"), this.#situation());
    this.drawLabels(draft);
    this.#showSelection();
  }

  #showSelection() {
    const { draft } = this;
    this.drawSelection();
    this.picker.follow(draft.chosen, draft.likely);
    drawShortlist(draft, (label) => this.pick(label));
    drawEvidence(draft, (label) => this.pick(label));
  }

  #situation() {
    const { draft } = this;
    if (draft.outcome === "saved") return "You saved this one. Saving again replaces your answer.";
    if (draft.outcome === "skipped") return "You skipped this one.";
    if (draft.item.pending) return `${draft.item.pending}.`;
    if (draft.item.purpose === "adjudication") return "People disagree about this one.";
    return this.instruction(draft) || draft.item.instruction;
  }

  // A task gives `drawLabels`, `instruction` and `selectionInWords`, which take the draft, and may replace these.

  drawText(container, { item }) {
    drawDocument(container, item);
  }

  drawSelection() {}

  whyUnfinished() {
    return "Choose a label first.";
  }

  /** The action for a key of the task's own, if this is one. */
  command() {}

  /** The same for a letter pressed with Ctrl. */
  shortcut() {}
}
