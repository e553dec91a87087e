// Answers on their way to the server: sent in order, tried until they arrive, and kept across a reload.

import { Draft } from "./draft.js";
import { messagesIn } from "./server.js";

const RETRY_MS = [1000, 2000, 4000, 8000, 15_000];

const sentenceOf = (entry) => entry.draft.item.sentence;

export class Outbox {
  /** Entries {draft, tags} still to send. Null tags stand for a skip. */
  waiting = [];
  /** Entries that the server turned down, with its `outcome` and `reason`, until the person decides. */
  rejected = [];
  /** "unreachable" or "signed-out" while the first entry cannot be sent. */
  obstacle = null;
  #sending = false;
  #failures = 0;
  #timer;

  constructor(server, shelf, onChange) {
    this.server = server;
    this.shelf = shelf;
    this.onChange = onChange;
    addEventListener("online", () => this.send());
  }

  get sentences() {
    return [...this.waiting, ...this.rejected].map(sentenceOf);
  }
  get isEmpty() {
    return this.sentences.length === 0;
  }

  /** Takes up the answers that an earlier visit could not send. */
  resume(scheme) {
    for (const { item, replace } of this.shelf.all()) {
      this.waiting.push({ draft: new Draft(item, scheme, replace), tags: item.labels });
    }
    this.send();
  }

  add(draft, tags) {
    const { item, replace } = draft;
    this.rejected = this.rejected.filter((entry) => sentenceOf(entry) !== item.sentence);
    this.waiting.push({ draft, tags });
    if (tags) this.shelf.put(item.sentence, { item: { ...item, labels: tags, hints: null }, replace });
    this.onChange();
    this.send();
  }

  overwrite({ draft, tags }) {
    draft.replace = true;
    this.add(draft, tags);
  }

  discard(entry) {
    this.rejected = this.rejected.filter((other) => other !== entry);
    this.#unshelve(entry);
    this.onChange();
  }

  async send() {
    if (this.#sending) return;
    clearTimeout(this.#timer);
    this.#sending = true;
    while (this.waiting.length) {
      const { outcome, body } = await this.#post(this.waiting[0]);
      this.obstacle = ["unreachable", "signed-out"].includes(outcome) ? outcome : null;
      if (!this.obstacle) this.#settle(this.waiting.shift(), outcome, body);
      this.onChange();
      if (this.obstacle) break;
    }
    this.#sending = false;
    if (this.obstacle === "unreachable") {
      this.#timer = setTimeout(() => this.send(), RETRY_MS[this.#failures++] ?? RETRY_MS.at(-1));
    }
  }

  #post({ draft, tags }) {
    const { sentence } = draft.item;
    if (!tags) return this.server.post("skip", { sentence });
    return this.server.post("submit", { sentence, labels: tags, replace: draft.replace });
  }

  #settle(entry, outcome, body) {
    this.#failures = 0;
    if (!entry.tags) return;
    if (outcome === "ok") {
      // Only now is the stored answer known to be this person's own, and theirs to replace.
      entry.draft.replace = true;
      this.#unshelve(entry);
    } else if (!this.#isSuperseded(entry)) {
      this.rejected.push({ ...entry, outcome, reason: messagesIn(body).join(" ") });
    }
  }

  #isSuperseded(entry) {
    return this.waiting.some((later) => later.tags && sentenceOf(later) === sentenceOf(entry));
  }

  #unshelve(entry) {
    if (!this.#isSuperseded(entry)) this.shelf.remove(sentenceOf(entry));
  }
}
