// Making a label, or proposing one, in the middle of an answer. A new list of labels loads the page again,
// so the draft waits on its shelf, and the label is given to the same selection afterwards.

import { announce, byId } from "./dom.js";
import { Remark } from "./remarks.js";
import { attempt } from "./shelf.js";

const keyOf = ({ user, project }) => `leadline ${user} ${project} new label`;
const placeOf = ({ config, editor: { draft } }) => (config.whole ? draft.item.document : draft.item.sentence);

function give(session, { number, cursor, anchor, from, to }) {
  const { editor, scheme } = session;
  const label = scheme.byNumber.get(number);
  if (!label) return;
  if (session.config.whole) editor.sheet.reach(cursor);
  editor.draft.select(cursor, anchor, { from, to });
  if (scheme.togglesLabels && editor.draft.chosen.includes(label)) return;
  editor.mark(label);
  announce(`${label.name} is chosen, and not saved yet.`);
}

/** A view of the session, which finishes what the page before began once the same text is on screen. */
export class Resumption {
  #wanted;

  constructor(config) {
    this.#wanted = attempt(() => JSON.parse(sessionStorage.getItem(keyOf(config))), null);
    attempt(() => sessionStorage.removeItem(keyOf(config)));
  }

  draw(session) {
    const wanted = this.#wanted;
    if (!wanted || !session.editor.draft) return;
    this.#wanted = null;
    if (placeOf(session) === wanted.place) queueMicrotask(() => give(session, wanted));
  }
}

export class NewLabel extends Remark {
  constructor(session) {
    const sendEarlier = async () => {
      await session.outbox.send();
      return session.isBusy ? "Your earlier answers are not saved yet. Try again in a moment." : "";
    };
    super("new_label", session, { before: sendEarlier, done: "Label proposed" });
    if (!this.dialog) return;
    const search = byId("label-search");
    // Taking the focus would clear what has been typed.
    this.opener.addEventListener("mousedown", (event) => event.preventDefault());
    search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.open();
    });
  }

  open() {
    const typed = byId("label-search").value.trim();
    super.open();
    if (typed) this.form.elements.name.value = typed;
  }

  /** The reply has a `label` unless it is only proposed. */
  finish(body, event) {
    if (!body.label) return super.finish(body, event);
    const { session } = this;
    const { config, editor } = session;
    if (!editor.draft) return session.reload();
    const { cursor, anchor, from, to, item } = editor.draft;
    const wanted = { number: body.label.number, place: placeOf(session), cursor, anchor, from, to };
    if (session.scheme.byNumber.get(wanted.number)) return give(session, wanted);
    session.putAside();
    document.body.inert = true; // a second Enter must not save the draft without its label
    attempt(() => sessionStorage.setItem(keyOf(config), JSON.stringify(wanted)));
    location.replace(config.urls.opened?.replace("/browse/0/", `/browse/${item.sentence}/`) ?? config.urls.page);
  }
}
