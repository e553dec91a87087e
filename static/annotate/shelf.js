// Work kept in the browser until the server has it. One key a sentence, so that tabs do not overwrite each other.

const KEEP_MS = 30 * 24 * 60 * 60 * 1000;

/** Storage may be full or switched off. Labelling goes on, with the work held in memory alone. */
export function attempt(action, fallback) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

const sentencesUnder = (prefix) =>
  attempt(() => Object.keys(localStorage), [])
    .filter((key) => key.startsWith(prefix))
    .map((key) => key.slice(prefix.length));

export class Shelf {
  constructor(config, name) {
    this.prefix = `leadline ${config.user} ${config.project} ${name} `;
    this.#takeOver(`leadline ${config.user} ${config.former_shelf} ${name} `);
    for (const record of this.all()) {
      if (Date.now() - record.time > KEEP_MS) this.remove(record.sentence);
    }
  }

  put(sentence, fields) {
    const record = JSON.stringify({ ...fields, sentence, time: Date.now() });
    attempt(() => localStorage.setItem(this.prefix + sentence, record));
  }

  get(sentence) {
    return attempt(() => JSON.parse(localStorage.getItem(this.prefix + sentence)), null);
  }

  remove(sentence) {
    attempt(() => localStorage.removeItem(this.prefix + sentence));
  }

  /** Every record, oldest first. */
  all() {
    return sentencesUnder(this.prefix)
      .map((sentence) => this.get(sentence))
      .filter(Boolean)
      .sort((a, b) => a.time - b.time);
  }

  /** Answers given while the server was down for an upgrade may be filed under the project's name. */
  #takeOver(former) {
    for (const sentence of sentencesUnder(former)) {
      attempt(() => {
        localStorage.setItem(this.prefix + sentence, localStorage.getItem(former + sentence));
        localStorage.removeItem(former + sentence);
      });
    }
  }
}
