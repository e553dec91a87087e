// The list of labels, and the field that narrows it.

import { byId, counted, element, fill, onSingleClick } from "./dom.js";

const MOST_SHOWN = 100;

/** What a label looks like as a choice: its key, then its name. */
export function optionParts(label, scheme) {
  const clears = scheme.clears(label);
  const key = label.key || (clears && "⌫");
  return [
    key && element("kbd", "", key),
    element("bdi", "", label.name),
    clears && element("span", "muted", "nothing"),
  ];
}

export class Picker {
  #field = byId("label-search");
  #list = byId("labels");
  #shown = [];
  #active = 0;
  #searching = false;
  #current = [];
  #likely = [];
  #fits;

  /** `onPick` receives the chosen label; `onLeave` hands the keyboard back to the text. */
  constructor(scheme, { onPick, onLeave }) {
    this.onPick = onPick;
    this.onLeave = onLeave;
    this.#field.addEventListener("focus", () => this.#search(true));
    this.#field.addEventListener("input", () => this.#search(true));
    this.#field.addEventListener("blur", () => this.#search(false));
    this.#field.addEventListener("keydown", (event) => this.#onKey(event));
    // Taking the focus would clear the search and move the labels from under the pointer.
    this.#list.addEventListener("mousedown", (event) => event.preventDefault());
    onSingleClick(this.#list, (event) => {
      const option = event.target.closest("[role=option]");
      if (option) this.#pick(this.#shown[[...this.#list.children].indexOf(option)]);
    });
    addEventListener("resize", () => (this.#list.style.minHeight = ""));
    this.offer(scheme);
  }

  /** Lists a scheme's labels, and greys those that do not fit the selection. They keep their places and keys. */
  offer(scheme, fits = () => true) {
    this.#fits = fits;
    if (scheme === this.scheme) return;
    // Going back to a shorter list must not move the text.
    if (this.scheme) this.#list.style.minHeight = `${this.#list.offsetHeight}px`;
    this.scheme = scheme;
    const lettersAreKeys = scheme.labels.some((label) => /\p{L}/u.test(label.key));
    this.#field.placeholder = lettersAreKeys ? "Press / to find a label" : "Type to find a label";
    this.#search(false);
  }

  open() {
    this.#field.focus();
  }

  /** Ticks the labels under the cursor, and remembers which labels a search should offer first. */
  follow(current, likely) {
    this.#current = current;
    this.#likely = likely;
    this.#shown.forEach((label, index) => this.#tick(this.#list.children[index], label));
  }

  #tick(option, label) {
    const isCurrent = this.#current.includes(label);
    option.classList.toggle("current", isCurrent);
    option.ariaDisabled = this.#fits(label) ? null : "true";
    if (this.scheme.togglesLabels) option.ariaChecked = String(isCurrent);
  }

  #search(searching) {
    if (!searching) this.#field.value = "";
    const query = this.#field.value;
    // An empty field keeps the usual order, which the hand has learned.
    const matches = query.trim() ? this.scheme.search(query, this.#likely) : this.scheme.labels;
    this.#searching = searching;
    // The list keeps its height as it narrows, or the text above would move with each letter.
    this.#list.style.height = searching ? `${this.#list.offsetHeight}px` : "";
    this.#shown = matches.slice(0, MOST_SHOWN);
    fill(this.#list, ...this.#shown.map((label, index) => this.#option(label, index)));
    const unseen = matches.length - this.#shown.length;
    fill(
      byId("labels-note"),
      matches.length === 0 && `No label matches “${query}”. Esc goes back to the text.`,
      unseen > 0 && `Type to find ${counted(unseen, "more label")}.`,
    );
    this.#list.scrollTop = 0;
    // Enter alone must not answer a document with whichever label comes first.
    this.#activate(query.trim() || this.scheme.offersFirstLabel ? 0 : -1);
  }

  #option(label, index) {
    const option = element("div", `option ${label.hueClass}`, ...optionParts(label, this.scheme));
    option.id = `label-${index}`;
    option.role = "option";
    this.#tick(option, label);
    return option;
  }

  #activate(index) {
    this.#list.children[this.#active]?.removeAttribute("aria-selected");
    this.#active = index;
    const option = this.#searching ? this.#list.children[index] : undefined;
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  #pick(label) {
    this.onLeave();
    this.onPick(label);
  }

  #onKey(event) {
    if (event.isComposing) return;
    const [count, active] = [this.#shown.length, this.#shown[this.#active]];
    // Left and right walk the list only when they have nothing to do in the field.
    const atEnd = this.#field.selectionStart === this.#field.value.length;
    const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: atEnd && 1, ArrowLeft: this.#active > 0 && -1 }[
      event.key
    ];
    if (step && count && !event.shiftKey) this.#activate((Math.max(-1, this.#active + step) + count) % count);
    else if (event.key === "Enter" && !event.shiftKey && active && !event.repeat) this.#pick(active);
    else if (event.key === "Escape") this.onLeave();
    else return;
    event.preventDefault();
  }
}
