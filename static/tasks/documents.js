// One label for each document: a label's key is the whole answer.

import { byId, element, fill } from "../annotate/dom.js";
import { Editor } from "../annotate/editor.js";
import { open } from "../annotate/main.js";
import { labelChip } from "../annotate/passage.js";
import { Scheme } from "../annotate/scheme.js";

class DocumentEditor extends Editor {
  pick(label) {
    this.focus();
    this.onChoice(label);
  }

  mark(label) {
    super.pick(label);
  }

  /** Tries a document's next or previous label without saving, starting with the likely ones. */
  cycle(step) {
    const { draft, scheme } = this;
    const labels = [...new Set([...draft.likely, ...scheme.labels])];
    const place = draft.label ? labels.indexOf(draft.label) + step : Math.min(step, 0);
    draft.apply(labels.at(place % labels.length).name);
    this.edited();
  }

  command({ key }) {
    return { ArrowLeft: () => this.cycle(-1), ArrowRight: () => this.cycle(1) }[key];
  }

  drawLabels({ label }) {
    fill(byId("verdict"), element("span", "muted", label ? "Label" : "No label yet"), label && labelChip(label));
  }

  instruction() {
    return "Choose the label that fits.";
  }

  selectionInWords(draft) {
    return `Label: ${draft.labelInWords}.`;
  }
}

open(Scheme, DocumentEditor);
