// The dialogs that say something about the text on screen, such as a flag or an example for the guidelines.

import { announce, byId, fill } from "./dom.js";
import { messagesIn } from "./server.js";

const TROUBLE = {
  unreachable: "The server is not answering. Try again in a moment.",
  "signed-out": "You are signed out. Reload the page to sign in.",
};

export class Remark {
  #draft = null;
  #done;

  /** `name` is both the dialog's id and its URL's. `before` may return a reason not to send. */
  constructor(name, session, { before = () => "", done }) {
    this.dialog = byId(name);
    this.session = session;
    this.#done = done;
    if (!this.dialog) return;
    this.form = this.dialog.querySelector("form");
    this.problem = this.dialog.querySelector(".problem");
    this.opener = byId(`open-${name}`);
    this.opener.addEventListener("click", () => this.open());
    this.dialog.querySelector(".cancel").addEventListener("click", () => this.dialog.close());
    this.dialog.addEventListener("close", () => session.editor.focus());
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.form.ariaBusy) return;
      this.form.ariaBusy = "true";
      const obstacle = await before();
      const { problem, body } = obstacle ? { problem: obstacle } : await this.#send(name);
      this.form.ariaBusy = null;
      fill(this.problem, problem);
      if (problem) return;
      this.form.reset();
      this.dialog.close();
      session.editor.focus();
      this.finish(body, event);
    });
  }

  /** The server has taken it, and replied with `body`. */
  finish(body, { submitter }) {
    const { session } = this;
    this.#draft.remark = this.#done;
    announce(this.#done);
    session.onChange();
    if (submitter?.value === "skip" && session.editor.draft === this.#draft) session.skip();
  }

  open() {
    const { draft } = this.session.editor;
    if (!this.dialog || !draft || this.opener.hidden) return;
    // What was typed stays for as long as it is about the same text.
    if (draft !== this.#draft) this.form.reset();
    this.#draft = draft;
    fill(this.problem);
    this.dialog.showModal();
  }

  async #send(name) {
    const fields = { ...Object.fromEntries(new FormData(this.form)), sentence: this.#draft.item.sentence };
    const { outcome, body } = await this.session.server.post(name, fields);
    if (outcome === "ok") return { problem: "", body };
    return { problem: TROUBLE[outcome] ?? (messagesIn(body).join(" ") || "That was refused.") };
  }
}

export function remarksOf(session) {
  const saveFirst = async () => ((await session.saveInPlace()) ? "" : "Its labels could not be saved.");
  return {
    flag: new Remark("flag", session, { done: "Flagged" }),
    example: new Remark("example", session, { before: saveFirst, done: "Added to the guidelines" }),
  };
}
