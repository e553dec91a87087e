// Work kept in the browser until the server has it. One key a sentence, so that tabs do not overwrite each other.

const KEEP_MS = 30 * 24 * 60 * 60 * 1000;

/** Storage may be full or switched off. Labelling goes on, with the work held in memory alone. */
function attempt(action, fallback) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

export class Shelf {
  constructor(config, name) {
    this.prefix = `leadline ${config.user} ${config.urls.submit} ${name} `;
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
    return attempt(() => Object.keys(localStorage), [])
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => this.get(key.slice(this.prefix.length)))
      .filter(Boolean)
      .sort((a, b) => a.time - b.time);
  }
}
